"""Adds jobs to an agent's queue, and removes them when they end."""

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
    transaction: Transaction, training: TrainingState, method: Method, tuning: Tuning, trigger: str
) -> StoredJob:
    """Queues a job.

    Its data is marked as used at once, so that a job that fails is not started again and again.
    """
    now = transaction.now()
    job = StoredJob(
        id=new_id("job"),
        agent_id=training.agent_id,
        generation=training.generation,
        method=method,
        trigger=trigger,
        tuning=tuning,
        created_at=now,
        due_at=None if training.job_queue else now,
    )
    await transaction.replace(JOBS, job)
    training.job_queue.append(job.id)
    for count in map(training.count_of, USES_UP.get(method, ())):
        count.new, count.total_when_used, count.used_at = 0, count.total, now
    training.schedule_from = now
    return job


async def dequeue(
    transaction: Transaction,
    job: StoredJob,
    state: Literal["finished", "failed", "cancelled"],
    reason: str | None = None,
) -> None:
    """Ends a job in this state, and makes the next one in the queue due."""
    now, training = transaction.now(), await transaction.edit(TRAINING_STATES, job.agent_id)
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
    training.failed_job = job.id if state == "failed" else None
    training.job_queue, training.check_at = (
        [id_ for id_ in training.job_queue if id_ != job.id],
        now,
    )
    following = (
        await transaction.get(JOBS, job.agent_id, training.job_queue[0])
        if training.job_queue
        else None
    )
    if following and following.state == "waiting":
        following.due_at = now
        transaction.put(JOBS, following)
