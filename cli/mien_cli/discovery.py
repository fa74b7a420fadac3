"""Lets commands find a `mien up` on this machine, through a file that it keeps while it runs."""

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
from mien_shared.infra.files import atomic_write

DEFAULT_RETRIES = 4


@dataclass(frozen=True)
class ServerInfo:
    """Says how to reach a server that is running on this machine."""

    url: str
    key: str
    """This admin key expires with its process. The permanent one is never written here."""
    is_demo: bool

    def is_listening(self) -> bool:
        address = urlsplit(self.url)
        with suppress(OSError), socket.create_connection((address.hostname, address.port or 0), 1):
            return True
        return False


def write_private(path: Path, text: str) -> None:
    """Writes a file atomically, and so that no other user can ever read it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(path, 0o600) as file:
        file.write(text.encode())


def _registry_folder() -> Path:
    return user_state_path("mien") / "running"


@contextmanager
def registered(server: ServerInfo) -> Iterator[None]:
    """Makes the server discoverable by this user's commands while the block runs."""
    path = _registry_folder() / f"{urlsplit(server.url).port}.json"
    with suppress(OSError):  # a container may have no writable home, and needs no discovery
        write_private(path, json.dumps(asdict(server)))
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def _running_servers() -> list[ServerInfo]:
    """Lists live servers, newest first. Demos come last, since their data is thrown away."""
    servers = []
    for path in _registry_folder().glob("*.json"):
        with suppress(OSError, ValueError, TypeError):
            server = ServerInfo(**json.loads(path.read_text()))
            servers.append((server.is_demo, -path.stat().st_mtime, server))
    return [
        server for *_, server in sorted(servers, key=lambda each: each[:2]) if server.is_listening()
    ]


def connect(*, retries: int = DEFAULT_RETRIES) -> Client:
    return Client(*find_server(), retries=retries)


def find_server() -> tuple[str, str]:
    """Returns a URL and a key, from MIEN_URL and MIEN_KEY or else from a local `mien up`."""
    url = os.environ.get("MIEN_URL", "").rstrip("/")
    wanted = url.replace("//localhost:", "//127.0.0.1:")
    server = next((each for each in _running_servers() if wanted in ("", each.url)), None)
    key = os.environ.get("MIEN_KEY") or (server.key if server else os.environ.get("MIEN_ADMIN_KEY"))
    if not key:
        raise CommandError(
            f"Set MIEN_KEY to a key for {url}."
            if url
            else "No Mien is running here. Start one with `mien up`, or set MIEN_URL and MIEN_KEY."
        )
    return url or (server.url if server else DEFAULT_URL), key
