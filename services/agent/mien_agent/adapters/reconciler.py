"""Keeping each wanted adapter on its server, since a server that restarts may forget it."""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from mien.models import Route
from mien_agent.adapters.deployments import DEPLOYMENTS, Deployment, request_deployment
from mien_agent.adapters.model_servers import SERVERS, ModelServer
from mien_agent.profiles.collections import POLICIES
from mien_agent.providers.directory import ProviderDirectory
from mien_shared.infra.artifacts import ArtifactError
from mien_shared.infra.llm.client import LlmError
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import Transaction, Writer, fetch, fetch_due
from mien_shared.problems import Problem

log = logging.getLogger(__name__)

_CHECK_EVERY = timedelta(seconds=10)
_KEPT_FOR = timedelta(hours=1)
"""After the last policy that named it, so that a quick rollback waits for no load."""
_CHECKS_AT_ONCE = 16
_FAULTS = (LlmError, ArtifactError, Problem, OSError)


class DeploymentReconciler:
    def __init__(self, writer: Writer, runtime: Runtime, directory: ProviderDirectory) -> None:
        self._writer, self._runtime, self._directory = writer, runtime, directory

    async def check_some(self) -> bool:
        writer = self._writer
        due = await fetch_due(
            writer.store, DEPLOYMENTS, "check", writer.clock(), limit=_CHECKS_AT_ONCE
        )
        await asyncio.gather(*map(self._check, due))
        return len(due) == _CHECKS_AT_ONCE

    async def _check(self, berth: Deployment) -> None:
        now, policy = (
            self._writer.clock(),
            await fetch(self._writer.store, POLICIES, berth.agent_id),
        )
        named = policy.adapters if policy and not policy.deleted else []
        is_wanted = any(
            (pin, route.provider) == (berth.adapter, berth.provider) for pin, route in named
        )
        if not is_wanted and now > berth.wanted_at + _KEPT_FOR:
            with suppress(*_FAULTS):
                await (await self._server(berth)).unload()
            await self._writer.run(partial(_remove, berth))
            return
        changes: dict[str, Any] = {"wanted_at": now} if is_wanted else {}
        try:
            await self._confirm(berth)
            changes |= {"is_loaded": True, "detail": "Its server has it"}
        except _FAULTS as fault:
            detail = f"{berth.provider} {fault}" if isinstance(fault, LlmError) else str(fault)
            if detail != berth.detail:
                log.warning("%s is not being served: %s", berth.model, detail)
            changes |= {"is_loaded": False, "detail": detail}
        await self._update(berth, **changes, check_at=self._writer.clock() + _CHECK_EVERY)

    async def _confirm(self, berth: Deployment) -> None:
        server = await self._server(berth)
        if not await server.lists_it():
            await self._update(berth, is_loaded=False, detail="Loading")
            await server.load()
            # llama.cpp with one model answers to any name, so an answer alone proves nothing.
            if not await server.lists_it():
                raise LlmError("does not list it after loading it. Check its folder")
        elif berth.is_loaded:
            return
        await server.try_it()

    async def _server(self, berth: Deployment) -> ModelServer:
        (upstream,) = await self._directory.upstreams(
            [Route(provider=berth.provider, model=berth.served_as)]
        )
        if (kind := SERVERS.get(upstream.provider.server)) is None:
            raise LlmError(
                f"takes no adapters until its `server` is set: PUT /api/providers/{berth.provider}"
            )
        return kind(
            self._runtime.llm,
            self._runtime.artifacts,
            upstream.endpoint,
            upstream.provider,
            berth.adapter,
        )

    async def _update(self, berth: Deployment, **changes: Any) -> None:
        await self._writer.run(
            lambda work: work.replace(DEPLOYMENTS, berth.model_copy(update=changes))
        )


async def _remove(berth: Deployment, transaction: Transaction) -> None:
    if stored := await transaction.get(
        DEPLOYMENTS, berth.agent_id, berth.provider, berth.served_as
    ):
        transaction.delete(DEPLOYMENTS, stored)
    if policy := await transaction.get(POLICIES, berth.agent_id):  # it may be wanted again by now
        await request_deployment(transaction, policy)
