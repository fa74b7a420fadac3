"""When a new policy version is made. Nothing else numbers them, and the numbers only rise."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from prometheus_client import Counter

from mien.models import Pins, Update
from mien.models.learning import Cause
from mien_learning.online.activity.alerts import raise_alert
from mien_learning.online.activity.time_series import TIME_SERIES, Bucket, TimeSeries
from mien_learning.online.evidence.agent_stats import (
    AGENT_STATS,
    AgentStats,
    Profile,
    lock_agent_stats,
)
from mien_learning.online.policies import contents, history, reasons
from mien_learning.online.policies.collections import (
    POLICY_HEADS,
    VERSIONS,
    LearnerCounters,
    PolicyHead,
    Version,
)
from mien_learning.online.policies.contents import Guess, held_in
from mien_learning.online.policies.daily_limit import PastDay
from mien_learning.online.policies.pins import still_servable
from mien_learning.online.style import archetypes
from mien_learning.online.style.best_guess import BestGuess
from mien_learning.online.style.learner import LEARNERS, Learner, of_generation
from mien_shared.events.states import PolicyState
from mien_shared.events.topics import POLICY_UPDATED
from mien_shared.infra import tracing
from mien_shared.infra.lookups import CheckPins
from mien_shared.infra.store import Transaction
from mien_shared.maths.policy.bounds import GovernedSettings
from mien_shared.problems import Problem

_MOST_CONVERSATIONS_ENDED = 32
_UNRATED_INTERACTIONS = 1000
"""After this many in a row, exploring is changing replies and finding nothing out."""
_VERSIONS_MADE = Counter("mien_policy_updates", "Policy versions published.", ["cause"])


@dataclass
class Publisher:
    """For one agent, within one transaction."""

    transaction: Transaction
    ledger: AgentStats
    profile: Profile
    learner: Learner
    track: PolicyHead | None
    pulse: TimeSeries

    def __post_init__(self) -> None:
        """The next version keeps these unless they are changed first."""
        policy = self.track.policy if self.track else None
        goes_on = policy and policy.generation == self.profile.generation
        self.pins = policy.pins if policy and goes_on else Pins()
        self.split = policy.split if policy and goes_on else None
        if self.track and goes_on and not self.learner.best.is_reviewed:  # it has been rebuilt
            self.learner.best = BestGuess(traits=self.track.seen.learned or {}, is_reviewed=True)
            self.learner.owner_tags = {
                trait: [note._replace(tick=min(note.tick, self.ledger.tick)) for note in notes]
                for trait, notes in self.track.seen.owner_tags.items()
            }

    @classmethod
    async def of(cls, transaction: Transaction, agent_id: str) -> Self | None:
        """None until the agent's profile has arrived."""
        ledger = await transaction.get(AGENT_STATS, agent_id)
        if ledger is None or ledger.profile is None:
            return None
        await lock_agent_stats(transaction, agent_id)
        stored = await transaction.get(LEARNERS, agent_id)
        learner = of_generation(stored, agent_id, ledger.profile.generation)
        track, pulse = (
            await transaction.get(POLICY_HEADS, agent_id),
            await transaction.edit(TIME_SERIES, agent_id),
        )
        return cls(transaction, ledger, ledger.profile, learner, track, pulse)

    async def catch_up(self, interval: timedelta, rated_by_owner: Sequence[str] = ()) -> None:
        """Edits and the harm test act at once. What is learned waits for the interval."""
        track, profile, learner = self.track, self.profile, self.learner
        harm = learner.measures.harm
        if track is None or track.profile.revision != profile.revision:
            self._note_profile()
        if profile.deleted:
            if track and not track.policy.deleted:
                self._retire(track)
        elif track is None or track.policy.generation != profile.generation:
            await archetypes.inherit(self.transaction, learner, profile, self.ledger.tick)
            self._publish("created", reasons.on_creation(profile, learner), Guess.owners(profile))
        elif _steering(track.profile) != _steering(profile):
            self._follow_edits(track)
        elif self.pins != track.policy.pins:
            self.republish("settings", "The owner changed routing, which replaces the pinned route")
        elif harm.has_fallen_back != track.seen.has_fallen_back and not track.policy.frozen:
            if harm.has_fallen_back:
                self._publish("fallback", reasons.FALLBACK, held_in(track.policy))
            else:
                self._publish("recovery", reasons.RECOVERY, held_in(track.policy))
        elif rated_by_owner or self._has_news_for(track):
            self._publish_when_due(track, interval, rated_by_owner)

    async def roll_back(self, version: int, check_pins: CheckPins) -> PolicyState:
        """A pin that can no longer be served is left out, since a rollback must always work."""
        if self.profile.autonomy == "off":
            raise Problem(409, "autonomy: it is off, so only the owner's settings can be served")
        held, pins = await self.recall(version)
        self.pins, reasons = await still_servable(self.transaction, check_pins, pins)
        left_out = "".join(f", without one of its pins ({reason})" for reason in reasons)
        self.split = None
        return self.republish("rollback", f"Rolled back to version {version}{left_out}", held)

    async def recall(self, version: int) -> tuple[Guess, Pins]:
        """What a version served. Version 0 is the owner's settings."""
        if not version:
            return Guess.owners(self.profile), Pins()
        agent_id, generation = self.ledger.agent_id, self.profile.generation
        old = await history.keep(self.transaction, agent_id, generation, version)
        return Guess(old.traits, old.action_policy).bounded(self.profile), old.pins

    def republish(self, cause: Cause, occasion: str, frozen_at: Guess | None = None) -> PolicyState:
        """A version with the pins and the split as they now stand."""
        assert self.track
        frozen = bool(frozen_at) or self.track.policy.frozen
        return self._publish(
            cause, occasion, frozen_at or held_in(self.track.policy), frozen=frozen
        )

    async def resume(self) -> PolicyState:
        """Also overrules a fallback. The harm test starts afresh."""
        assert self.track
        if not (self.track.policy.frozen or self.track.policy.fallen_back):
            return self.track.policy
        self.learner.measures.harm.restart(has_fallen_back=False)
        self.transaction.put(LEARNERS, self.learner)
        return self._publish("resume", "Resumed learning", held_in(self.track.policy))

    async def approve(self, version: int | None) -> PolicyState:
        assert self.track
        if self.profile.autonomy != "suggest" or self.track.policy.frozen:
            raise Problem(
                409, "autonomy: only an agent under `suggest`, and not frozen, has suggestions"
            )
        version = version or self.track.policy.version
        shown = await history.keep(
            self.transaction, self.ledger.agent_id, self.profile.generation, version
        )
        if shown.suggestion is None:
            raise Problem(409, f"version: version {version} suggests no change")
        suggested = Guess(shown.suggestion.traits, shown.suggestion.action_policy)
        then = Guess(shown.traits, shown.action_policy)
        held = held_in(self.track.policy).with_changes(then, suggested).bounded(self.profile)
        return self._publish(
            "approval", f"The owner approved the suggestion of version {version}", held
        )

    def _note_profile(self) -> None:
        """Any edit may have moved the agent into or out of its archetype's pool."""
        if self.track and self.track.profile.routing != self.profile.routing:
            self.pins = self.pins.model_copy(update={"route": None, "adapter": None})
        if self.profile.autonomy == "off":
            self.split = None
        has_moved = self.track and (
            archetypes.pool_of(self.track.profile) != archetypes.pool_of(self.profile)
        )
        if has_moved and not self.profile.adopted_from:
            self.learner.lessons += self.learner.inherited is not None  # so a version is owed
            self.learner.best.has_lost_votes |= self.learner.inherited is not None
            self.learner.inherited = None
        self.learner.is_pooled = False
        self.transaction.put(LEARNERS, self.learner)
        if self.track and _steering(self.track.profile) == _steering(self.profile):
            self.track.profile = self.profile
            self.transaction.put(POLICY_HEADS, self.track)

    def _follow_edits(self, track: PolicyHead) -> None:
        before, after = track.profile, self.profile
        for trait, value in before.traits.items():
            if after.traits.get(trait) != value:  # the owner's newer word replaces their tags
                self.learner.owner_tags.pop(trait, None)
                self.learner.best.traits.pop(trait, None)
        if before.goal != after.goal:
            harm = self.learner.measures.harm
            harm.restart(has_fallen_back=harm.has_fallen_back)
        held = held_in(track.policy).following_edits(before, after)
        self._publish("settings", reasons.on_edits(before, after), held, frozen=track.policy.frozen)

    def _has_news_for(self, track: PolicyHead) -> bool:
        policy = track.policy
        if track.is_behind or policy.feedback_count != self.ledger.records_taken_in:
            return True
        is_learning = not policy.frozen and self.profile.autonomy != "off"
        exploration = self.profile.exploration.after(self.ledger.interactions)
        return is_learning and (
            track.seen.lessons != self.learner.lessons
            or track.seen.ratings_have_stopped != self._ratings_have_stopped
            or policy.exploration != exploration
        )

    @property
    def _taught_at(self) -> int:
        seen = self.track.seen if self.track else None
        if seen and seen.taught_at is not None and seen.lessons == self.learner.lessons:
            return seen.taught_at
        return self.ledger.interactions

    @property
    def _ratings_have_stopped(self) -> bool:
        unrated = self.ledger.interactions - self._taught_at
        return bool(self.learner.rated_episodes) and unrated >= _UNRATED_INTERACTIONS

    def _publish_when_due(
        self, track: PolicyHead, interval: timedelta, rated_by_owner: Sequence[str]
    ) -> None:
        if rated_by_owner or not track.is_behind:
            ended = [*track.rated_by_owner, *rated_by_owner][-_MOST_CONVERSATIONS_ENDED:]
            track.is_behind, track.rated_by_owner = True, ended
            self.transaction.put(POLICY_HEADS, track)
        if self.transaction.now() >= track.policy.created_at + interval:
            occasion = reasons.on_feedback(track, self.ledger, self.learner)
            self._publish("feedback", occasion, held_in(track.policy), frozen=track.policy.frozen)

    def _publish(
        self, cause: Cause, occasion: str, held: Guess, *, frozen: bool = False
    ) -> PolicyState:
        """`held` is the best guess so far: what stays if the agent is frozen or only suggests."""
        profile, now = self.profile, self.transaction.now()
        version = self.track.policy.version + 1 if self.track else 1
        track = None if cause == "created" else self.track
        past_day = self._past_day(cause, held)
        self.learner.best.certainty, self.learner.best.is_reviewed = {}, True
        self.transaction.put(LEARNERS, self.learner)
        if frozen and profile.autonomy != "off":
            served = contents.frozen_at(held)
        else:
            served = contents.learned(
                profile,
                self.learner,
                self.ledger.interactions,
                held,
                past_day.ranges(),
                ratings_have_stopped=self._ratings_have_stopped,
            )
        if profile.max_daily_change is not None:
            past_day.note(served.arms[-1].traits or served.traits, now)

        before = Guess(track.policy.traits, track.policy.action_policy) if track else held
        changes = reasons.changes_between(before, Guess(served.traits, served.action_policy))
        episodes_since, conversations_since = (version if track else 0), {}
        if track and cause in ("feedback", "recovery"):
            episodes_since, conversations_since = (
                track.policy.episodes_since,
                _with_ended(track, version),
            )
        policy = PolicyState(
            **served._replace(frozen=frozen)._asdict(),
            agent_id=self.ledger.agent_id,
            generation=profile.generation,
            version=version,
            revision=version,
            created_at=now,
            cause=cause,
            reason=reasons.explain(occasion, changes, served, self.learner.best.certainty),
            changes=changes,
            pins=self.pins,
            split=self.split,
            feedback_count=self.ledger.records_taken_in,
            past_day=past_day.ranges(),
            episodes_since=episodes_since,
            conversations_since=conversations_since,
        )
        expires_at = history.expiry_of(policy, track.policy if track else None)
        self.transaction.put(
            VERSIONS, Version.model_construct(**dict(policy), expires_at=expires_at)
        )
        self.pulse.add({now: Bucket(versions=1)}, now)
        self.pulse.latest = Update.model_validate(dict(policy), extra="ignore")
        if cause in ("rollback", "fallback"):
            raise_alert(self.transaction, self.pulse, "rollback", occasion)
        return self._announce(policy, past_day)

    def _past_day(self, cause: Cause, held: Guess) -> PastDay:
        """The limit is on learning, so it starts afresh when an owner or a rule moves a trait."""
        if self.profile.max_daily_change is None:
            return PastDay()
        track = self.track
        goes_on = track and cause not in ("created", "rollback") and held == held_in(track.policy)
        same_limit = track and track.profile.max_daily_change == self.profile.max_daily_change
        past_day = track.past_day if track and goes_on and same_limit else PastDay()
        past_day.note(held.traits, self.transaction.now())
        return past_day

    def _retire(self, track: PolicyHead) -> None:
        version = track.policy.version + 1
        last = {"version": version, "revision": version, "deleted": True, "split": None}
        self._announce(track.policy.model_copy(update=last), PastDay())

    def _announce(self, policy: PolicyState, past_day: PastDay) -> PolicyState:
        learner = self.learner
        seen = LearnerCounters(
            lessons=learner.lessons,
            taught_at=self._taught_at,
            ratings_have_stopped=self._ratings_have_stopped,
            signals_derived=self.ledger.signals_derived,
            notes_heard=dict(learner.notes_heard),
            epoch=learner.epochs[-1].number,
            learned=dict(learner.best.traits),
            owner_tags={trait: list(notes) for trait, notes in learner.owner_tags.items()},
            has_fallen_back=learner.measures.harm.has_fallen_back,
        )
        self.track = PolicyHead(
            agent_id=policy.agent_id,
            policy=policy,
            profile=self.profile,
            seen=seen,
            past_day=past_day,
        )
        self.transaction.put(POLICY_HEADS, self.track)
        traces = [
            tracing.step(self.transaction, "publish policy", vote, version=policy.version)
            for vote in self.ledger.traces
        ]
        self.ledger.traces = []
        self.transaction.emit(POLICY_UPDATED, policy, traces[-1] if traces else None)
        self.transaction.on_commit(_VERSIONS_MADE.labels(policy.cause).inc)
        return policy


def _steering(profile: Profile) -> list[object]:
    return [
        getattr(profile, name)
        for name in GovernedSettings.model_fields
        if name != "share_user_tastes"
    ]


def _with_ended(track: PolicyHead, version: int) -> dict[str, int]:
    ended = track.policy.conversations_since | dict.fromkeys(track.rated_by_owner, version)
    return dict(sorted(ended.items(), key=lambda item: item[1])[-_MOST_CONVERSATIONS_ENDED:])
