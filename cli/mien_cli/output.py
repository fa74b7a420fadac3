"""Printing for people and for programs. Users' text is never read as markup or as escapes."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table

from mien_shared.infra.files import written_whole

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_UNWRAPPED = 10_000


class CommandError(Exception):
    """The command can't go on. Its message is all that the user is shown."""


def plain(text: str) -> str:
    """With control characters spelt out, so that a file can't drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def complain(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=to_jsonable_python))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """Whole numbers are set to the right. Nothing is cut short, so ids can be copied."""
    rows = list(rows)
    table = Table(box=None, pad_edge=False)
    for at, heading in enumerate(headings):
        is_numeric = any(isinstance(row[at], int) for row in rows)
        table.add_column(heading, justify="right" if is_numeric else "left")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else plain(cell) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=_UNWRAPPED).print(table)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """All of them or none, and each whole."""
    try:
        with ExitStack() as drafts:
            for path, content in contents.items():
                if path.is_dir():
                    raise CommandError(f"Can't write {path}: it is a folder")
                # A pipe or a device, such as /dev/stdout, must not be replaced by a file.
                is_special = path.exists() and not path.is_file()
                opened = path.open("wb") if is_special else written_whole(path.resolve())
                file = drafts.enter_context(opened)
                file.write(content)
                file.flush()
    except OSError as error:
        raise CommandError(f"Can't write {path}: {error.strerror}") from None
