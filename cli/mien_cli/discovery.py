"""How commands find a `mien up` on this machine: each leaves a note while it runs."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_state_path

from mien import Client
from mien.client import DEFAULT_URL
from mien_cli.output import CommandError
from mien_shared.infra.files import written_whole

DEFAULT_RETRIES = 4


@dataclass(frozen=True)
class ServerInfo:
    url: str
    key: str
    """An admin key that dies with its process, so the lasting one is never written here."""
    is_demo: bool

    def is_listening(self) -> bool:
        address = urlsplit(self.url)
        with suppress(OSError), socket.create_connection((address.hostname, address.port or 0), 1):
            return True
        return False


def write_private(path: Path, text: str) -> None:
    """Readable by this user alone from its first moment, and never seen half written."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(path, 0o600) as file:
        file.write(text.encode())


def _notes_folder() -> Path:
    return user_state_path("mien") / "running"


@contextmanager
def leave_note(note: ServerInfo) -> Iterator[None]:
    path = _notes_folder() / f"{urlsplit(note.url).port}.json"
    with suppress(OSError):  # a container may have no home to write in, and no use for a note
        write_private(path, json.dumps(asdict(note)))
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def _running() -> list[ServerInfo]:
    """Newest first, but a demo last, since what is imported into one is thrown away."""
    notes = []
    for path in _notes_folder().glob("*.json"):
        with suppress(OSError, ValueError, TypeError):
            note = ServerInfo(**json.loads(path.read_text()))
            notes.append((note.is_demo, -path.stat().st_mtime, note))
    return [note for *_, note in sorted(notes, key=lambda each: each[:2]) if note.is_listening()]


def connect(*, retries: int = DEFAULT_RETRIES) -> Client:
    return Client(*find_server(), retries=retries)


def find_server() -> tuple[str, str]:
    """Returns a URL and a key, from MIEN_URL and MIEN_KEY or else from a local `mien up`."""
    url = os.environ.get("MIEN_URL", "").rstrip("/")
    wanted = url.replace("//localhost:", "//127.0.0.1:")
    note = next((each for each in _running() if wanted in ("", each.url)), None)
    key = os.environ.get("MIEN_KEY") or (note.key if note else os.environ.get("MIEN_ADMIN_KEY"))
    if not key:
        raise CommandError(
            f"Set MIEN_KEY to a key for {url}."
            if url
            else "No Mien is running here. Start one with `mien up`, or set MIEN_URL and MIEN_KEY."
        )
    return url or (note.url if note else DEFAULT_URL), key
