"""Stores each reply's transcript and each agent's persona, for building datasets."""

from typing import Any

from pydantic import Field

from mien.models import SampleDialogue, Step
from mien.models.base import Model
from mien_shared.events.states import AgentState, InteractionState
from mien_shared.infra.store import Collection, Transaction


class Transcript(Model):
    agent_id: str
    id: str
    user_id: str | None
    messages: list[dict[str, Any]]
    reply: str
    steps: list[Step]
    is_abridged: bool
    calls_tools: bool


class PersonaSnapshot(Model):
    agent_id: str
    persona: str | None = None
    sample_dialogues: list[SampleDialogue] = Field(default_factory=list)


TRANSCRIPTS = Collection(
    "learning_transcripts",
    Transcript,
    key=("agent_id", "id"),
    holds="projection",
    agent_field="agent_id",
    user_field="user_id",
)
PERSONAS = Collection(
    "learning_voices",
    PersonaSnapshot,
    key=("agent_id",),
    holds="projection",
    agent_field="agent_id",
)


async def store_transcript(transaction: Transaction, interaction: InteractionState) -> None:
    key = (interaction.agent_id, interaction.interaction_id)
    if interaction.redaction and (kept := await transaction.get(TRANSCRIPTS, *key)):
        transaction.delete(TRANSCRIPTS, kept)
    if not interaction.reply:
        return
    completion = interaction.completion
    transcript = Transcript(
        agent_id=interaction.agent_id,
        id=interaction.interaction_id,
        user_id=interaction.user_id,
        messages=interaction.messages or [],
        reply=interaction.reply,
        steps=interaction.steps or [],
        is_abridged=bool(completion and completion.is_abridged),
        calls_tools=bool(completion and completion.tool_calls),
    )
    await transaction.replace(TRANSCRIPTS, transcript)


async def store_persona(transaction: Transaction, agent: AgentState) -> None:
    snapshot = await transaction.edit(PERSONAS, agent.id)
    snapshot.persona, snapshot.sample_dialogues = agent.persona, agent.sample_dialogues
