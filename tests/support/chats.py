"""Conversations, through decisions and reports."""


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


async def reply_to(mien, messages, reply="An answer.", agent_id="tutor", report=None, **asked):
    decision = await mien.api.decide(agent_id, **asked)
    await mien.api.report(
        agent_id, decision.interaction_id, messages=messages, reply=reply, **(report or {})
    )
    return decision


async def chat(mien, *prompts, user_id="u1", conversation_id=None, agent_id="tutor"):
    """The ids of the replies to each prompt in turn."""
    messages, ids = [], []
    for prompt in prompts:
        messages.append(user(prompt))
        reply = f"Reply {len(ids)}, about {prompt.replace('?', '')}"
        decision = await reply_to(
            mien, messages, reply, agent_id, user_id=user_id, conversation_id=conversation_id
        )
        messages.append(assistant(reply))
        conversation_id = decision.conversation_id
        ids.append(decision.interaction_id)
    return ids


async def log_replies(mien, count, agent_id="tutor", prefix="r", prompt=lambda _: "Help me"):
    ids = [f"{prefix}{number}" for number in range(count)]
    await mien.api.report_batch(
        agent_id,
        [{"interactionId": id_, "messages": [user(prompt(id_))], "reply": id_} for id_ in ids],
    )
    return ids
