"""Iterates over every page of a list."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mien.models import Page

T = TypeVar("T")


def every_item(list_method: Callable[..., Page[T]], *args: Any) -> Iterator[T]:
    """Yield each item from one of `Client`'s list methods, fetching pages as they are needed.

    For example, `every_item(client.list_feedback, "tutor")`.
    """
    cursor = None
    while True:
        page = list_method(*args, limit=1000, cursor=cursor)
        yield from page.items
        if not (cursor := page.next_cursor):
            return
