"""Tests the limits on learning: bounds, the daily limit, and the fallback on harm."""

import asyncio
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.models import TRAITS, Bounds, Draw
from mien_learning.online.evidence.baselines import EpisodeBaselines
from mien_learning.online.evidence.observations import EpisodeUpdate, Observation
from mien_learning.online.policies import contents
from mien_learning.online.style.learner import Learner
from mien_learning.online.style.raters import Rater
from mien_shared.infra.clock import EPOCH
from mien_shared.maths.policy.bounds import GovernedSettings, as_ranges
from mien_shared.maths.policy.policy import HOLDOUT, Policy
from mien_shared.maths.policy.serving import PolicySampler
from tests.support.audience import brief, decide_many, mean_served, send_tags, teach
from tests.support.waiting import eventually

UNIT, TRAIT = st.floats(0, 1), st.sampled_from(TRAITS)
BOUNDS = st.dictionaries(
    TRAIT, st.tuples(UNIT, UNIT).map(lambda ends: Bounds(min=min(ends), max=max(ends)))
)
AGENTS = st.builds(
    GovernedSettings,
    traits=st.dictionaries(TRAIT, UNIT),
    bounds=BOUNDS,
    platform_bounds=BOUNDS,
    locked_traits=st.lists(TRAIT, max_size=2),
    max_daily_change=st.none() | UNIT,
    autonomy=st.sampled_from(["auto", "auto", "suggest", "off"]),
)
VOTES = st.lists(
    st.tuples(
        st.sampled_from(["user:a", "user:b", "owner:o"]),
        st.fixed_dictionaries(dict.fromkeys(TRAITS, UNIT)),
        st.builds(
            Observation,
            st.floats(-1, 1),
            st.floats(0, 6),
            st.just(True),
            st.dictionaries(TRAIT, st.sampled_from([-3, -1, 1, 3]), max_size=2),
            st.just({}),
        ),
    ),
    max_size=25,
)


def permitted(agent, trait):
    """The docs' order of precedence, applied from the weakest rule to the strongest."""
    ends = [agent.traits[trait]] * 2 if trait in agent.locked_traits else [0, 1]
    for bounds in (agent.bounds.get(trait), agent.platform_bounds.get(trait)):
        ends = [bounds.clip(end) for end in ends] if bounds else ends
    return ends


@settings(max_examples=120)
@given(AGENTS, AGENTS, VOTES)
def test_no_feedback_takes_a_served_value_past_the_rules_in_force_now(learned_under, now, votes):
    learner = Learner(agent_id="a", generation=1)
    raters = {
        name: Rater(agent_id="a", name=name, generation=1)
        for name in ("user:a", "user:b", "owner:o")
    }
    for tick, (name, traits, seen) in enumerate(votes, 1):
        draw = Draw(
            episode_id=f"e{tick}",
            started_at=EPOCH,
            generation=1,
            policy_version=1,
            arm="learned",
            probability=0.1,
            traits=traits,
        )
        learner.apply(
            EpisodeUpdate(draw, {}, 0, {name: seen}, tick, EpisodeBaselines()),
            raters,
            learned_under.traits,
        )
    yesterday = contents.Guess.from_settings(learned_under)
    served = contents.build_contents(
        learned_under, learner, 0, yesterday, as_ranges(yesterday.traits)
    )
    policy = Policy.model_construct(**served._asdict(), past_day=as_ranges(yesterday.traits))
    taste = [(learner.taste_of(raters["user:a"], learned_under.traits), 1.0)]

    random, running = Random(0), []
    for agent in (learned_under, now):
        server = PolicySampler(agent, policy)
        drawn = [server.draw(random, tastes) for tastes in ((), taste) * 5]
        running += [Draw.model_construct(arm=arm.name, **one._asdict()) for arm, one in drawn]
        assert all(server.arm_of(draw) for draw in running[-10:])
        for draw in filter(server.arm_of, running):
            for trait, value in draw.traits.items():
                low, high = permitted(agent, trait)
                assert low <= value <= high
                if (
                    agent.max_daily_change is not None
                    and draw.arm != HOLDOUT
                    and learned_under.autonomy != "suggest"
                ):
                    start = min(high, max(low, yesterday.traits[trait]))
                    assert abs(value - start) <= agent.max_daily_change + 1e-8


