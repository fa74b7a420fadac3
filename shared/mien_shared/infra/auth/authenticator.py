"""Turns a bearer credential into a caller who is within their rate limit."""

import asyncio
import math
import time
from collections.abc import Iterable
from dataclasses import replace

from mien_shared.infra.auth.callers import Caller
from mien_shared.infra.auth.grants import AGENT_ACCESS, FORMER_OWNERS
from mien_shared.infra.auth.keys import KEYS, digest_of
from mien_shared.infra.auth.signing import TOKEN_PREFIX, TokenClaims
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import fetch, fetch_page, fetch_pages
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.problems import Problem

_KEY_CACHE_SECONDS = 1.0
"""How long a key is cached without asking the store, and so how late a revocation can be."""

_FIRST_ADMIN = Caller("admin", "admin")


class Authenticator:
    """Checks keys and feedback tokens, and counts each request against its rate limit."""

    def __init__(self, runtime: Runtime, admin_secrets: Iterable[str]) -> None:
        self._runtime = runtime
        self._admin_digests = {digest_of(secret) for secret in admin_secrets}
        self._cache: dict[str, tuple[Caller, float]] = {}
        self._lookups: dict[str, asyncio.Task[Caller]] = {}

    async def admit(self, credential: str) -> Caller:
        """Returns the credential's caller, or raises a `Problem` with the status 401 or 429."""
        caller = await self._identify(credential)
        if caller.kind != "admin":
            await self._count_request(caller)
        if caller.token:
            await self._check_still_granted(caller.token)
        elif caller.owner_id:
            pages = fetch_pages(self._runtime.store, FORMER_OWNERS, BY_KEY, (caller.owner_id,))
            former = [row.agent_id async for page in pages for row in page]
            return replace(caller, former_agent_ids=frozenset(former))
        return caller

    async def _check_still_granted(self, token: TokenClaims) -> None:
        store = self._runtime.store
        access = await fetch(store, AGENT_ACCESS, token.agent_id)
        if token.epoch != (access.epoch if access else 0):
            raise _token_ended("its agent was transferred or deleted")
        if token.key_id:
            keys, _ = await fetch_page(store, KEYS, "id", (token.key_id,), limit=1)
            if not keys or keys[0].revoked_at:
                raise _token_ended("the key that asked for it was revoked")

    async def _identify(self, credential: str) -> Caller:
        digest = digest_of(credential)
        if digest in self._admin_digests:
            return _FIRST_ADMIN
        if credential.startswith(TOKEN_PREFIX):
            return Caller.of_token(
                self._runtime.signer.read_token(credential, self._runtime.clock())
            )
        if (cached := self._cache.get(digest)) and time.monotonic() < cached[1]:
            return cached[0]
        # Requests share one lookup, or each would ask the store when the cached key expires.
        if (lookup := self._lookups.get(digest)) is None:
            lookup = self._lookups[digest] = asyncio.create_task(self._look_up(digest))
        return await asyncio.shield(lookup)

    async def _look_up(self, digest: str) -> Caller:
        asked_at = time.monotonic()
        try:
            key = await fetch(self._runtime.store, KEYS, digest)
        finally:
            del self._lookups[digest]
        if key is None:
            raise Problem(401, "Authorization: unknown key. `mien keys create` makes one")
        if key.revoked_at:
            raise Problem(
                401,
                "Authorization: this key was revoked, or its agents were transferred or deleted. "
                "Ask an admin for another",
            )
        caller = Caller.of_key(key)
        self._cache[digest] = (caller, asked_at + _KEY_CACHE_SECONDS)
        return caller

    async def _count_request(self, caller: Caller) -> None:
        settings = self._runtime.settings
        limit = settings.token_rate_limit if caller.token else settings.key_rate_limit
        if wait := math.ceil(await self._runtime.backend.limits.take(caller.id, limit, 60)):
            detail = f"Over the limit of {limit:,} requests a minute. Try again in {wait} s"
            raise Problem(429, detail, retry_after=wait)


def _token_ended(cause: str) -> Problem:
    return Problem(401, f"Authorization: this feedback token has ended, since {cause}")
