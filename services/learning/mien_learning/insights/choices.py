"""How one of an agent's choices is going."""

from mien.models import ChoiceSummary
from mien_learning.online.choices.choice_stats import ChoiceStats
from mien_shared.wording import counted


def summarize_choice(standing: ChoiceStats) -> ChoiceSummary:
    return ChoiceSummary(
        name=standing.name,
        made=standing.made,
        rated=standing.rated,
        unshown=standing.unshown,
        mean_reward=round(standing.reward_sum / standing.rated, 9) if standing.rated else None,
        led_by=standing.led_by,
        reason=_reason(standing),
        scorer_version=standing.version,
        learned_from=standing.fitted_rated,
        last_fault=standing.last_fault,
    )


def _reason(standing: ChoiceStats) -> str:
    contest = standing.contest
    after = f"after {counted(contest.changed_after or 0, 'rated choice')}"
    if standing.last_fault:
        return standing.last_fault
    if standing.led_by == "model":
        return "The policy pins a registered model"
    if standing.led_by == "online" and not standing.has_fallback:
        return "The app sends no fallback"
    if contest.scorer_leads:
        held_back = ". It leads only under `autonomy: auto` and `takesOver`"
        return f"The scorer was shown to be better {after}" + held_back * (
            standing.led_by != "online"
        )
    lost = f"The fallback won the lead back {after}. " if contest.changed_after else ""
    return f"{lost}The scorer has {contest.progress:.0%} of the evidence that it needs to take over"
