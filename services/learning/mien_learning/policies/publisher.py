"""When a new policy version is made. Nothing else numbers them, and the numbers only rise."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from mien.models.learning import Cause
from mien_learning.evidence.books import News
from mien_learning.evidence.ledger import LEDGERS, Ledger, Profile
from mien_learning.online.traits import TRAIT_MODELS, TraitModel, of_generation
from mien_learning.policies import contents, reasons
from mien_learning.policies.collections import TRACKS, VERSIONS, Track
from mien_learning.policies.contents import Contents
from mien_shared.events.states import PolicyState
from mien_shared.events.topics import POLICY_UPDATED
from mien_shared.problems import Problem
from mien_shared.store import Transaction, Writer, fetch_page
from mien_shared.store.collection import encode_key

_MOST_CONVERSATIONS_ENDED = 32
_AGENTS_A_TRANSACTION = 200


@dataclass
class Publisher:
    """For one agent, within one transaction."""

    transaction: Transaction
    ledger: Ledger
    profile: Profile
    model: TraitModel
    track: Track | None

    @classmethod
    async def of(cls, transaction: Transaction, agent_id: str) -> Self | None:
        """None until the agent's profile has arrived."""
        ledger = await transaction.get(LEDGERS, agent_id)
        if ledger is None or ledger.profile is None:
            return None
        transaction.put(LEDGERS, ledger)
        stored = await transaction.get(TRAIT_MODELS, agent_id)
        model = of_generation(stored, agent_id, ledger.profile.generation)
        return cls(
            transaction, ledger, ledger.profile, model, await transaction.get(TRACKS, agent_id)
        )

    def catch_up(self, interval: timedelta, rated_by_owner: Sequence[str] = ()) -> None:
        """What the owner does is published at once. What is learned waits for the interval."""
        track, profile = self.track, self.profile
        if profile.deleted:
            if track and not track.policy.deleted:
                self._retire(track)
        elif track is None or track.policy.generation != profile.generation:
            self._publish("created", "Started from the owner's settings", self._learned())
        elif _steering(track.profile) != _steering(profile):
            self._keep_course("settings", "The owner changed the settings", track)
        elif rated_by_owner or self._has_news_for(track):
            track.is_behind = True
            track.rated_by_owner += rated_by_owner
            del track.rated_by_owner[:-_MOST_CONVERSATIONS_ENDED]
            self.transaction.put(TRACKS, track)
            if self.transaction.now() >= track.policy.created_at + interval:
                new_records = self.ledger.records_taken_in - track.policy.feedback_count
                episodes, frozen = self.model.rated_episodes, track.policy.frozen
                self._keep_course(
                    "feedback", reasons.on_feedback(new_records, episodes, frozen), track
                )

    async def roll_back(self, version: int) -> PolicyState:
        if version == 0:
            old = contents.owners_settings(self.profile)
        else:
            key = (self.ledger.agent_id, self.profile.generation, version)
            if (policy := await self.transaction.get(VERSIONS, *key)) is None:
                raise Problem(404, f"version: the agent has no version {version}. See its policies")
            old = contents.as_in(policy, self.profile)
        return self._publish("rollback", f"Rolled back to version {version}", old, frozen=True)

    def resume(self) -> PolicyState:
        if self.track and not self.track.policy.frozen:
            return self.track.policy
        return self._publish("resume", "Resumed learning", self._learned())

    def _has_news_for(self, track: Track) -> bool:
        policy = track.policy
        exploration = contents.exploration_after(self.ledger.interactions)
        learned_more = track.lessons != self.model.lessons or policy.exploration != exploration
        return (
            track.is_behind
            or policy.feedback_count != self.ledger.records_taken_in
            or (learned_more and not policy.frozen)
        )

    def _learned(self) -> Contents:
        return contents.learned(self.profile, self.model, self.ledger.interactions)

    def _keep_course(self, cause: Cause, occasion: str, track: Track) -> None:
        frozen = track.policy.frozen
        served = contents.as_in(track.policy, self.profile) if frozen else self._learned()
        self._publish(cause, occasion, served, frozen=frozen)

    def _publish(
        self, cause: Cause, occasion: str, served: Contents, *, frozen: bool = False
    ) -> PolicyState:
        track = self.track
        version = track.policy.version + 1 if track else 1
        is_first = track is None or cause == "created"
        before = track.policy if track and not is_first else None
        changes = reasons.changes_between((before or self.profile).traits, served.traits)
        episodes_since, conversations_since = (0 if is_first else version), {}
        if track and cause == "feedback":
            episodes_since = track.policy.episodes_since
            conversations_since = _with_ended(track, version)
        policy = PolicyState(
            **served._asdict(),
            agent_id=self.ledger.agent_id,
            generation=self.profile.generation,
            version=version,
            revision=version,
            created_at=self.transaction.now(),
            cause=cause,
            reason=reasons.explain(occasion, changes),
            changes=changes,
            feedback_count=self.ledger.records_taken_in,
            frozen=frozen,
            episodes_since=episodes_since,
            conversations_since=conversations_since,
        )
        self.transaction.put(VERSIONS, policy)
        return self._announce(policy)

    def _retire(self, track: Track) -> None:
        version = track.policy.version + 1
        last = {"version": version, "revision": version, "deleted": True}
        self._announce(track.policy.model_copy(update=last))

    def _announce(self, policy: PolicyState) -> PolicyState:
        self.track = Track(
            agent_id=policy.agent_id,
            policy=policy,
            profile=self.profile,
            lessons=self.model.lessons,
        )
        self.transaction.put(TRACKS, self.track)
        self.transaction.emit(POLICY_UPDATED, policy)
        return policy


def _steering(profile: Profile) -> tuple[object, ...]:
    return profile.traits, profile.bounds, profile.action_policy


def _with_ended(track: Track, version: int) -> dict[str, int]:
    ended = track.policy.conversations_since | dict.fromkeys(track.rated_by_owner, version)
    return dict(sorted(ended.items(), key=lambda item: item[1])[-_MOST_CONVERSATIONS_ENDED:])


async def publish_changes(
    transaction: Transaction, news: Sequence[News], interval: timedelta
) -> None:
    await transaction.load(TRACKS, [(each.ledger.agent_id,) for each in news])
    for each in news:
        if publisher := await Publisher.of(transaction, each.ledger.agent_id):
            publisher.catch_up(interval, each.rated_by_owner)


async def publish_overdue(writer: Writer, interval: timedelta) -> None:
    """Publish for agents whose last feedback came too soon after a version.

    Every replica does this, with no lease: whichever commits second finds nothing owed.
    """

    async def catch_up(transaction: Transaction) -> None:
        keys = [(track.agent_id,) for track in overdue]
        await transaction.load(LEDGERS, keys)
        await transaction.load(TRAIT_MODELS, keys)
        await transaction.load(TRACKS, keys)
        for (agent_id,) in keys:
            if publisher := await Publisher.of(transaction, agent_id):
                publisher.catch_up(interval)

    position: str | None = encode_key(writer.clock() - interval)
    while position:
        overdue, position = await fetch_page(
            writer.store,
            TRACKS,
            "behind",
            limit=_AGENTS_A_TRANSACTION,
            after=position,
            descending=True,
        )
        if overdue:
            await writer.run(catch_up)
