"""Stores interactions. An interaction is one reply and the decision behind it."""

from mien_shared.events.states import InteractionState
from mien_shared.events.topics import INTERACTION_RECORDED
from mien_shared.infra.store import Collection, Transaction

INTERACTIONS = Collection(
    "agent_interactions",
    InteractionState,
    key=("agent_id", "interaction_id"),
    holds="records",
    indexes={
        "time": ("agent_id", "created_at"),
        "conversation": ("agent_id", "conversation_id", "created_at"),
        "text": ("has_text_from",),
    },
    agent_field="agent_id",
    user_field="user_id",
)


def record(transaction: Transaction, interaction: InteractionState) -> None:
    """Stores and publishes an interaction, without its text if it is marked for redaction."""
    if interaction.redaction:
        interaction = interaction.redacted()
    transaction.put(INTERACTIONS, interaction)
    transaction.emit(INTERACTION_RECORDED, interaction)
