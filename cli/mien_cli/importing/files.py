"""Streaming rows out of a file, whichever of the three formats it is in."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO

from mien_cli.importing.csv_rows import read_csv
from mien_cli.importing.json_rows import read_json, read_json_lines
from mien_cli.importing.options import Options
from mien_cli.importing.rows import Row
from mien_cli.output import CommandError

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")


def read_rows(file: BinaryIO, suffix: str, options: Options) -> Iterator[Row]:
    file.seek(0)
    text = io.TextIOWrapper(file, _codec(options.encoding), newline="")
    try:
        opening = text.read(65536).lstrip()
        text.seek(0)
        if "\0" in opening[:4]:
            raise UnicodeError
        is_json = suffix in _JSON_SUFFIXES or opening.startswith(("[", "{"))
        if suffix in _TABLE_SUFFIXES or not is_json:
            yield from read_csv(text, keep_unknown=options.keep_unknown)
        elif _is_one_value_a_line(opening, suffix):
            yield from read_json_lines(text)
        else:
            yield from read_json(text)
    except UnicodeError:
        raise CommandError(
            f"line {_first_undecodable_line(file, options.encoding)}: not {options.encoding} text. "
            "Save the file as CSV or JSON in UTF-8, or pass --encoding "
            "(Excel writes cp1252 or utf-16)"
        ) from None
    finally:
        if not file.closed:
            text.detach()


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError:
        raise CommandError(f"--encoding: Python knows no encoding named {encoding}") from None
    return "utf-8-sig" if name == "utf-8" else name


def _is_one_value_a_line(opening: str, suffix: str) -> bool:
    """Then a broken line can be refused alone. In other JSON, nothing after it can be trusted."""
    first, *others = [line.strip() for line in opening.split("\n") if line.strip()] or [""]
    if first.startswith("[") or first == "{":
        return False
    return suffix != ".json" or (first.endswith("}") and bool(others) and others[0].startswith("{"))


def _first_undecodable_line(file: BinaryIO, encoding: str) -> int:
    file.seek(0)
    decoder = codecs.getincrementaldecoder(_codec(encoding))()
    for number, line in enumerate(file, 1):
        try:
            decoder.decode(line)
        except UnicodeError:
            return number
    return 1
