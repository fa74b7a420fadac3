"""The read-only routes that evaluate and compare policies and rewards.

SciPy's statistics, scikit-learn and Matplotlib take seconds to import, so that waits for first use.
"""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from mien.models import (
    Comparison,
    ComparisonQuery,
    PolicyEvaluation,
    PolicyQuery,
    ReportFormat,
    RewardReport,
    RewardsQuery,
)
from mien_learning.offline.datasets.storage import DatasetStore
from mien_learning.offline.evaluation.reports import Result, as_text, lay_out
from mien_learning.offline.registry.registry import Registry
from mien_shared.infra.auth.callers import Caller, Right
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.web import Authenticated, JsonBody, api_router, takes
from mien_shared.validation import validated

if TYPE_CHECKING:
    from mien_learning.offline.evaluation.evaluator import Evaluator

AsFormat = Annotated[ReportFormat, Query(alias="format")]


def router(runtime: Runtime, dataset_store: DatasetStore, registry: Registry) -> APIRouter:
    routes = api_router("/api/learning/evaluations", "evaluation")

    async def evaluator_for(caller: Caller) -> "Evaluator":
        caller.require(Right.READ)
        await asyncio.to_thread(import_module, f"{__package__}.evaluator")
        from mien_learning.offline.evaluation.evaluator import Evaluator

        return Evaluator(runtime, dataset_store, registry, caller)

    @routes.post("/policy", response_model=PolicyEvaluation, openapi_extra=takes(PolicyQuery))
    async def evaluate_policy(
        caller: Authenticated, body: JsonBody, as_: AsFormat = "json"
    ) -> Response:
        """Estimates a policy's reward, its accuracy, and its gain over the fallback."""
        evaluator = await evaluator_for(caller)
        return await _answer(await evaluator.policy(validated(PolicyQuery, body.value)), as_)

    @routes.post("/comparison", response_model=Comparison, openapi_extra=takes(ComparisonQuery))
    async def compare(caller: Authenticated, body: JsonBody, as_: AsFormat = "json") -> Response:
        """Compares two policies on the same logs, or two agents' rewards."""
        evaluator = await evaluator_for(caller)
        return await _answer(
            await evaluator.comparison(validated(ComparisonQuery, body.value)), as_
        )

    @routes.post("/rewards", response_model=RewardReport, openapi_extra=takes(RewardsQuery))
    async def evaluate_rewards(
        caller: Authenticated, body: JsonBody, as_: AsFormat = "json"
    ) -> Response:
        """Shows the spread of an agent's rewards, and their trend."""
        evaluator = await evaluator_for(caller)
        return await _answer(await evaluator.rewards(validated(RewardsQuery, body.value)), as_)

    return routes


async def _answer(result: Result, format_: ReportFormat) -> Response:
    if format_ == "json":
        return Response(result.model_dump_json(), media_type="application/json")
    if format_ == "text":
        return PlainTextResponse(as_text(lay_out(result)))
    return HTMLResponse(await asyncio.to_thread(_page, result))


def _page(result: Result) -> str:
    from mien_learning.offline.evaluation.html_report import as_html

    return as_html(result)
