"""Owners can enrich a persona, adopt a featured agent, and transfer their own."""

from statistics import pstdev

import pytest

from mien import ApiError
from tests.support.audience import brief, decide_many, mean_served, send_tags, teach
from tests.support.provider import PROPOSAL, answers, says


async def owner(mien, owner_id):
    return mien.client(await mien.key("owner", owner_id=owner_id))


async def test_a_proposal_changes_nothing_until_it_is_edited_and_accepted(start, provider):
    mien = await start(llm_url=provider.url, llm_model="writer")
    await mien.create(owner_id="o1", persona="You teach algebra.", traits={"empathy": 0.2})
    api, provider.script = await owner(mien, "o1"), says(PROPOSAL)
    before = await api.get_agent("tutor")
    proposal = await api.propose_enrichment("tutor", "Bookish")
    assert proposal.traits == {"humor": 0.8}
    assert proposal.persona == "You teach algebra.\n\nYou grew up above a bookshop."
    assert provider.calls[0].data["setTraits"] == {"empathy": 0.2}
    assert await api.get_agent("tutor") == before

    with pytest.raises(ApiError, match="unknown trait"):
        await api.edit_enrichment("tutor", traits={"swagger": 1})
    await api.edit_enrichment("tutor", backstory="You keep bees.", traits={"curiosity": 0.7})
    agent = await api.accept_enrichment("tutor")
    assert agent.persona == "You teach algebra.\n\nYou keep bees."
    assert [agent.traits[name] for name in ("humor", "curiosity", "empathy")] == [0.8, 0.7, 0.2]
    assert [one.model_dump() for one in agent.sample_dialogues] == PROPOSAL["sampleDialogues"]
    with pytest.raises(ApiError, match="no proposal waiting"):
        await api.accept_enrichment("tutor")


async def test_a_proposal_uses_the_fallback_and_yields_to_bounds_and_later_edits(mien, provider):
    await mien.api.set_provider("spare", provider.url, model="writer")
    routing = {"fallback": {"provider": "spare"}}
    await mien.create(name="Ada", routing=routing, bounds={"humor": {"max": 0.6}})
    provider.script = says(PROPOSAL)
    assert (await mien.api.propose_enrichment("tutor")).traits == {"humor": 0.6, "empathy": 0.9}
    await mien.api.update_agent("tutor", traits={"empathy": 0.1})
    traits = (await mien.api.accept_enrichment("tutor")).traits
    assert (traits["humor"], traits["empathy"]) == (0.6, 0.1)


async def test_a_failed_proposal_keeps_the_last_and_a_day_has_only_so_many(start, provider):
    mien = await start(llm_url=provider.url, llm_model="writer")
    await mien.create(name="Ada")
    provider.script = says(PROPOSAL)
    kept = await mien.api.propose_enrichment("tutor")
    provider.script = answers(503, b"Down")
    with pytest.raises(ApiError, match="writer at default answered 503"):
        await mien.api.propose_enrichment("tutor")  # which is not counted
    provider.script = says(PROPOSAL | {"traits": {"humor": 7}})
    for _ in range(19):
        with pytest.raises(ApiError, match="Nothing was changed"):
            await mien.api.propose_enrichment("tutor")
    with pytest.raises(ApiError, match="20 proposals today"):
        await mien.api.propose_enrichment("tutor")
    assert await mien.api.get_enrichment("tutor") == kept


async def test_a_copy_has_what_was_learned_and_nothing_of_any_user(mien):
    await mien.create(persona="You teach algebra.", metadata={"internal": 1})
    await mien.api.save_preference("tutor", "u1", "Call me Sam")
    await send_tags(mien, "u1", "too_serious")
    learned = await teach(mien, 200, brief)
    api = await owner(mien, "o1")
    with pytest.raises(ApiError, match="not featured"):
        await api.adopt_agent("tutor")
    await mien.api.feature_agent("tutor", "Patient")
    (featured,) = (await api.list_featured()).items
    assert (featured.description, featured.traits) == ("Patient", learned.traits)

    copy = await api.adopt_agent("tutor", name="Mine")
    assert (copy.owner_id, copy.adopted_from, copy.metadata) == ("o1", "tutor", None)
    assert (copy.persona, copy.traits) == ("You teach algebra.", learned.traits)
    await mien.policy(copy.id, lambda policy: policy.version)
    assert (await api.list_feedback(copy.id)).items == []
    await mien.create("guess", traits=learned.traits)
    for id_ in (copy.id, "guess"):
        await teach(mien, 20, lambda _: True, id_)
    served = [await decide_many(mien, 200, id_) for id_ in (copy.id, "guess")]
    surely, unsurely = (pstdev(one.traits["verbosity"] for one in some) for some in served)
    assert surely < unsurely
    assert await mean_served(mien, "verbosity", copy.id) < 0.35

    memory = await api.list_preferences(copy.id, "u1")
    assert (memory.items, memory.taste) == ([], None)

    with pytest.raises(ApiError, match="a copy of it already"):
        await api.adopt_agent("tutor")


async def test_only_the_platforms_own_agents_are_featured(mien):
    await mien.create()
    await mien.api.feature_agent("tutor")
    await mien.api.transfer_agent("tutor", "o1")
    assert (await mien.api.list_featured()).items == []
    with pytest.raises(ApiError, match="not featured"):
        await mien.api.adopt_agent("tutor", owner_id="o2")
    with pytest.raises(ApiError, match="it has an owner"):
        await mien.api.feature_agent("tutor")


async def test_a_transfer_between_owners_takes_both(mien):
    await mien.create(owner_id="o1", share_user_tastes=True)
    giver, taker = await owner(mien, "o1"), await owner(mien, "o2")

    async def assert_is_not_for(client):
        await mien.drained()
        for read in (client.get_agent, client.list_feedback, client.get_summary):
            with pytest.raises(ApiError, match="no agent tutor"):
                await read("tutor")

    await giver.transfer_agent("tutor", "o2")
    assert (await giver.transfer_agent("tutor", "o1")).offered_to is None
    with pytest.raises(ApiError, match="no agent tutor"):
        await taker.transfer_agent("tutor", "o2")

    assert (await giver.transfer_agent("tutor", "o2")).owner_id == "o1"
    await assert_is_not_for(taker)
    done = await taker.transfer_agent("tutor", "o2")
    assert (done.owner_id, done.offered_to) == ("o2", None)
    assert not (await taker.get_agent("tutor")).share_user_tastes
    await assert_is_not_for(giver)
    assert (await taker.get_summary("tutor")).agent_id == "tutor"
