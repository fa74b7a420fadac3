"""The judge's errands. A verdict is stored whole, in one transaction, or not at all."""

from collections.abc import Mapping

from mien.models import Feedback
from mien_feedback.intake import records
from mien_feedback.intake.agents import known_agent
from mien_feedback.intake.derived import derived
from mien_feedback.intake.trust import JUDGES, Reputation
from mien_feedback.judge import verdicts
from mien_feedback.judge.sampling import JUDGE_QUEUES, PURPOSE
from mien_feedback.turns.llm_tasks import LlmTask
from mien_feedback.turns.turns import TURNS
from mien_shared.infra.llm import structured_output
from mien_shared.infra.llm.budgets import EVERY_AGENT
from mien_shared.infra.llm.client import Endpoint, LlmError
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import Transaction

_MOST_TOKENS = 2000
_PUZZLED_BELOW = 0.5


class Judge:
    name = PURPOSE
    most_tries = 6

    def __init__(self, runtime: Runtime, endpoint: Endpoint) -> None:
        self.timeout = endpoint.timeout
        self._runtime = runtime
        self._endpoint = endpoint

    async def budgets(self, transaction: Transaction, errand: LlmTask) -> Mapping[str, int]:
        agent = await known_agent(transaction, errand.agent_id)
        # An agent that has opted out since, or is gone, has no more of its text sent.
        own = agent.judge.daily_budget if agent.judge.sample_rate and not agent.deleted else 0
        return {EVERY_AGENT: self._runtime.settings.judge_daily_budget, errand.agent_id: own}

    async def ask(self, reading: Transaction, errand: LlmTask) -> list[Feedback]:
        turn = await reading.get(TURNS, errand.agent_id, errand.interaction_id)
        assert turn
        case = verdicts.judge_input(turn, await known_agent(reading, errand.agent_id))
        shape = verdicts.verdict_schema(turn)
        verdict = await structured_output.ask(
            self._runtime.llm, self._endpoint, verdicts.TASK, case, shape, _MOST_TOKENS
        )
        return verdicts.feedback_of(verdict, turn, self._endpoint.model)

    async def succeed(
        self, transaction: Transaction, errand: LlmTask, answer: list[Feedback]
    ) -> None:
        agent_id = errand.agent_id
        standing = await transaction.get(JUDGES, agent_id, self._endpoint.model) or Reputation()
        await records.accept(
            transaction, [derived(one, agent_id, standing.trust) for one in answer]
        )
        turn = await transaction.edit(TURNS, agent_id, errand.interaction_id)
        turn.puzzled_judge = (answer[0].confidence or 0) < _PUZZLED_BELOW
        (await transaction.edit(JUDGE_QUEUES, agent_id)).judged += 1

    async def fail(
        self, transaction: Transaction, errand: LlmTask, error: Exception, *, is_final: bool
    ) -> None:
        docket = await transaction.edit(JUDGE_QUEUES, errand.agent_id)
        if not isinstance(error, LlmError):
            docket.over_budget += 1
        else:
            docket.failed += is_final
            docket.last_failure = f"The model {error.unquoted}".encode(errors="replace").decode()

    async def drop(self, transaction: Transaction, errand: LlmTask) -> None:
        if docket := await transaction.get(JUDGE_QUEUES, errand.agent_id):
            docket.failed += 1
            transaction.put(JUDGE_QUEUES, docket)
