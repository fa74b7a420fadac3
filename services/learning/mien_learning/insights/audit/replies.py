"""Checks an agent's latest replies: what was reported of them, and how they were judged."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import fmean

from mien.models import Finding
from mien_learning.insights.audit.findings import GRACE, finding
from mien_learning.online.evidence.ingest import tallies_for
from mien_learning.online.evidence.rewards import Tallies, blend
from mien_learning.online.evidence.targets import REPLIES, Reply
from mien_shared.infra.store import Store, fetch_page

_SAMPLE = 300
_NOTICEABLE_SHARE = 0.05
_FEWEST_RATED = 20
_CLEAR_LEAN = 0.2
_LEAST_FEEDBACK_COVERAGE = 0.005
_FEWEST_EXPECTED_VERDICTS = 15

Sample = Sequence[tuple[Reply, Tallies]]


async def sample_of(store: Store, agent_id: str, now: datetime) -> Sample:
    rows, _ = await fetch_page(
        store, REPLIES, "time", (agent_id,), limit=_SAMPLE, until=now - GRACE, descending=True
    )
    return list(zip(rows, await tallies_for(store, rows), strict=True))


def check_reports(sample: Sample, *, needs_text: bool) -> Iterator[Finding]:
    """Finds replies with no text or items.

    An app may keep all its transcripts to itself, unless the agent is to be trained on them.
    """
    replies = [reply for reply, _ in sample if not reply.is_silence]
    expects_text = needs_text or any(reply.content == "text" for reply in replies)
    textless = [
        one.id
        for one in replies
        if one.content == "empty" or (expects_text and not (one.content or one.choice_ids))
    ]
    itemless = [one.id for one in replies if one.item_ids == []]
    least, among = max(1, _NOTICEABLE_SHARE * len(replies)), f"of its last {len(replies)}"
    if len(textless) >= least:
        yield finding("no_reply", f"No reply in {len(textless)} {among} interactions", textless)
    if len(itemless) >= least:
        yield finding("no_items", f"No items shown in {len(itemless)} {among} replies", itemless)


def check_rewards(sample: Sample) -> Iterator[Finding]:
    """Finds rewards that oppose people's ratings on average.

    A rating sets its own reply's sign, so the cause is other signals on unrated replies.
    """
    ratings = [
        (reply.count.positive - reply.count.negative) / thumbs
        for reply, _ in sample
        if (thumbs := reply.count.positive + reply.count.negative)
    ]
    rewards = {reply.id: blend(tallies) for reply, tallies in sample if not reply.is_spoiled}
    if len(ratings) < _FEWEST_RATED or not any(weight for _, weight in rewards.values()):
        return
    rated, rewarded = fmean(ratings), fmean(*zip(*rewards.values(), strict=True))
    if abs(rated) >= _CLEAR_LEAN and rated * rewarded < 0:
        contrary = [id_ for id_, (reward, _) in rewards.items() if reward * rated < 0]
        summary = f"People's ratings average {rated:+.2f}, and the rewards {rewarded:+.2f}"
        yield finding("rewards_oppose_ratings", summary, contrary, is_serious=True)


def check_feedback_coverage(sample: Sample) -> Iterator[Finding]:
    unheard = [reply.id for reply, tallies in sample if not (tallies or reply.is_judged)]
    heard = len(sample) - len(unheard)
    if len(sample) == _SAMPLE and heard < _LEAST_FEEDBACK_COVERAGE * _SAMPLE:
        summary = f"Feedback of any kind reached {heard} of its last {_SAMPLE} replies"
        yield finding("low_feedback_coverage", summary, unheard)


def check_judge(sample: Sample, sample_rate: float) -> Iterator[Finding]:
    def verdicts(reply: Reply, *levels: str) -> int:
        tallies = (by_source for level, by_source in reply.tallies.items() if level in levels)
        return sum(each["judge"].votes for each in tallies if "judge" in each)

    replies = [reply for reply, _ in sample]
    judged = [one for one in replies if verdicts(one, "reply")]
    if partial := [one.id for one in judged if verdicts(one, "step", "item") < one.parts]:
        summary = f"{len(partial)} of {len(judged)} judged replies lack a step's or item's score"
        yield finding("judge_parts_missing", summary, partial)
    judgeable = [one for one in replies if one.content == "text" and not one.is_spoiled]
    expected = sample_rate * len(judgeable)
    if expected >= _FEWEST_EXPECTED_VERDICTS and len(judged) < expected / 4:
        summary = (
            f"The judge scored {len(judged)} of its last {len(judgeable)} replies, "
            f"where its rate would give {expected:.0f}"
        )
        missed = [one.id for one in judgeable if not verdicts(one, "reply")]
        yield finding("low_judge_coverage", summary, missed)
