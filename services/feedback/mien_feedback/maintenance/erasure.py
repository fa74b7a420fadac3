"""Removes erased users and agents from the feedback service's rows."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from mien_feedback.asking.activity import CONVERSATION_ACTIVITY, USER_ACTIVITY
from mien_feedback.intake.agents import AGENTS
from mien_feedback.intake.collections import ERASED_TARGETS, FEEDBACK, StoredFeedback
from mien_feedback.intake.records import revise
from mien_feedback.intake.token_quotas import TOKEN_QUOTAS
from mien_feedback.intake.trust import REVIEWERS
from mien_feedback.reviews import agreement
from mien_feedback.reviews.agreement import PANELS, Panel
from mien_feedback.signals.turn_pairs import TURN_LINKS, TurnLink
from mien_feedback.turns.turns import TURNS, Turn
from mien_shared.events.states import FeedbackState
from mien_shared.infra.erasure.sweep import Sweep, delete_all
from mien_shared.infra.erasure.tombstones import Tombstones
from mien_shared.infra.store import Collection, Store, Transaction, fetch_pages
from mien_shared.infra.store.collection import BY_KEY


async def feedback_by(store: Store, erased: Tombstones) -> AsyncIterator[FeedbackState]:
    """Yields the erased users' feedback, by which the agent service finds chats that they rated."""
    async for page in fetch_pages(store, FEEDBACK, BY_KEY, ()):
        for record in page:
            if erased.user(record.user_id):
                yield record


async def erase(collections: Sequence[Collection[Any]], sweep: Sweep) -> None:
    if sweep.erased.has_any("agent"):
        await sweep.of_agents(PANELS, agreement.delete_panels)
        # A purge keeps the deleted profile, so that an older event can't bring its owner back.
        await sweep.delete_agents_from(
            each for each in collections if not (sweep.is_purge and each is AGENTS)
        )
    if sweep.erased.has_any("user"):
        await _erase_users(sweep)


async def _erase_users(sweep: Sweep) -> None:
    erased = sweep.erased
    await sweep.of_users(TURNS, _redact)
    erased_targets = {
        (target.agent_id, target.id)
        async for page in fetch_pages(sweep.writer.store, ERASED_TARGETS, BY_KEY, ())
        for target in page
    }

    def is_theirs_or_may_quote_them(record: StoredFeedback) -> bool:
        may_quote = record.target_key in erased_targets and record != record.without_text()
        return erased.user(record.user_id) or may_quote

    def is_in_their_chat(link: TurnLink) -> bool:
        return (link.agent_id, link.conversation_id) in erased_targets

    async def remove(transaction: Transaction, records: list[StoredFeedback]) -> None:
        own = [record for record in records if erased.user(record.user_id)]
        await agreement.mark_unsettled(transaction, own, [])
        await delete_all(FEEDBACK, transaction, own)
        for record in records:
            if not erased.user(record.user_id):
                revise(transaction, record.without_text())

    async def remove_votes(transaction: Transaction, found: list[Panel]) -> None:
        for panel in found:
            panel.votes = [
                vote for vote in panel.votes if vote.is_judge or not erased.user(vote.name)
            ]
            panel.is_settled = False
            transaction.put(PANELS, panel)

    async def remove_reviewers(transaction: Transaction, turns: list[Turn]) -> None:
        for turn in turns:
            turn.reviewers = [name for name in turn.reviewers if not erased.user(name)]
            transaction.put(TURNS, turn)

    def has_their_vote(panel: Panel) -> bool:
        return any(erased.user(vote.name) for vote in panel.votes if not vote.is_judge)

    await sweep.each(FEEDBACK, is_theirs_or_may_quote_them, remove)
    await sweep.each(PANELS, has_their_vote, remove_votes)
    await sweep.each(TURN_LINKS, is_in_their_chat)  # a short message can be guessed from its digest
    await sweep.each(TURNS, lambda turn: any(map(erased.user, turn.reviewers)), remove_reviewers)
    await sweep.delete_users_from(CONVERSATION_ACTIVITY, USER_ACTIVITY, REVIEWERS, TOKEN_QUOTAS)


async def _redact(transaction: Transaction, turns: list[Turn]) -> None:
    for turn in turns:
        turn.redact("erasure")
        await transaction.edit(ERASED_TARGETS, turn.agent_id, turn.interaction_id)
        transaction.put(TURNS, turn)
