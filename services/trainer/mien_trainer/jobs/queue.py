"""The jobs that have been ordered, each under a lease while a runner has it."""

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
    micro_batch: int

    @property
    def free_at(self) -> datetime | None:
        return None if self.report.has_ended else self.held_until


QUEUED_JOBS = Collection(
    "trainer_jobs",
    QueuedJob,
    key=("id",),
    holds="records",
    indexes={"free": ("free_at",)},
    agent_field="agent_id",
)


def announce(transaction: Transaction, ticket: QueuedJob, report: JobReport) -> None:
    ticket.report = report.model_copy(update={"revision": ticket.report.revision + 1}, deep=True)
    transaction.put(QUEUED_JOBS, ticket)
    transaction.emit(TRAINING_REPORTED, ticket.report)


async def handle(transaction: Transaction, inbox: Inbox) -> None:
    for order in inbox.states(TRAINING_REQUESTED):
        ticket = await transaction.get(QUEUED_JOBS, order.id)
        if ticket is None:
            ticket = QueuedJob(
                id=order.id,
                agent_id=order.agent_id,
                order=order,
                report=JobReport(id=order.id, agent_id=order.agent_id),
                held_until=min(order.created_at, transaction.now()),
                micro_batch=order.tuning.batch_size,
            )
            announce(transaction, ticket, ticket.report)
        else:  # learning may have been restored from a backup, and have missed its reports
            transaction.emit(TRAINING_REPORTED, ticket.report)
        if order.deleted and not ticket.report.has_ended:
            ticket.holder = None  # its runner finds that the lease is gone, and stops
            announce(transaction, ticket, ticket.report.model_copy(update={"state": "cancelled"}))
