"""From a row to the report and the feedback that it holds, checked as the server will check."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_camel

from mien.ids import issuing_agent
from mien.models import ChoiceReport, Feedback, Report
from mien.models.base import check_agent_id
from mien_cli.importing.columns import FEEDBACK_FIELDS, REPORT_FIELDS, unknown_columns
from mien_cli.importing.dates import DateColumn
from mien_cli.importing.exports.choice_logs import ChoiceLogs
from mien_cli.importing.exports.dataset_shapes import Shape
from mien_cli.importing.exports.translator import Translator
from mien_cli.importing.exports.trl import UNREADABLE, from_trl
from mien_cli.importing.ids import FeedbackIds, content_id
from mien_cli.importing.options import Options
from mien_cli.importing.rows import Row, RowError
from mien_cli.importing.scales import NumberColumn, number_in
from mien_shared.problems import Problem
from mien_shared.validation import validated

_SAID = ("messages", "reply", "steps", "items")
_JUDGED = ("rating", "score", "tags", "comment", "correction", "signal")


@dataclass(frozen=True, slots=True)
class Records:
    line: int
    agent_id: str
    report: Report | None
    feedback: Feedback | None
    is_translated: bool
    choice: tuple[str, ChoiceReport] | None = None
    """With its name."""


class Interpreter:
    """Reads each row in the light of its whole file, which it surveys first."""

    def __init__(self, rows: Iterable[Row], options: Options) -> None:
        self._options = options
        self._ids = FeedbackIds()
        self._dates = DateColumn(options.date_order)
        self._translator = Translator(options, self._dates)
        self._choice_logs = ChoiceLogs(options.choice)
        self._choice_logs.check_flags()
        numbers = [NumberColumn("rating"), NumberColumn("score")]
        noted: dict[str, DateColumn | NumberColumn] = {"created_at": self._dates}
        noted |= {column.name: column for column in numbers}
        self.rows = self.skipped = 0
        for row in rows:
            self.rows += 1
            self.skipped += self.skips(row)
            self._translator.note(row)
            for name in row.fields.keys() & noted.keys():
                noted[name].note(row.fields[name])
        if self.rows:
            self._translator.check_flags()
        self._scales = {column.name: column.scale(options.scale) for column in numbers}
        remarks = [column.remark(self._scales[column.name]) for column in numbers]
        self.remarks = [] if options.scale else [remark for remark in remarks if remark]
        self.remarks += self._translator.remarks()

    def skips(self, row: Row) -> bool:
        return self._translator.skips(row)

    def parts_of(self, row: Row) -> list[Records]:
        """All that a row holds, or none of it. A dataset's row may stand for several of Mien's."""
        if row.error or not row.shape:
            return [self.records_of(row)]
        if row.shape in UNREADABLE:
            raise RowError(UNREADABLE[row.shape])
        fields = self._normalized(row)
        agent_id = fields["agent_id"] = self._agent_of(fields)
        if row.shape is not Shape.CHOICE:
            return [self._records(row, fields | own) for own in from_trl(row, fields)]
        try:
            name, report, judgements = self._choice_logs.translated(row.original, fields)
        except Problem as problem:
            raise RowError(problem.detail) from None
        choice = Records(row.line, agent_id, None, None, is_translated=False, choice=(name, report))
        return [choice, *(self._records(row, fields | own) for own in judgements)]

    def records_of(self, row: Row) -> Records:
        if row.error:
            raise RowError(row.error)
        if not row.tool:
            fields = self._normalized(row)
            self._place_numbers(fields)
            return self._records(row, fields)
        try:
            return self._records(row, self._normalized(self._translator.translated(row)))
        except RowError as error:
            # These tools write a whole file on one line.
            raise RowError(f"{error} (id {row.original.get('id')!r})") from None

    def _records(self, row: Row, fields: dict[str, Any]) -> Records:
        agent_id = fields["agent_id"] = self._agent_of(fields)
        is_judged = any(_says_something(fields.get(name)) for name in _JUDGED)
        try:
            report = _report_of(fields, is_judged) if fields.keys() & _SAID else None
            if report:
                fields["interaction_id"] = report.interaction_id
            feedback = _feedback_of(fields) if is_judged or not report else None
            if feedback and not feedback.id:
                feedback.id = self._ids.of_feedback(feedback)
        except Problem as problem:
            raise RowError(problem.detail) from None
        return Records(row.line, agent_id, report, feedback, is_translated=bool(row.tool))

    def _normalized(self, row: Row) -> dict[str, Any]:
        fields = dict(row.fields)
        if row.unknown and not self._options.keep_unknown:
            raise RowError(unknown_columns(list(row.unknown), row.shape))
        if row.unknown and isinstance(metadata := fields.get("metadata", {}), dict):
            fields["metadata"] = row.unknown | metadata
        if "prompt" in fields:
            if "messages" in fields:
                raise RowError("prompt: give either prompt or messages")
            prompt = fields.pop("prompt")
            is_chat = isinstance(prompt, list)
            fields["messages"] = prompt if is_chat else [{"role": "user", "content": prompt}]
        if "created_at" in fields:
            fields["created_at"] = self._dates.read(fields["created_at"]).isoformat()
        return fields

    def _place_numbers(self, fields: dict[str, Any]) -> None:
        found = [(name, number_in(fields.get(name))) for name in self._scales]
        numbers = {name: number for name, number in found if number is not None}
        if len(numbers.keys() | (fields.keys() & self._scales.keys())) == 2:
            fields |= numbers  # with both columns filled, each can only be what it is named
            return
        for name, number in numbers.items():
            del fields[name]
            is_thumb = self._scales[name] == "thumbs"
            if number not in ((1, 0, -1) if is_thumb else (1, 2, 3, 4, 5)):
                others = "thumbs (1, 0 or -1)" if is_thumb else "whole stars from 1 to 5"
                raise RowError(f"{name}: {number:g} does not fit this column, which holds {others}")
            fields["rating" if is_thumb else "score"] = number

    def _agent_of(self, fields: dict[str, Any]) -> str:
        agent_id = fields.get("agent_id", issuing_agent(str(fields.get("interaction_id"))))
        agent_id = self._options.agent_id if agent_id is None else agent_id
        if agent_id is None:
            raise RowError("agentId: the row names no agent. Add it, or pass --agent ID")
        try:
            return check_agent_id(str(agent_id))
        except ValueError as error:
            raise RowError(f"agentId: {error}") from None


def _says_something(cell: Any) -> bool:
    return cell not in (None, []) and not (isinstance(cell, str) and not cell.strip())


def _report_of(fields: dict[str, Any], is_judged: bool) -> Report:
    names = set(REPORT_FIELDS)
    if is_judged:
        names.remove("metadata")  # it goes with the feedback
    if fields.get("source") in ("reviewer", "judge"):
        names.remove("user_id")  # they judged the reply, and it was not said to them
    report = validated(Report, _picked(fields, names))
    report.interaction_id = report.interaction_id or content_id("log", report, fields["agent_id"])
    return report


def _feedback_of(fields: dict[str, Any]) -> Feedback:
    feedback = validated(Feedback, _picked(fields, FEEDBACK_FIELDS))
    if feedback.level is None:
        raise RowError("no target: give an interactionId or conversationId, or the reply")
    return feedback


def _picked(fields: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {to_camel(name): fields[name] for name in sorted(fields.keys() & names)}
