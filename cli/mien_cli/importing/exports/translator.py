"""From the rows that other tools wrote to rows of Mien's own."""

from mien_cli.importing.dates import DateColumn
from mien_cli.importing.exports.dataset_shapes import Shape, ends_with_a_reply
from mien_cli.importing.exports.langfuse import Langfuse
from mien_cli.importing.exports.open_webui import from_open_webui, remark_on_open_webui
from mien_cli.importing.exports.shapes import Tool
from mien_cli.importing.options import Options
from mien_cli.importing.rows import Row

_READINGS = {
    Shape.COMPLETION: "each completion is a reply, rated up",
    Shape.CHAT: "each chat's last message is a reply, rated up",
    Shape.UNPAIRED: "each completion is a reply, rated by its label",
    Shape.PAIR: "each row is two replies, chosen rated up and rejected down",
    Shape.CHOICE: "each row is a choice, with feedback for its rewards",
}
_UNRATED_CHATS = (
    "Rows that have other fields beside messages are read as transcripts, with no reply or rating. "
    "For TRL's language-modeling format, leave messages alone in the row."
)
_REPLY_OR_VERDICT = {"reply", "rating", "score", "tags", "comment", "correction", "signal"}


class Translator:
    def __init__(self, options: Options, dates: DateColumn) -> None:
        self._agent_id = options.agent_id
        self._langfuse = Langfuse(options, dates)
        self._tools: set[Tool | None] = set()
        self._shapes: set[Shape | None] = set()
        self._has_unrated_chats = False

    def note(self, row: Row) -> None:
        self._tools.add(row.tool)
        self._shapes.add(row.shape)
        if ends_with_a_reply(row.fields.get("messages")):
            self._has_unrated_chats |= not row.fields.keys() & _REPLY_OR_VERDICT
        if row.tool == "Langfuse":
            self._langfuse.note(row.original)

    def check_flags(self) -> None:
        self._langfuse.check_flags()

    def remarks(self) -> list[str]:
        remarks = {
            "Open WebUI": remark_on_open_webui(self._agent_id),
            "Langfuse": self._langfuse.remark(),
        }
        return [
            *(remark for tool, remark in remarks.items() if tool in self._tools),
            *(f"Read as {one}: {how}." for one, how in _READINGS.items() if one in self._shapes),
            *[_UNRATED_CHATS] * self._has_unrated_chats,
        ]

    def skips(self, row: Row) -> bool:
        return row.tool == "Langfuse" and self._langfuse.skips(row.original)

    def translated(self, row: Row) -> Row:
        if row.tool == "Langfuse":
            return Row.of(row.line, self._langfuse.translated(row.original))
        return Row.of(row.line, from_open_webui(row.original, self._agent_id))
