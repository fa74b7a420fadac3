"""From the rows that other tools wrote to rows of Mien's own."""

from mien_cli.importing.dates import DateColumn
from mien_cli.importing.exports.langfuse import Langfuse
from mien_cli.importing.exports.open_webui import from_open_webui, remark_on_open_webui
from mien_cli.importing.exports.shapes import Tool
from mien_cli.importing.options import Options
from mien_cli.importing.rows import Row


class Translator:
    def __init__(self, options: Options, dates: DateColumn) -> None:
        self._agent_id = options.agent_id
        self._langfuse = Langfuse(options, dates)
        self._tools: set[Tool | None] = set()

    def note(self, row: Row) -> None:
        self._tools.add(row.tool)
        if row.tool == "Langfuse":
            self._langfuse.note(row.original)

    def check_flags(self) -> None:
        self._langfuse.check_flags()

    def remarks(self) -> list[str]:
        remarks = {
            "Open WebUI": remark_on_open_webui(self._agent_id),
            "Langfuse": self._langfuse.remark(),
        }
        return [remark for tool, remark in remarks.items() if tool in self._tools]

    def skips(self, row: Row) -> bool:
        return row.tool == "Langfuse" and self._langfuse.skips(row.original)

    def translated(self, row: Row) -> Row:
        if row.tool == "Langfuse":
            return Row.of(row.line, self._langfuse.translated(row.original))
        return Row.of(row.line, from_open_webui(row.original, self._agent_id))
