"""Joining and leaving an agent's line of jobs."""

from typing import Literal

from mien.ids import new_id
from mien.models import Method, Tuning
from mien_learning.offline.jobs.collections import JOBS, TRAINING_STATES, StoredJob, TrainingState
from mien_learning.offline.jobs.method_selection import USES_UP
from mien_learning.online.activity.alerts import raise_alert
from mien_learning.online.activity.time_series import TIME_SERIES
from mien_shared.events.topics import TRAINING_REQUESTED
from mien_shared.infra.store import Transaction


async def enqueue(
    transaction: Transaction, desk: TrainingState, method: Method, tuning: Tuning, trigger: str
) -> StoredJob:
    """Its data is used up at once, so that a job that fails is not started again and again."""
    now = transaction.now()
    job = StoredJob(
        id=new_id("job"),
        agent_id=desk.agent_id,
        generation=desk.generation,
        method=method,
        trigger=trigger,
        tuning=tuning,
        created_at=now,
        due_at=None if desk.line else now,
    )
    await transaction.replace(JOBS, job)
    desk.line.append(job.id)
    for stock in map(desk.stock, USES_UP.get(method, ())):
        stock.new, stock.total_when_used, stock.used_at = 0, stock.total, now
    desk.schedule_from = now
    return job


async def dequeue(
    transaction: Transaction,
    job: StoredJob,
    state: Literal["finished", "failed", "cancelled"],
    reason: str | None = None,
) -> None:
    now, desk = transaction.now(), await transaction.edit(TRAINING_STATES, job.agent_id)
    job.state, job.reason, job.ended_at, job.due_at = state, reason, now, None
    transaction.put(JOBS, job)
    if state == "failed":
        summary = f"The {job.method} job {job.id} failed: {reason}"
        raise_alert(
            transaction, await transaction.edit(TIME_SERIES, job.agent_id), "job_failed", summary
        )
    if state == "cancelled" and job.order:
        withdrawn = {"revision": job.order.revision + 1, "deleted": True}
        transaction.emit(TRAINING_REQUESTED, job.order.model_copy(update=withdrawn))
    desk.failed_job = job.id if state == "failed" else None
    desk.line, desk.look_at = [id_ for id_ in desk.line if id_ != job.id], now
    following = await transaction.get(JOBS, job.agent_id, desk.line[0]) if desk.line else None
    if following and following.state == "waiting":
        following.due_at = now
        transaction.put(JOBS, following)
