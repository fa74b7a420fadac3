"""The agent service's wiring."""

from functools import partial
from typing import Any

from mien.models import Pins
from mien_agent.adapters import api as adapters
from mien_agent.adapters.deployments import DEPLOYMENTS
from mien_agent.adapters.reconciler import DeploymentReconciler
from mien_agent.choices import api as choices
from mien_agent.choices import consumers as scorers
from mien_agent.choices.chooser import Chooser
from mien_agent.choices.collections import CHOICES, SCORER_VERSIONS, SCORERS
from mien_agent.compiler import api as rule_sets
from mien_agent.compiler.rule_drafter import RuleDrafter
from mien_agent.compiler.rule_set_lifecycle import check_can_be_pinned
from mien_agent.compiler.rule_sets import RULE_SET_INDEX, RULE_SETS, RuleSetCache
from mien_agent.decisions import api as decisions
from mien_agent.decisions.agent_cache import AgentCache
from mien_agent.decisions.decider import Decider
from mien_agent.decisions.episodes import EPISODES
from mien_agent.gateway import api as gateway
from mien_agent.gateway.conversation_matching import CONVERSATION_MATCHES
from mien_agent.interactions import api as interactions
from mien_agent.interactions.collections import INTERACTIONS
from mien_agent.keys import api as keys
from mien_agent.maintenance import api as erasures
from mien_agent.maintenance import archive, erasure, retention
from mien_agent.memories import api as memories
from mien_agent.memories import consumers as tastes
from mien_agent.memories.collections import SAVED_PREFERENCES, TASTES, USER_AGENTS
from mien_agent.personas import enrichment_api, ownership_api
from mien_agent.personas.enrichment import PROPOSALS
from mien_agent.personas.ownership import FEATURED
from mien_agent.playground import api as playground
from mien_agent.profiles import api as profiles
from mien_agent.profiles import consumers as policies
from mien_agent.profiles.collections import POLICIES, PROFILES
from mien_agent.profiles.responses import AgentPresenter
from mien_agent.providers import api as providers
from mien_agent.providers.directory import PROVIDERS, ProviderDirectory
from mien_agent.providers.references import check_route
from mien_agent.rules import api as platform_rules
from mien_agent.rules.collections import RULES
from mien_agent.rules.propagation import resume_propagation
from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.leases import run_under_lease
from mien_shared.infra.lookups import FeedbackBy, PinsInUse
from mien_shared.infra.retries import run_periodically
from mien_shared.infra.runtime import Runtime, Service, Worker
from mien_shared.infra.store import Collection, Transaction

NAME = "agent"
_CHORE_SECONDS = 5
_COLLECTIONS: list[Collection[Any]] = [
    *(PROFILES, POLICIES, PROPOSALS, FEATURED),
    *(RULES, RULE_SETS, RULE_SET_INDEX, PROVIDERS, DEPLOYMENTS),
    *(EPISODES, INTERACTIONS, CONVERSATION_MATCHES),
    *(CHOICES, SCORERS, SCORER_VERSIONS),
    *(SAVED_PREFERENCES, TASTES, USER_AGENTS),
]


def build(runtime: Runtime, pins_in_use: PinsInUse, feedback_by: FeedbackBy) -> Service:
    # Features have their own writers, so that a decision never queues behind an import.
    writer = partial(runtime.writer, NAME)
    profile_writer, rule_set_writer = writer(), writer()
    book, directory = RuleSetCache(runtime.store), ProviderDirectory(runtime)
    lineup = AgentCache(runtime.store)
    decider, showing = Decider(runtime, book, lineup), AgentPresenter(runtime.store, book)
    drafter = RuleDrafter(rule_set_writer, book, directory)
    host = DeploymentReconciler(writer(), runtime, directory)
    workers: dict[str, Worker] = {
        "adapters": partial(run_under_lease, writer(), "adapters", 1.0, host.check_some),
        "consumer": runtime.consumer(writer(), _handle),
        "rules": partial(
            run_periodically,
            _CHORE_SECONDS,
            "The rules task",
            partial(resume_propagation, profile_writer),
        ),
    }
    if runtime.settings.weekly_rule_drafts:
        workers["drafts"] = partial(
            run_periodically, _CHORE_SECONDS, "The weekly draft", drafter.draft_if_due
        )
    if (days := runtime.settings.transcript_days) is not None:
        expire = partial(retention.expire_transcripts, writer(), days)
        workers["retention"] = partial(
            run_under_lease, writer(), "retention", _CHORE_SECONDS, expire
        )
    return Service(
        NAME,
        routers=[
            decisions.router(writer(), decider),
            choices.router(writer(), Chooser(runtime, lineup, decider)),
            gateway.router(writer(), runtime, decider, directory),
            playground.router(writer(), runtime, decider, directory),
            interactions.router(writer(), keeps_text=runtime.settings.keeps_transcripts),
            memories.router(writer(), book),
            profiles.router(profile_writer, showing),
            enrichment_api.router(profile_writer, directory, showing),
            ownership_api.router(profile_writer, showing),
            platform_rules.router(profile_writer),
            rule_sets.router(rule_set_writer, book, drafter, pins_in_use),
            providers.router(writer(), directory, runtime.signer, pins_in_use),
            adapters.router(runtime.store),
            keys.router(writer()),
            erasures.router(writer()),
        ],
        collections=_COLLECTIONS,
        workers=workers,
        erase=partial(erasure.erase, _COLLECTIONS, feedback_by),
        archive=archive.archive_of(writer()),
        leap=partial(archive.advance_revisions, profile_writer),
    )


async def check_pins(transaction: Transaction, pins: Pins) -> None:
    if pins.rule_set is not None:
        await check_can_be_pinned(transaction, pins.rule_set)
    if pins.route:
        await check_route(transaction, "route", pins.route)


async def _handle(transaction: Transaction, inbox: Inbox) -> None:
    await policies.handle(transaction, inbox)
    await scorers.handle(transaction, inbox)
    await tastes.handle(transaction, inbox)
