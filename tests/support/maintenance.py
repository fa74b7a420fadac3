"""A history worth erasing, replaying and restoring, and ways to look at what is stored."""

from random import Random

from mien_shared.infra.store.collection import BY_KEY
from mien_shared.infra.store.reads import scan_all
from tests.support.chats import user
from tests.support.waiting import eventually

SECRET_USER, SECRET_WORD = "zelda-7", "xylophone"
USERS = (SECRET_USER, "ann", "bob", "cy")


async def lived_in(api, agent_id="tutor", rounds=3):
    """Each user chats, chooses, rates, corrects and withdraws. Gives their replies' ids."""
    random, replies = Random(0), {name: [] for name in USERS}
    for number in range(rounds):
        for place, name in enumerate(USERS):
            word = SECRET_WORD if name == SECRET_USER else f"thing {place}"
            chat = {"user_id": name, "conversation_id": f"c{place}-{number}"}
            id_ = (await api.decide(agent_id, **chat)).interaction_id
            replies[name].append(id_)
            said = {"messages": [user(f"What is {word} {number}?")], "reply": f"It is {word}."}
            await api.report(agent_id, interaction_id=id_, **said)
            await api.choose(
                agent_id,
                "widgets",
                [{"id": "a"}, {"id": "b"}],
                context={"text": word},
                interaction_id=id_,
                **chat,
            )
            vote = {"interaction_id": id_, "user_id": name}
            first = await api.feedback(**vote, rating="down", comment=f"Bad {word}")
            if number == 1:
                await api.withdraw_feedback(first)
            await api.feedback(
                **vote, rating=name != "cy" or random.random() < 0.5, tags=["too_long"]
            )
            await api.feedback(agent_id=agent_id, **chat, score=4)
        await api.save_preference(agent_id, USERS[number], f"I like {SECRET_WORD * (not number)}")
    return replies


async def everything_stored(store, collections):
    """The text of every row, by collection."""
    await store.prepare(collections)
    return {
        each.name: [row.text async for row in scan_all(store, each, BY_KEY)] for each in collections
    }


async def erased(api, **subject):
    erasure = await api.erase(**subject)
    return await eventually(lambda: api.get_erasure(erasure.id), lambda now: now.state != "erasing")


async def replayed(api, *agent_id, **options):
    replay = await api.replay(*agent_id, **options)
    return await eventually(lambda: api.get_replay(replay.id), lambda now: now.ended_at)


async def figures(api, replies, agent_id="tutor"):
    """All that must survive a replay or a restore."""
    summary = await api.get_summary(agent_id)
    rewards = [await api.get_reward(agent_id, id_) for own in replies.values() for id_ in own]
    return summary.feedback, summary.interactions, summary.rated_episodes, summary.choices, rewards
