"""Adding what an app reports to what is known of a reply."""

from dataclasses import dataclass
from typing import Any, TypeVar

from mien.ids import fails_checksum, issued_at, issuing_agent, new_id
from mien.models import Item, Report, Step
from mien_agent.interactions.collections import INTERACTIONS, record
from mien_shared.events.states import AgentState, InteractionState
from mien_shared.infra.erasure.tombstones import ErasedProblem, tombstones_among
from mien_shared.infra.store import Store, Transaction
from mien_shared.infra.store.collection import encode_key
from mien_shared.problems import Problem, damaged_id, of_deleted_agent
from mien_shared.validation import check_size

Part = TypeVar("Part", Step, Item)

_OWN_FIELDS = {
    "agent_id",
    "draw",
    "action",
    "turn",
    "follows",
    "rule_set",
    "choices",
    "redaction",
    "revision",
    "deleted",
}


@dataclass(frozen=True, slots=True)
class CheckedReport:
    agent_id: str
    interaction_id: str
    report: Report
    keeps_text: bool


async def check_reply_id(store: Store, agent: AgentState, id_: str | None) -> None:
    """An id in Mien's own form must be one that it gave for this very agent."""
    if (
        id_
        and fails_checksum(id_)
        and not await store.get_many(INTERACTIONS, [encode_key(agent.id, id_)])
    ):
        raise damaged_id("interactionId")
    if id_ and (issuer := issuing_agent(id_)):
        if issuer != agent.id:
            raise Problem(
                422, f"interactionId: not from a decision of {agent.id}. Send it to {issuer}"
            )
        if agent.generation > 1 and issued_at(id_) < agent.created_at:
            raise of_deleted_agent("interactionId")


def check_report(agent_id: str, report: Report, *, keeps_text: bool) -> CheckedReport:
    if report.interaction_id is None and report.reply is None and not report.messages:
        raise Problem(422, "interactionId: send one, or else the reply that is to be logged")
    return CheckedReport(agent_id, report.interaction_id or new_id("log"), report, keeps_text)


async def record_reports(
    transaction: Transaction, filings: list[CheckedReport]
) -> list[str | Problem]:
    await transaction.load(INTERACTIONS, [(one.agent_id, one.interaction_id) for one in filings])
    erased = await tombstones_among(transaction, users=[one.report.user_id for one in filings])
    outcomes: list[str | Problem] = []
    for filing in filings:
        try:
            if erased.user(filing.report.user_id):
                await _check_is_anonymous(transaction, filing)
            await _file(transaction, filing)
            outcomes.append(filing.interaction_id)
        except Problem as problem:
            outcomes.append(problem)
    return outcomes


async def _check_is_anonymous(transaction: Transaction, filing: CheckedReport) -> None:
    """An app that goes on serving an erased user may report as ever. An import is refused."""
    known = await transaction.get(INTERACTIONS, filing.agent_id, filing.interaction_id)
    if not (known and known.redaction == "erasure"):
        raise ErasedProblem("userId")


async def _file(transaction: Transaction, filing: CheckedReport) -> None:
    report, now = filing.report, transaction.now()
    known = await transaction.get(INTERACTIONS, filing.agent_id, filing.interaction_id)
    if known is None:
        blank = InteractionState(
            agent_id=filing.agent_id,
            interaction_id=filing.interaction_id,
            created_at=min(report.created_at or now, now),
        )
        record(transaction, _added(blank, filing))
    elif (fuller := _added(known, filing)) != known:
        check_size(len(fuller.model_dump_json(exclude=_OWN_FIELDS, exclude_none=True).encode()))
        fuller.revision += 1
        record(transaction, fuller)


def _added(known: InteractionState, filing: CheckedReport) -> InteractionState:
    """Who and when stay as first told. New text replaces old, but a blank erases nothing."""
    report = filing.report
    if known.conversation_id and report.conversation_id not in (None, known.conversation_id):
        raise Problem(409, f"conversationId: this interaction is in {known.conversation_id}")
    metadata = report.metadata and (known.metadata or {}) | report.metadata
    changes: dict[str, Any] = {
        "conversation_id": known.conversation_id or report.conversation_id,
        "user_id": known.user_id or report.user_id,
        "messages": _newer(known.messages, report.messages),
        "reply": _newer(known.reply, report.reply),
        "steps": _newer(known.steps, _by_id(known.steps, report.steps)),
        "items": _newer(known.items, _by_id(known.items, report.items)),
        "ending": report.ending or known.ending,
        "metadata": _newer(known.metadata, metadata),
        "redaction": known.redaction or (None if filing.keeps_text else "retention"),
    }
    added = known.model_copy(update=changes)
    return added.redacted() if added.redaction else added


def _newer(known: Any, reported: Any) -> Any:
    return reported if reported or known is None else known


def _by_id(known: list[Part] | None, reported: list[Part] | None) -> list[Part] | None:
    return reported and list({part.id: part for part in (known or []) + reported}.values())
