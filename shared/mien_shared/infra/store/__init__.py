"""Stores rows durably, together with the events that they cause, on SQLite or MongoDB."""

from mien_shared.infra.store.collection import Collection
from mien_shared.infra.store.group_commit import GroupCommit
from mien_shared.infra.store.protocol import Store
from mien_shared.infra.store.reads import (
    fetch,
    fetch_due,
    fetch_many,
    fetch_page,
    fetch_pages,
    fetch_when,
)
from mien_shared.infra.store.transaction import Transaction, Writer

__all__ = [
    "Collection",
    "GroupCommit",
    "Store",
    "Transaction",
    "Writer",
    "fetch",
    "fetch_due",
    "fetch_many",
    "fetch_page",
    "fetch_pages",
    "fetch_when",
]
