"""Gathering what an agent knows of one user."""

from dataclasses import dataclass

from mien.models import TRAITS, Preference, RuleSet
from mien_agent.compiler.compile import describe_preference
from mien_agent.memories.collections import SAVED_PREFERENCES, TASTES, USER_AGENTS, SavedPreferences
from mien_agent.profiles.collections import PROFILES
from mien_shared.events.states import AgentState, TasteState
from mien_shared.infra.store import Transaction
from mien_shared.maths.policy.serving import ServedArm, Tastes

IMPLIED_PREFIX = "implied_"
_NOTES_THAT_IMPLY = 3
_BORROWED_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class UserMemory:
    agent: AgentState
    saved: SavedPreferences
    taste: TasteState | None

    @property
    def notes(self) -> dict[str, int]:
        return self.taste.notes if self.taste else {}

    def saved_preferences(self) -> list[Preference]:
        return [
            Preference(id=id_, kind="saved", text=text) for id_, text in self.saved.texts.items()
        ]

    def implied_preferences(self, rules: RuleSet, arm: ServedArm | None = None) -> list[Preference]:
        """Given an arm, only those that it may act on: words must not get around a bound."""
        if self.taste is None or (arm and not arm.is_personal):
            return []
        implied = []
        for trait in sorted(self.taste.notes.keys() & self.agent.traits.keys()):
            notes = self.taste.notes[trait]
            since = notes - self.saved.dismissed_notes.get(trait, 0)
            if min(abs(notes), abs(since)) < _NOTES_THAT_IMPLY or notes * since < 0:
                continue
            if arm and (arm.bounds[trait].max < 1 if notes > 0 else arm.bounds[trait].min > 0):
                continue
            text = describe_preference(rules, self.agent.custom_traits, trait, more=notes > 0)
            implied.append(Preference(id=IMPLIED_PREFIX + trait, kind="implied", text=text))
        return implied


async def load_memories(transaction: Transaction, pairs: list[tuple[str, str]]) -> None:
    await transaction.load(SAVED_PREFERENCES, pairs)
    await transaction.load(TASTES, pairs)


async def recall(transaction: Transaction, agent: AgentState, user_id: str) -> UserMemory:
    saved = await transaction.get(SAVED_PREFERENCES, agent.id, user_id)
    if saved is None or saved.generation != agent.generation:
        saved = SavedPreferences(agent_id=agent.id, user_id=user_id, generation=agent.generation)
    return UserMemory(agent, saved, await _taste_with(transaction, agent, user_id))


async def tastes_of(transaction: Transaction, known: UserMemory) -> Tastes:
    """The user's taste with this agent, and with its owner's others where both allow it."""
    agent, user_id = known.agent, known.saved.user_id
    borrowed = []
    if agent.share_user_tastes and agent.owner_id:
        met = await transaction.get(USER_AGENTS, agent.owner_id, user_id)
        for other_id in met.agent_ids if met else ():
            other = await transaction.get(PROFILES, other_id) if other_id != agent.id else None
            shares = other and other.share_user_tastes and other.owner_id == agent.owner_id
            if other and shares and (taste := await _taste_with(transaction, other, user_id)):
                # A custom trait's name may mean something else there.
                borrowed.append(
                    {name: taste.traits[name] for name in TRAITS if name in taste.traits}
                )
    own = [(known.taste.traits, 1.0)] if known.taste else []
    return own + [(traits, _BORROWED_WEIGHT / len(borrowed)) for traits in borrowed]


async def _taste_with(
    transaction: Transaction, agent: AgentState, user_id: str
) -> TasteState | None:
    taste = await transaction.get(TASTES, agent.id, user_id)
    return taste if taste and not taste.deleted and taste.generation == agent.generation else None
