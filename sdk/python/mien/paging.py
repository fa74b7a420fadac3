"""Walking a whole list."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mien.models import Page

T = TypeVar("T")


def every_item(list_method: Callable[..., Page[T]], *args: Any) -> Iterator[T]:
    """Follow a `Client`'s cursors to the end: `every_item(client.list_feedback, "tutor")`."""
    cursor = None
    while True:
        page = list_method(*args, limit=1000, cursor=cursor)
        yield from page.items
        if not (cursor := page.next_cursor):
            return
