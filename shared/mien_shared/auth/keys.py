"""Keys as they are stored: by the hash of their secret."""

import hashlib
import secrets

from mien.models import Key
from mien_shared.store import Collection


class StoredKey(Key):
    digest: str


KEYS = Collection(
    "keys",
    StoredKey,
    key=("digest",),
    holds="records",
    indexes={"id": ("id",), "creator": ("created_by", "id")},
)


def new_secret() -> str:
    return f"mien_{secrets.token_hex(24)}"


def digest_of(secret: str) -> str:
    """A fast hash is enough: 192 random bits can't be guessed as a password can."""
    return hashlib.sha256(secret.encode()).hexdigest()
