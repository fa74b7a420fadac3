"""Scripted users, through the API."""

import asyncio

from tests.support.waiting import eventually


def brief(traits):
    return traits["verbosity"] < 0.45


async def teach(mien, votes, likes, agent_id="tutor", user_id=None):
    """Rounds of new users, or of one, who approve of whatever `likes` is true of."""
    seen = (await mien.api.get_agent(agent_id)).behavior_policy.feedback_count
    for _ in range(votes // 20):
        decisions = await decide_many(mien, 20, agent_id, user_id=user_id)
        await mien.api.feedback_batch(
            {
                "interactionId": one.interaction_id,
                "rating": likes(one.traits),
                "userId": user_id or f"voter{seen + at}",
            }
            for at, one in enumerate(decisions)
        )
        seen += 20
        policy = await mien.learned_from(seen, agent_id)
    return policy


async def decide_many(mien, count, agent_id="tutor", **asked):
    return await asyncio.gather(*(mien.api.decide(agent_id, **asked) for _ in range(count)))


async def mean_served(mien, trait, agent_id="tutor", **asked):
    decisions = await decide_many(mien, 40, agent_id, **asked)
    return sum(one.traits[trait] for one in decisions) / len(decisions)


async def send_tags(mien, user_id, tag, times=3, agent_id="tutor", conversation_id=None):
    """Tags on several replies in turn, each served before the next. Gives the records' ids."""
    ids = []
    for _ in range(times):
        seen = (await mien.api.get_agent(agent_id)).behavior_policy.feedback_count
        decision = await mien.api.decide(agent_id, user_id=user_id, conversation_id=conversation_id)
        ids.append(
            await mien.api.feedback(
                interaction_id=decision.interaction_id, user_id=user_id, tags=[tag]
            )
        )
        await mien.learned_from(seen + 1, agent_id)
    return ids


async def memory_of(mien, user_id, holds, agent_id="tutor"):
    return await eventually(lambda: mien.api.list_preferences(agent_id, user_id), holds)
