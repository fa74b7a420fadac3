"""Reads CSV as spreadsheets save it: with any common delimiter, and titles above the header."""

import csv
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TextIO

from mien.models.base import MAX_BODY_BYTES
from mien_cli.output import CommandError

_DELIMITERS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50


class NoHeaderError(CommandError):
    """None of a file's first lines is the header that the caller asked for."""


class Table(NamedTuple):
    header_line: int
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]
    """Yields the line that each row starts on, and its cells. Blank rows are left out."""


def read_table(text: TextIO, is_header: Callable[[list[str]], bool]) -> Table:
    """Finds the first line whose cells satisfy `is_header`, and streams the rows below it.

    A blank file gives a table with no columns and no rows.
    """
    csv.field_size_limit(MAX_BODY_BYTES)
    opening = list(itertools.islice(text, _LINES_SEARCHED_FOR_HEADER))
    if not "".join(opening).strip():
        return Table(1, [], iter(()))
    for number, line in enumerate(opening, 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header(header := [cell.strip() for cell in cells]):
                below, is_spaced = itertools.chain(opening[number:], text), f"{delimiter} " in line
                return Table(number, header, _rows(below, number + 1, header, delimiter, is_spaced))
    raise NoHeaderError(f"It begins {opening[0].strip()[:200]!r}")


def _rows(
    lines: Iterator[str], first_line: int, header: list[str], delimiter: str, is_spaced: bool
) -> Iterator[tuple[int, list[str]]]:
    # Without `strict`, one stray quote would swallow the rows below it into a single cell.
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    line = first_line
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped) and stripped != header:  # joined files repeat their header
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise CommandError(
            f"line {line}: a quote is out of place or not closed ({error})"
        ) from None
