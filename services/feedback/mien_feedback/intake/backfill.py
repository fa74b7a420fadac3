"""Applies an agent's new settings, and corrects the feedback that arrived before they did."""

from collections.abc import Sequence

from mien_feedback.intake.agents import AGENTS, KnownAgent, known_agent
from mien_feedback.intake.collections import FEEDBACK, StoredFeedback
from mien_feedback.intake.records import revise
from mien_feedback.intake.signal_values import value_of_signal
from mien_shared.events.states import AgentState, FeedbackState
from mien_shared.infra.store import Transaction

_PERSONA_KEPT = 2000


async def note_agent(transaction: Transaction, state: AgentState) -> None:
    """Stores the settings, and corrects the source and signal value of the records affected."""
    before = await known_agent(transaction, state.id)
    if state.revision <= before.revision:
        return
    persona = state.persona and state.persona[:_PERSONA_KEPT]
    fields = dict(state, agent_id=state.id, persona=persona, weights_since=before.weights_since)
    agent = KnownAgent.model_validate(fields, extra="ignore")
    transaction.put(AGENTS, agent)
    if agent.owner_id and not before.revision:
        for record in await transaction.find(FEEDBACK, "possible_owner", state.id, agent.owner_id):
            record.source, record.source_is_assumed = "owner", False
            revise(transaction, record)
    if agent.weights != before.weights:
        since = agent.weights_since = state.updated_at if before.revision else None
        for record in await transaction.find(FEEDBACK, "signal", state.id, since=since):
            _update_signal_value(transaction, agent, record)


async def check_signals(transaction: Transaction, records: Sequence[FeedbackState]) -> None:
    """Corrects the signals that were being committed just as `note_agent` searched for them."""
    for event in records:
        agent = await known_agent(transaction, event.agent_id) if event.signal else None
        may_be_stale = agent and _signal_value(agent, event) != event.worth
        if agent and may_be_stale and (record := await transaction.get(FEEDBACK, event.id)):
            _update_signal_value(transaction, agent, record)


def _signal_value(agent: KnownAgent, record: FeedbackState) -> float | None:
    signal = None if record.deleted else record.signal
    return value_of_signal(signal, agent.weights) if signal else None


def _update_signal_value(
    transaction: Transaction, agent: KnownAgent, record: StoredFeedback
) -> None:
    if agent.weights_since and record.signalled_at and record.signalled_at < agent.weights_since:
        return
    if (worth := _signal_value(agent, record)) != record.worth:
        record.worth = worth
        revise(transaction, record)
