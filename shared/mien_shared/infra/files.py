"""Writes files atomically, so that each appears whole or not at all."""

import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

_DRAFT = re.compile(r"\.[0-9a-f]{16}\.draft")
_ABANDONED_AFTER_SECONDS = 3600


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yields a file to write, which takes the name `path` only once it is complete and durable.

    On Linux it has no name until then, so even SIGKILL leaves nothing. Elsewhere a draft that was
    left behind is removed by a later write to the same folder.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(path.parent)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    unnamed = _open_unnamed(path.parent, mode)
    try:
        with open(unnamed or draft, "wb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                # Only with a descriptor does Python ask the kernel to follow the link.
                os.link(f"/proc/self/fd/{unnamed}", draft, src_dir_fd=unnamed)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _open_unnamed(folder: Path, mode: int) -> int | None:
    with suppress(AttributeError, OSError):  # another system, or a filesystem that can't
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(".*.draft"):
        with suppress(OSError):
            is_old = time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            if is_old and _DRAFT.fullmatch(draft.name):
                draft.unlink()
