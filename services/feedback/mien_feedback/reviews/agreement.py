"""A panel: everyone who has rated one reply, where a reviewer or the judge is among them.

Reputations span agents, so the consumer only marks a panel, and a task compares its votes. It
reads them afresh each time, so late, changed and withdrawn votes all end the same.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from mien.models.base import Model
from mien_feedback.intake.collections import FEEDBACK, StoredFeedback
from mien_feedback.intake.trust import JUDGES, REVIEWERS, Comparison, Reputation
from mien_feedback.turns.turns import TURNS, Turn
from mien_shared.events.states import FeedbackState
from mien_shared.infra.store import Collection, Store, Transaction, Writer, fetch_page

_MOST_VOTES_READ = 500
_PANELS_A_TRANSACTION = 50


class PanelVote(NamedTuple):
    is_judge: bool
    name: str
    """The reviewer's id, or the judge's model."""
    comparison: Comparison | None


class Panel(Model):
    agent_id: str
    interaction_id: str
    seats: list[PanelVote] = Field(default_factory=list)
    """As they stand in reputations, kept so that exactly that can be taken out again."""
    is_settled: bool = False

    @property
    def unsettled_id(self) -> str | None:
        return None if self.is_settled else self.interaction_id


PANELS = Collection(
    "feedback_panels",
    Panel,
    key=("agent_id", "interaction_id"),
    holds="projection",
    indexes={"unsettled": ("unsettled_id",)},
    agent_field="agent_id",
)


async def mark(
    transaction: Transaction, records: Sequence[FeedbackState], turns: Sequence[Turn]
) -> None:
    news = [((one.agent_id, one.rated_reply), _name_of(one)) for one in records if one.rated_reply]
    news += [((turn.agent_id, turn.interaction_id), None) for turn in turns]
    await transaction.load(PANELS, [key for key, _ in news])
    for key, takes_a_seat in news:
        if takes_a_seat or await transaction.get(PANELS, *key):
            (await transaction.edit(PANELS, *key)).is_settled = False


async def current_votes(store: Store, agent_id: str, interaction_id: str) -> list[StoredFeedback]:
    """Each rater's latest record on the reply as a whole, where that rates it."""
    prefix = (agent_id, interaction_id)
    found, _ = await fetch_page(store, FEEDBACK, "reply", prefix, limit=_MOST_VOTES_READ)
    latest = {
        (one.source, one.user_id or one.visitor or one.id): one
        for one in sorted(found, key=lambda one: (one.created_at, one.id))
        if not one.is_addition
    }
    return [one for one in latest.values() if one.value is not None]


async def settle_some(writer: Writer) -> bool:
    """Bring some panels' seats up to date, and say whether there are more."""
    panels, more = await fetch_page(writer.store, PANELS, "unsettled", limit=_PANELS_A_TRANSACTION)

    async def work(transaction: Transaction) -> None:
        for found in await transaction.refresh(PANELS, panels):
            key = (found.agent_id, found.interaction_id)
            panel, turn = await transaction.edit(PANELS, *key), await transaction.edit(TURNS, *key)
            seats = _seats_of(await current_votes(writer.store, *key), turn)
            for listed, sign in ((panel.seats, -1), (seats, +1)):
                for seat in listed:
                    (await _standing(transaction, panel, seat)).count(seat.comparison, sign)
            panel.seats, panel.is_settled = seats, True
            turn.reviewers = [seat.name for seat in seats if not seat.is_judge]

    if panels:
        await writer.run(work)
    return more is not None


async def dissolve(transaction: Transaction, panels: list[Panel]) -> None:
    for panel in panels:
        for seat in panel.seats:
            (await _standing(transaction, panel, seat)).count(seat.comparison, -1)
        transaction.delete(PANELS, panel)


def _name_of(vote: FeedbackState) -> str | None:
    if vote.source == "judge" and vote.is_derived:
        return str((vote.metadata or {}).get("by"))
    return vote.user_id if vote.source == "reviewer" else None


def _seats_of(votes: Sequence[FeedbackState], turn: Turn) -> list[PanelVote]:
    """Reviews may be paid for, so rating one's own chat or a made-up id earns no seat."""
    people = [vote for vote in votes if vote.source in ("user", "owner", "reviewer")]
    seats = []
    for vote in votes:
        if name := _name_of(vote):
            others = [one for one in people if one.user_id is None or one.user_id != vote.user_id]
            consensus = sum((one.value or 0) * one.trust for one in others)
            agreed = (vote.value or 0) * consensus > 0
            comparison = Comparison(consensus > 0, agreed) if consensus and vote.value else None
            if name != turn.user_id and (turn.revision or comparison):
                seats.append(PanelVote(vote.source == "judge", name, comparison))
    return seats


async def _standing(transaction: Transaction, panel: Panel, seat: PanelVote) -> Reputation:
    if seat.is_judge:
        return await transaction.edit(JUDGES, panel.agent_id, seat.name)
    return await transaction.edit(REVIEWERS, seat.name)
