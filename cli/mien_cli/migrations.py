"""Migrates an older store to today's format. A step may read one service's rows for another."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from mien.ids import fails_checksum, issuing_agent
from mien_agent.interactions.collections import INTERACTIONS
from mien_agent.profiles.collections import PROFILES
from mien_cli import learner_migration as learners
from mien_feedback.intake.collections import UNCHECKED_IDS
from mien_feedback.turns.consumers import record_erased_targets
from mien_learning.online.evidence.agent_stats import AGENT_STATS
from mien_learning.online.evidence.targets import EPISODES
from mien_learning.online.policies.collections import POLICY_HEADS
from mien_shared.events.states import AgentState, InteractionState
from mien_shared.infra.auth.grants import end_grants, record_id_reuse
from mien_shared.infra.auth.keys import KEYS, StoredKey
from mien_shared.infra.retries import retry_forever
from mien_shared.infra.settings import SettingsError
from mien_shared.infra.store import Collection, Transaction, Writer, fetch, fetch_pages
from mien_shared.infra.store.collection import BY_KEY, M
from mien_shared.infra.store.formats import (
    FORMAT,
    FORMAT_VERSIONS,
    FormatVersion,
    format_version_of,
)

log = logging.getLogger(__name__)


async def migrate(writer: Writer) -> None:
    """Migrates the store. Several replicas may do so at once, and an interrupted run restarts."""
    stamp = await format_version_of(writer.store)
    if stamp.is_being_restored:
        raise SettingsError("A restore of this store has not finished. Run `mien restore` again")
    await upgrade_rows(writer, stamp.format)
    if await fetch(writer.store, FORMAT_VERSIONS, stamp.name) != FormatVersion():
        await writer.run(lambda transaction: transaction.replace(FORMAT_VERSIONS, FormatVersion()))


async def upgrade_rows(writer: Writer, format_: int) -> None:
    for older in range(format_, FORMAT):
        log.warning("Bringing the store from format %d to %d", older, older + 1)
        await _MIGRATIONS[older](writer)


async def _from_format_1(writer: Writer) -> None:
    await _for_each(writer, KEYS, _index_key)
    await _for_each(writer, PROFILES, _end_deleted_agents_grants)
    await _for_each(writer, INTERACTIONS, _list_ids)
    await _for_each(writer, PROFILES, _copy_signal_settings)
    await _for_each(writer, POLICY_HEADS, learners.upgrade_policy_head)
    # Learners go last, since the other two read when their evidence went stale.
    await _for_each(writer, EPISODES, learners.upgrade_episode)
    await _for_each(writer, learners.OLD_RATERS, learners.upgrade_rater)
    await _for_each(writer, learners.OLD_LEARNERS, learners.upgrade_learner)


_MIGRATIONS = {1: _from_format_1}


async def _for_each(
    writer: Writer, collection: Collection[M], change: Callable[[Transaction, M], Awaitable[None]]
) -> None:
    """Applies `change` to every row. It must leave alone a row that it has already changed."""

    async def change_page(page: list[M], transaction: Transaction) -> None:
        for row in await transaction.refresh(collection, page):
            await change(transaction, row)

    async for page in fetch_pages(writer.store, collection, BY_KEY, ()):
        await retry_forever("The migration", partial(writer.run, partial(change_page, page)))


async def _index_key(transaction: Transaction, key: StoredKey) -> None:
    transaction.put(KEYS, key)


async def _end_deleted_agents_grants(transaction: Transaction, agent: AgentState) -> None:
    if agent.epoch or not (agent.deleted or agent.generation > 1):
        return
    agent.epoch = 1
    transaction.put(PROFILES, agent)
    await end_grants(
        transaction, agent, None, made_before=None if agent.deleted else agent.created_at
    )
    if not agent.deleted:
        await record_id_reuse(transaction, agent)


async def _copy_signal_settings(transaction: Transaction, agent: AgentState) -> None:
    stats = await transaction.get(AGENT_STATS, agent.id)
    if stats and stats.profile:
        stats.profile.signals = agent.signals
        transaction.put(AGENT_STATS, stats)


async def _list_ids(transaction: Transaction, reply: InteractionState) -> None:
    if reply.is_erased:
        await record_erased_targets(transaction, reply)
    for id_ in (reply.interaction_id, reply.draw.episode_id if reply.draw else ""):
        if issuing_agent(id_) and fails_checksum(id_):
            await transaction.edit(UNCHECKED_IDS, reply.agent_id, id_)
