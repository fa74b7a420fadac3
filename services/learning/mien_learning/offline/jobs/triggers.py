"""Starting jobs: at a threshold, on the schedule, or on request."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial

from mien.models import Job, Method, NewJob, Submitted, Tuning
from mien_learning.offline.jobs import method_selection, queue
from mien_learning.offline.jobs.collections import TRAINING_STATES, TrainingState
from mien_learning.offline.jobs.example_counts import Census, count_examples, update_counts
from mien_learning.offline.jobs.inputs import newest_reward_model
from mien_learning.online.evidence.agent_stats import AGENT_STATS
from mien_shared.infra.llm.budgets import EVERY_AGENT, spend
from mien_shared.infra.settings import Settings
from mien_shared.infra.store import Transaction, Writer, fetch_due
from mien_shared.problems import Problem

_RESTS_A_COUNT = 20
"""A count reads an agent's history, so it may take only this small a part of the time."""
_SHORTEST_REST = 1.0
_IF_INTERRUPTED = timedelta(minutes=5)
_OVER_BUDGET = "today's jobs are used up: see training.dailyJobs and MIEN_DAILY_JOBS"


class JobTrigger:
    def __init__(self, writer: Writer, settings: Settings) -> None:
        self._writer, self._settings = writer, settings

    async def look_at_one(self) -> bool:
        writer = self._writer
        if not (
            due := await fetch_due(writer.store, TRAINING_STATES, "due", writer.clock(), limit=1)
        ):
            return False

        async def begin(transaction: Transaction) -> TrainingState:
            desk = await transaction.edit(TRAINING_STATES, due[0].agent_id)
            desk.is_stale, desk.look_at = False, transaction.now() + _IF_INTERRUPTED
            return desk

        desk, started = await writer.run(begin), time.monotonic()
        census = await count_examples(writer.store, desk)
        rest = max(_SHORTEST_REST, _RESTS_A_COUNT * (time.monotonic() - started))
        await writer.run(partial(self._decide, desk, census, timedelta(seconds=rest)))
        return True

    async def _decide(
        self, counted: TrainingState, census: Census, rest: timedelta, transaction: Transaction
    ) -> None:
        now, desk = transaction.now(), await transaction.edit(TRAINING_STATES, counted.agent_id)
        ledger = await transaction.get(AGENT_STATS, desk.agent_id)
        desk.rests_until = now + rest
        if not ledger or desk.look_at != counted.look_at:  # it has changed, and is due again
            return
        update_counts(desk, census)
        scheduled_at = method_selection.scheduled_at(desk, ledger.count.total)
        desk.look_at = scheduled_at if scheduled_at > now else None
        desk.idle_because = "it has too little new data"
        if desk.line or not (
            called := method_selection.select_method(desk, is_scheduled=scheduled_at <= now)
        ):
            return
        if await self._is_in_budget(transaction, desk):
            method, trigger = called
            await queue.enqueue(
                transaction, desk, method, self._tuning(desk, NewJob(method=method)), trigger
            )
        else:
            desk.idle_because = _OVER_BUDGET
            desk.look_at = datetime(now.year, now.month, now.day, tzinfo=UTC) + timedelta(days=1)

    async def submit(self, counted: TrainingState, request: NewJob) -> Submitted:
        census = await count_examples(self._writer.store, counted)
        tuning = self._tuning(counted, request)
        has_reward_model = (
            await newest_reward_model(self._writer.store, counted.agent_id) is not None
        )
        methods: list[Method] = (
            list(method_selection.TRAINS_ON) if request.method == "all" else [request.method]
        )

        async def work(transaction: Transaction) -> Submitted:
            desk = await transaction.edit(TRAINING_STATES, counted.agent_id)
            update_counts(desk, census)
            jobs: list[Job] = []
            skipped = {}
            for method in methods:
                lack = method_selection.lack_for(desk, method)
                if method == "rl" and not (
                    has_reward_model or any(one.method == "reward" for one in jobs)
                ):
                    lack = lack or "it needs a reward model. Run `mien train reward` first"
                if lack or not await self._is_in_budget(transaction, desk):
                    skipped[str(method)] = lack or _OVER_BUDGET
                else:
                    jobs.append(await queue.enqueue(transaction, desk, method, tuning, "a request"))
            if not jobs:
                reasons = "; ".join(
                    f"{name} can't start, since {why}" for name, why in skipped.items()
                )
                raise Problem(409, reasons)
            return Submitted(jobs=jobs, skipped=skipped)

        return await self._writer.run(work)

    def _tuning(self, desk: TrainingState, request: NewJob) -> Tuning:
        tuning = Tuning.model_validate(dict(desk.settings), extra="ignore")
        tuning.base_model = request.base_model or tuning.base_model or self._settings.base_model
        if request.epochs or request.max_steps:
            tuning.epochs, tuning.max_steps = request.epochs or tuning.epochs, request.max_steps
        return tuning

    async def _is_in_budget(self, transaction: Transaction, desk: TrainingState) -> bool:
        budgets = {desk.agent_id: desk.settings.daily_jobs, EVERY_AGENT: self._settings.daily_jobs}
        return await spend(transaction, "training", budgets)
