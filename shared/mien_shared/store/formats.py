"""The version of the stored format. `mien_cli.migrations` brings older stores up to it."""

from mien.models.base import Model
from mien_shared.settings import SettingsError
from mien_shared.store.collection import Collection
from mien_shared.store.protocol import Store
from mien_shared.store.reads import fetch

FORMAT = 2


class Stamp(Model):
    name: str = "store"
    format: int = FORMAT
    is_being_restored: bool = False


STAMPS = Collection("format", Stamp, key=("name",), holds="plumbing")


def check_is_known(format_: int, subject: str) -> None:
    if format_ > FORMAT:
        raise SettingsError(
            f"{subject} is in format {format_}, and this Mien reads up to {FORMAT}. "
            "Use the newer Mien that wrote it. Nothing was changed"
        )


async def stamp_of(store: Store) -> Stamp:
    """A store with no stamp is new."""
    await store.prepare([STAMPS])
    stamp = await fetch(store, STAMPS, "store") or Stamp()
    check_is_known(stamp.format, "The store")
    return stamp
