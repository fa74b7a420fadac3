"""Summarizes one of an agent's choices, and explains what leads it."""

from mien.models import ChoiceSummary
from mien_learning.online.choices.choice_stats import ChoiceStats
from mien_shared.wording import counted


def summarize_choice(choice_stats: ChoiceStats) -> ChoiceSummary:
    return ChoiceSummary(
        name=choice_stats.name,
        made=choice_stats.made,
        rated=choice_stats.rated,
        unshown=choice_stats.unshown,
        mean_reward=round(choice_stats.reward_sum / choice_stats.rated, 9)
        if choice_stats.rated
        else None,
        led_by=choice_stats.led_by,
        reason=_reason(choice_stats),
        scorer_version=choice_stats.version,
        learned_from=choice_stats.fitted_rated,
        last_fault=choice_stats.last_fault,
    )


def _reason(choice_stats: ChoiceStats) -> str:
    test = choice_stats.promotion_test
    after = f"after {counted(test.changed_after or 0, 'rated choice')}"
    if choice_stats.last_fault:
        return choice_stats.last_fault
    if choice_stats.led_by == "model":
        return "The policy pins a registered model"
    if choice_stats.led_by == "online" and not choice_stats.has_fallback:
        return "The app sends no fallback"
    if test.scorer_leads:
        held_back = ". It leads only under `autonomy: auto` and `takesOver`"
        return f"The scorer was shown to be better {after}" + held_back * (
            choice_stats.led_by != "online"
        )
    lost = f"The fallback won the lead back {after}. " if test.changed_after else ""
    return f"{lost}The scorer has {test.progress:.0%} of the evidence that it needs to take over"
