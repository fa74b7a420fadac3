"""Decodes the files that users give to commands. No other module turns their bytes into text."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from mien_cli.output import CommandError


class DecodingError(CommandError):
    """A file is not text in the expected encoding. The message names the first bad line."""


@contextmanager
def decoded(file: BinaryIO, encoding: str = "utf-8", errors: str = "strict") -> Iterator[TextIO]:
    """Streams a seekable file as text from its start, and leaves it open.

    A file that shows its own encoding, as the UTF-16 of Excel and PowerShell does, is read in that
    one. Any other is read in `encoding`. Line endings are not translated.
    """
    file.seek(0)
    detected = json.detect_encoding(file.read(4))  # it looks at byte order marks, not at JSON
    codec = encoding if detected == "utf-8" else detected
    file.seek(0)
    text = io.TextIOWrapper(file, codec, errors, newline="")
    try:
        yield text
    except UnicodeError:
        line = _first_undecodable_line(file, codec)
        raise DecodingError(f"line {line}: not {codec.removesuffix('-sig')} text") from None
    finally:
        if not file.closed:
            text.detach()


def read_text(path: Path, errors: str = "strict") -> str:
    """Returns the whole text of a file or a pipe, or raises a `CommandError` that names it."""
    try:
        with decoded(io.BytesIO(path.read_bytes()), errors=errors) as text:
            return text.read()
    except OSError as error:
        raise CommandError(f"Can't read {path}: {error.strerror}") from None
    except DecodingError as error:
        raise CommandError(f"{path}: {error}. Save it as UTF-8.") from None


def _first_undecodable_line(file: BinaryIO, codec: str) -> int:
    file.seek(0)
    decoder = codecs.getincrementaldecoder(codec)()
    for number, line in enumerate(file, 1):
        try:
            decoder.decode(line)
        except UnicodeError:
            return number
    return 1
