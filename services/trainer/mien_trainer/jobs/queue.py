"""Stores the jobs that learning has requested. A runner holds a lease on the one that it runs."""

from datetime import datetime, timedelta

from mien.models.base import Model, Time
from mien_shared.events.jobs import JobOrder, JobReport
from mien_shared.events.topics import TRAINING_REPORTED, TRAINING_REQUESTED
from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.store import Collection, Transaction

LEASE = timedelta(seconds=20)


class QueuedJob(Model):
    id: str
    agent_id: str
    order: JobOrder
    report: JobReport
    holder: str | None = None
    held_until: Time
    starts: int = 0
    """How many times a runner has claimed it."""
    micro_batch: int

    @property
    def free_at(self) -> datetime | None:
        """When a runner may claim it, or None once it has ended."""
        return None if self.report.has_ended else self.held_until


QUEUED_JOBS = Collection(
    "trainer_jobs",
    QueuedJob,
    key=("id",),
    holds="records",
    indexes={"free": ("free_at",)},
    agent_field="agent_id",
)


def publish_report(transaction: Transaction, job: QueuedJob, report: JobReport) -> None:
    """Stores and publishes the job's report under its next revision."""
    job.report = report.model_copy(update={"revision": job.report.revision + 1}, deep=True)
    transaction.put(QUEUED_JOBS, job)
    transaction.emit(TRAINING_REPORTED, job.report)


async def handle(transaction: Transaction, inbox: Inbox) -> None:
    """Queues each new job, and cancels any that learning has deleted."""
    for order in inbox.states(TRAINING_REQUESTED):
        job = await transaction.get(QUEUED_JOBS, order.id)
        if job is None:
            job = QueuedJob(
                id=order.id,
                agent_id=order.agent_id,
                order=order,
                report=JobReport(id=order.id, agent_id=order.agent_id),
                held_until=min(order.created_at, transaction.now()),
                micro_batch=order.tuning.batch_size,
            )
            publish_report(transaction, job, job.report)
        else:  # learning may have been restored from a backup, and have missed its reports
            transaction.emit(TRAINING_REPORTED, job.report)
        if order.deleted and not job.report.has_ended:
            job.holder = None  # its runner finds that the lease is gone, and stops
            publish_report(transaction, job, job.report.model_copy(update={"state": "cancelled"}))
