"""Keeping turns up to date with interactions, and with what people make of them."""

from collections.abc import Sequence
from typing import NamedTuple

from mien_feedback.intake.collections import ERASED_TARGETS
from mien_feedback.turns.novelty import RECENT_TOPICS
from mien_feedback.turns.turns import TURNS, Turn
from mien_shared.events.states import FeedbackState, InteractionState
from mien_shared.infra.store import Transaction

_WORTH_OF_A_COMPLAINT = -0.5


class NewTurn(NamedTuple):
    """Text that is new to this service."""

    turn: Turn
    interaction: InteractionState
    is_first: bool
    has_become_ratable: bool


async def record_turns(
    transaction: Transaction, interactions: Sequence[InteractionState]
) -> list[NewTurn]:
    told = [one for one in interactions if one.messages or one.reply is not None or one.redaction]
    await transaction.load(TURNS, [(one.agent_id, one.interaction_id) for one in told])
    arrivals = []
    for interaction in told:
        turn = await transaction.edit(TURNS, interaction.agent_id, interaction.interaction_id)
        if interaction.revision > turn.revision:
            is_first = not turn.revision
            turn.update(interaction)
            if interaction.is_erased:
                await note_erased(transaction, interaction)
            is_due = turn.can_be_rated and not turn.is_weighed
            if is_due:
                await _weigh(transaction, turn, interaction)
            if not interaction.redaction:
                arrivals.append(NewTurn(turn, interaction, is_first, is_due))
    return arrivals


async def note_erased(transaction: Transaction, one: InteractionState) -> None:
    for id_ in (one.interaction_id, one.draw and one.draw.episode_id, one.conversation_id):
        if id_:
            await transaction.edit(ERASED_TARGETS, one.agent_id, id_)


async def _weigh(transaction: Transaction, turn: Turn, interaction: InteractionState) -> None:
    assert turn.history
    familiar, draw = await transaction.edit(RECENT_TOPICS, turn.agent_id), interaction.draw
    turn.is_weighed = True
    turn.is_novel = familiar.is_novel(turn.history.prompt)
    turn.is_unsure = draw is not None and familiar.is_unsure(draw.probability)


async def note_complaints(transaction: Transaction, records: Sequence[FeedbackState]) -> list[Turn]:
    """Gives the turns that had none before."""
    complaints = filter(_is_complaint, records)
    keys = [(one.agent_id, one.interaction_id) for one in complaints if one.interaction_id]
    await transaction.load(TURNS, keys)
    turns = []
    for key in keys:
        turn = await transaction.edit(TURNS, *key)
        if not turn.has_complaint:
            turn.has_complaint = True
            turns.append(turn)
    return turns


def _is_complaint(record: FeedbackState) -> bool:
    if record.source in ("reviewer", "judge"):
        return False
    if record.value is not None:
        return record.value < 0
    return bool(record.correction) or (record.worth or 0) <= _WORTH_OF_A_COMPLAINT
