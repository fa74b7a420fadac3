"""Noting what a batch of events means for training. The work that follows is done by tasks."""

from collections.abc import Sequence

from mien_learning.offline.jobs import queue
from mien_learning.offline.jobs.collections import JOBS, TRAINING_STATES, TrainingState
from mien_learning.online.evidence.change_set import ChangeSet
from mien_shared.events.jobs import JobReport
from mien_shared.events.states import AgentState
from mien_shared.infra.store import Transaction


async def note_changes(transaction: Transaction, news: Sequence[ChangeSet]) -> None:
    of_note = [each for each in news if each.agent or _has_data(each)]
    await transaction.load(TRAINING_STATES, [(each.ledger.agent_id,) for each in of_note])
    for each in of_note:
        if each.agent:
            await _note_agent(transaction, each.agent)
        desk = await transaction.get(TRAINING_STATES, each.ledger.agent_id)
        if desk and desk.settings.base_model and _has_data(each) and not desk.is_stale:
            desk.is_stale = True
            transaction.put(TRAINING_STATES, desk)


def _has_data(news: ChangeSet) -> bool:
    return bool(news.entries) or any(report.reply for report in news.reports)


async def _note_agent(transaction: Transaction, agent: AgentState) -> None:
    desk = await transaction.edit(TRAINING_STATES, agent.id)
    if agent.deleted or agent.generation != desk.generation:
        for id_ in desk.line:
            if job := await transaction.get(JOBS, agent.id, id_):
                await queue.dequeue(transaction, job, "cancelled", "Its agent was deleted")
        transaction.put(
            TRAINING_STATES, desk := TrainingState(agent_id=agent.id, generation=agent.generation)
        )
    if desk.failed_job and agent.training != desk.settings:  # the cause may have been mended
        desk.stocks, desk.failed_job = {}, None
    desk.settings, desk.look_at = agent.training, transaction.now()
    if agent.training.base_model:
        desk.schedule_from = desk.schedule_from or transaction.now()


async def note_reports(transaction: Transaction, reports: Sequence[JobReport]) -> None:
    for report in reports:
        job = await transaction.get(JOBS, report.agent_id, report.id)
        if (
            not (job and job.order)
            or job.has_ended
            or (job.report and job.report.revision >= report.revision)
        ):
            continue
        job.report, job.progress, job.remarks = report, report.progress, report.remarks
        transaction.put(JOBS, job)
        if report.state == "finished":
            job.state, job.due_at = "running", transaction.now()  # until its gates have spoken
        elif report.state == "failed" or report.state == "cancelled":
            await queue.dequeue(transaction, job, report.state, report.reason)
        else:
            job.state = report.state
