"""Sending records in batches, in the file's order, through the public routes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mien import ApiError, Client
from mien.models import BatchResult
from mien.models.base import MAX_BATCH_ITEMS, MAX_BODY_BYTES
from mien_cli.importing.records import Records

# The SDK escapes text to ASCII, which takes up to three times the bytes of UTF-8.
_BATCH_BYTES = MAX_BODY_BYTES // 5
_LAST_VERSION = 999


@dataclass
class Totals:
    interactions: int = 0
    feedback: int = 0
    agents_created: list[str] = field(default_factory=list)


class Sender:
    def __init__(self, client: Client, refuse: Callable[[int, str], None]) -> None:
        self.totals = Totals()
        self._client = client
        self._refuse = refuse
        self._waiting: list[Records] = []
        self._bytes = 0
        self._agent_errors: dict[str, str | None] = {}

    def add(self, records: Records) -> None:
        if records.agent_id not in self._agent_errors:
            self._agent_errors[records.agent_id] = self._ensure_agent(records.agent_id)
        if error := self._agent_errors[records.agent_id]:
            self._refuse(records.line, error)
            return
        self._waiting.append(records)
        for record in filter(None, (records.report, records.feedback)):
            self._bytes += len(record.model_dump_json(exclude_none=True).encode())
        if len(self._waiting) == MAX_BATCH_ITEMS or self._bytes > _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        rows, self._waiting, self._bytes = self._waiting, [], 0
        judged = [row for row in rows if row.feedback]
        with_report: dict[str, list[Records]] = defaultdict(list)
        for row in rows:
            if row.report:
                with_report[row.agent_id].append(row)
        refused: set[int] = set()
        for agent_id, own in with_report.items():
            reports: list[Any] = [row.report for row in own]
            results = self._client.report_batch(agent_id, reports)
            # A cloned chat has the message ids of its original, where Mien already has the reply.
            for position in _translated_conflicts(own, results):
                results[position] = BatchResult()
            failed = self._settle(own, results)
            self.totals.interactions += len(own) - len(failed)
            refused |= failed
        if judged := [row for row in judged if id(row) not in refused]:
            failed = self._settle(judged, self._send_feedback(judged))
            self.totals.feedback += len(judged) - len(failed)

    def _send_feedback(self, rows: Sequence[Records]) -> list[BatchResult]:
        """Other tools edit a record in place, and Mien never does. So each version gets an id.

        It is the first id that is free or holds this same content. The ids rise, which makes
        the version imported later win where the export gives both the same time.
        """
        feedback: list[Any] = [row.feedback for row in rows]
        results = self._client.feedback_batch(feedback)
        for version in range(2, _LAST_VERSION + 1):
            if not (changed := _translated_conflicts(rows, results)):
                break
            versions = [
                feedback[position].model_copy(
                    update={"id": f"{feedback[position].id}:{version:03}"}
                )
                for position in changed
            ]
            for position, result in zip(
                changed, self._client.feedback_batch(versions), strict=True
            ):
                results[position] = result
        return results

    def _settle(self, rows: Sequence[Records], results: Sequence[BatchResult]) -> set[int]:
        """Report the refusals, and give their rows' identities: several rows may share a line."""
        failed = set()
        for row, result in zip(rows, results, strict=True):
            if result.error:
                self._refuse(row.line, result.error.detail)
                failed.add(id(row))
        return failed

    def _ensure_agent(self, agent_id: str) -> str | None:
        """None once the agent exists, or else why this key can't use it."""
        try:
            self._create_if_missing(agent_id)
        except ApiError as error:
            if error.status == 403:
                return f"agentId: can't use or create {agent_id}. {error.detail}"
            if error.status != 409:
                raise
        return None

    def _create_if_missing(self, agent_id: str) -> None:
        try:
            self._client.get_agent(agent_id)
        except ApiError as error:
            if error.status != 404:
                raise
            self._client.create_agent(agent_id)
            self.totals.agents_created.append(agent_id)


def _translated_conflicts(rows: Sequence[Records], results: Sequence[BatchResult]) -> list[int]:
    return [
        position
        for position, (row, result) in enumerate(zip(rows, results, strict=True))
        if row.is_translated and result.error and result.error.status == 409
    ]
