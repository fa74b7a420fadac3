"""Running an import, and telling the user how it goes."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rich.console import Console
from rich.progress import track

from mien import Client, MienError
from mien_cli.discovery import DEFAULT_RETRIES, find_server
from mien_cli.importing.files import read_rows
from mien_cli.importing.options import Options
from mien_cli.importing.records import Interpreter, Records
from mien_cli.importing.rows import Row, RowError
from mien_cli.importing.sender import Sender, Totals
from mien_cli.output import CommandError, complain, print_json
from mien_shared.wording import counted

_MOST_REFUSALS_IN_JSON = 1000
_SECONDS_BETWEEN_PROGRESS_LINES = 2.0


class _Refusals:
    def __init__(self) -> None:
        self.count = 0
        self.first: list[dict[str, int | str]] = []

    def add(self, line: int, reason: str) -> None:
        complain(f"line {line}: {reason}")
        self.count += 1
        if len(self.first) < _MOST_REFUSALS_IN_JSON:
            self.first.append({"line": line, "reason": reason})


def run_import(path: Path, options: Options, *, as_json: bool) -> bool:
    """Whether every row was accepted."""
    suffix, refusals = path.suffix.lower(), _Refusals()
    with _open_twice_readable(path) as file:
        try:
            interpreter = Interpreter(read_rows(file, suffix, options), options)
        except CommandError as error:
            raise CommandError(f"{path}: {error}. Nothing was imported.") from None
        if not interpreter.rows:
            raise CommandError(f"{path} holds no rows.")
        for remark in interpreter.remarks:
            complain(remark)
        rows = _with_progress(read_rows(file, suffix, options), interpreter.rows)
        sound = _sound_records(rows, interpreter, refusals)
        totals, url = (_count(sound), None) if options.dry_run else _send(sound, refusals)
    _summarize(interpreter, totals, refusals, url, as_json)
    return not refusals.count


def _sound_records(
    rows: Iterable[Row], interpreter: Interpreter, refusals: _Refusals
) -> Iterator[list[Records]]:
    for row in rows:
        if interpreter.skips(row):
            continue
        try:
            yield interpreter.parts_of(row)
        except RowError as error:
            refusals.add(row.line, str(error))


def _count(sound: Iterable[list[Records]]) -> Totals:
    totals = Totals()
    for records in chain.from_iterable(sound):
        totals.interactions += bool(records.report or records.choice)
        totals.feedback += records.feedback is not None
    return totals


def _send(sound: Iterable[list[Records]], refusals: _Refusals) -> tuple[Totals, str]:
    url, key = find_server()
    with Client(url, key, retries=DEFAULT_RETRIES) as client:
        sender = Sender(client, refusals.add)
        try:
            for parts in sound:
                sender.add(parts)
            sender.flush()
        except MienError as error:
            again = "It is safe to import the file again: no row is stored twice."
            raise CommandError(f"{error}\n{again}") from None
    return sender.totals, url


@contextmanager
def _open_twice_readable(path: Path) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise CommandError(f"Can't read {path}: {error.strerror}") from None
        if not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        yield file


def _with_progress(rows: Iterable[Row], total: int) -> Iterator[Row]:
    if sys.stderr.isatty():
        yield from track(rows, "Importing", total, console=Console(stderr=True), transient=True)
        return
    said_at = -_SECONDS_BETWEEN_PROGRESS_LINES
    for done, row in enumerate(rows):
        if time.monotonic() - said_at >= _SECONDS_BETWEEN_PROGRESS_LINES:
            complain(f"Importing: {done:,} of {total:,} rows")
            said_at = time.monotonic()
        yield row


def _summarize(
    interpreter: Interpreter, totals: Totals, refusals: _Refusals, url: str | None, as_json: bool
) -> None:
    rows, skipped = interpreter.rows, interpreter.skipped
    if as_json:
        print_json(
            {
                "rows": rows,
                "interactions": totals.interactions,
                "feedback": totals.feedback,
                "agentsCreated": totals.agents_created,
                "skipped": skipped,
                "refused": refusals.count,
                "refusals": refusals.first,
            }
        )
        return
    print(
        f"{'Imported' if url else 'Would import'} {rows - skipped - refusals.count:,} of "
        f"{counted(rows, 'row')}{f' into {url}' if url else ''}: "
        f"{counted(totals.interactions, 'interaction')} and "
        f"{counted(totals.feedback, 'feedback record')}."
    )
    if totals.agents_created:
        print(f"Created agents: {', '.join(totals.agents_created)}")
    if skipped:
        print(f"Skipped {skipped:,} by name.")
    if totals.erased:
        print(f"Refused {counted(totals.erased, 'row')} of erased users or agents, for good.")
    if mendable := refusals.count - totals.erased:
        print(f"Refused {mendable:,}. Mend them and import the whole file again.")
    elif url:
        print("`mien status` shows the counts.")
