"""Checks that an agent is learning, and that its feedback and jobs get where they are going."""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime, timedelta

from mien.ids import issuing_agent
from mien.models import Finding
from mien_learning.insights.audit.findings import GRACE, finding
from mien_learning.offline.jobs.collections import JOBS, TrainingState
from mien_learning.online.evidence.agent_stats import AgentStats
from mien_learning.online.evidence.targets import TARGETS, Target
from mien_learning.online.policies.collections import PolicyHead
from mien_shared.infra.store import Store, fetch, fetch_page
from mien_shared.wording import counted

_FEWEST_RATINGS = 20
_MOST_COUNTED = 200


def check_policy(track: PolicyHead, interval: timedelta, now: datetime) -> Iterator[Finding]:
    policy = track.policy
    version = [f"version {policy.version}, of {policy.created_at:%Y-%m-%d %H:%M} UTC"]
    if track.profile.autonomy == "off":
        yield finding("learning_off", "Its `autonomy` is off", version)
    elif policy.frozen:
        yield finding(
            "learning_off",
            "It is frozen by a rollback or a promotion, and serves nothing that it learns",
            version,
        )
    elif policy.fallen_back:
        yield finding("learning_off", "It has fallen back, since learning hurt", version)
    if track.is_behind and now > policy.created_at + interval + GRACE:
        summary = "It has taken in feedback, and the version that is owed has not been made"
        yield finding("stalled", summary, version, is_serious=True)


def check_source(ledger: AgentStats) -> Iterator[Finding]:
    matched = ledger.count.total - ledger.unmatched
    if matched >= _FEWEST_RATINGS and not ledger.id_once_learning:
        summary = f"None of its {matched:,} ratings is of a reply or choice that Mien decided"
        yield finding("nothing_to_learn_from", summary, [], count=matched)


def check_signals(ledger: AgentStats) -> Iterator[Finding]:
    weights = ledger.profile.signals.in_force(ledger.goal) if ledger.profile else {}
    if ignored := {k: n for k, n in ledger.unweighted_signals.items() if k not in weights}:
        count = sum(ignored.values())
        summary = f"{counted(count, 'signal')} came with no weight, and taught nothing"
        yield finding("unweighted_signal", summary, sorted(ignored), count=count)


async def check_matching(store: Store, ledger: AgentStats, now: datetime) -> AsyncIterator[Finding]:
    waiting: list[Target] = []
    has_more = False
    for collection in TARGETS.values() if ledger.unmatched else ():
        rows, more = await fetch_page(
            store, collection, "waiting", (ledger.agent_id,), limit=_MOST_COUNTED
        )
        overdue = [row for row in rows if row.first_judged_at < now - GRACE]
        waiting += overdue
        has_more |= bool(more) and len(overdue) == len(rows)
    if waiting:
        count = ledger.unmatched if has_more else sum(row.count.total for row in waiting)
        # Mien journals a decision before its id leaves, so one of those should never be missing.
        lost = [row.id for row in waiting if issuing_agent(row.id)]
        summary = f"{counted(count, 'rating')} never found the interaction that was rated"
        examples = lost or [row.id for row in waiting]
        yield finding("unmatched_feedback", summary, examples, count=count, is_serious=bool(lost))


async def check_trainer(store: Store, desk: TrainingState, now: datetime) -> AsyncIterator[Finding]:
    job = await fetch(store, JOBS, desk.agent_id, desk.line[0]) if desk.line else None
    if not job or job.state != "queued" or now < job.created_at + GRACE:
        return
    # A trainer answers an order at once, even while it is busy.
    if not (job.report and (await fetch_page(store, JOBS, "state", ("running",), limit=1))[0]):
        summary = f"Tier {job.tier} has a job, started by {job.trigger}, and no trainer takes it"
        yield finding("no_trainer", summary, desk.line, is_serious=True)
