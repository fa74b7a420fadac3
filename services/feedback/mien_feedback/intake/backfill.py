"""Taking in news of an agent, and mending the records that came while it was on its way."""

from collections.abc import Sequence

from mien_feedback.intake.agents import AGENTS, KnownAgent, known_agent
from mien_feedback.intake.collections import FEEDBACK, StoredFeedback
from mien_feedback.intake.records import revise
from mien_feedback.intake.signal_values import value_of_signal
from mien_shared.events.states import AgentState, FeedbackState
from mien_shared.infra.store import Transaction

_PERSONA_KEPT = 2000


async def note_agent(transaction: Transaction, state: AgentState) -> None:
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
            _reweigh(transaction, agent, record)


async def check_signals(transaction: Transaction, records: Sequence[FeedbackState]) -> None:
    """For any that were being committed just as `note_agent` searched."""
    for event in records:
        agent = await known_agent(transaction, event.agent_id) if event.signal else None
        is_in_doubt = agent and _worth_to(agent, event) != event.worth
        if agent and is_in_doubt and (record := await transaction.get(FEEDBACK, event.id)):
            _reweigh(transaction, agent, record)


def _worth_to(agent: KnownAgent, record: FeedbackState) -> float | None:
    signal = None if record.deleted else record.signal
    return value_of_signal(signal, agent.weights) if signal else None


def _reweigh(transaction: Transaction, agent: KnownAgent, record: StoredFeedback) -> None:
    if agent.weights_since and record.signalled_at and record.signalled_at < agent.weights_since:
        return
    if (worth := _worth_to(agent, record)) != record.worth:
        record.worth = worth
        revise(transaction, record)