@pytest.mark.both_modes
async def test_platform_rules_outrank_the_owner_and_bind_running_episodes_at_once(mien):
    funny = {"traits": {"humor": 0.9}, "locked_traits": ["humor"]}
    assert (await mien.create("desk", archetype="support", **funny)).traits["humor"] == 0.4
    await mien.create(archetype="coach", **funny)
    assert (await mien.api.decide("tutor", conversation_id="c")).traits["humor"] == 0.9
    await mien.api.set_archetype_rules("coach", {"humor": {"max": 0.25}})
    assert (await mien.api.decide("tutor", conversation_id="c")).traits["humor"] == 0.25
    await eventually(
        lambda: mien.api.get_summary("tutor"), lambda now: now.policy.traits["humor"] == 0.25
    )
    assert [one.archetype for one in (await mien.api.list_archetype_rules()).items] == [
        "coach",
        "support",
    ]
    await mien.api.set_archetype_rules("support", {})
    assert (await mien.api.decide("desk")).traits["humor"] == 0.9


async def test_a_trait_moves_no_further_in_a_day_than_its_limit(mien):
    await mien.create(max_daily_change=0.1, owner_id="boss", exploration={"holdout": 0})
    for hours, floor in ((0, 0.4), (20, 0.4), (6, 0.3), (10, 0.3)):
        mien.clock.advance(hours=hours)
        await send_tags(mien, "boss", "too_long")
        assert min(one.traits["verbosity"] for one in await decide_many(mien, 20)) == floor


async def test_harm_falls_back_says_why_and_keeps_learning_until_the_owner_resumes(mien):
    first = await mien.create(exploration={"holdout": 0.3})
    while not (policy := await teach(mien, 20, lambda traits: traits == first.traits)).fallen_back:
        assert policy.feedback_count < 1000
    assert (policy.traits, policy.frozen) == (first.traits, False)
    versions = (await mien.api.list_policies("tutor")).items
    assert "did clearly better" in next(one.reason for one in versions if one.cause == "fallback")
    assert 1 <= sum(one.traits != first.traits for one in await decide_many(mien, 100)) <= 20
    await teach(mien, 60, lambda traits: traits == first.traits)
    assert (await mien.api.get_summary("tutor")).lift.estimate < -0.5
    assert not (await mien.api.resume("tutor")).fallen_back


async def test_a_vanishing_holdout_does_not_break_the_learner(mien):
    await mien.create(exploration={"holdout": 5e-324})
    await teach(mien, 40, brief)
    assert (await mien.api.get_summary("tutor")).lift is None


@pytest.mark.both_modes
async def test_excluding_a_rater_leaves_a_history_without_them(mien):
    first = await mien.create()
    await mien.create("other")
    await teach(mien, 60, brief, user_id="troll")
    await teach(mien, 20, brief, "other", user_id="troll")
    shared = await mien.api.decide("tutor")
    vote = {"interaction_id": shared.interaction_id}
    await mien.api.feedback(**vote, user_id="troll", rating="down", tags=["too_silly"])
    await mien.api.feedback(**vote, user_id="honest", score=4)
    await mien.learned_from(62)
    assert await mean_served(mien, "verbosity", user_id="troll") < 0.45

    await mien.api.exclude_rater("troll", "tutor")
    await mien.api.feedback(agent_id="tutor", conversation_id="c", user_id="troll", score=1)
    policy = await mien.learned_from(63)
    summary = await mien.api.get_summary("tutor")
    assert (summary.feedback.total, summary.feedback.average_score, summary.rated_episodes) == (
        1,
        4,
        1,
    )
    assert (await mien.api.get_reward("tutor", shared.interaction_id)).reward == 0.5
    assert policy.traits == first.traits
    await eventually(
        lambda: mien.api.list_preferences("tutor", "troll"), lambda now: now.taste is None
    )
    await mien.counts("other", total=20)

    await mien.api.exclude_rater("troll")
    await mien.counts("other", total=0)
    assert len((await mien.api.list_exclusions()).items) == 2
    await asyncio.gather(mien.api.readmit_rater("troll"), mien.api.readmit_rater("troll", "tutor"))
    await mien.counts(total=63)
    await mien.drained()
    assert await mean_served(mien, "verbosity", user_id="troll") < 0.45
