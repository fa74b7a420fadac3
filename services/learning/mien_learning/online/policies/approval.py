"""Serves a suggested policy once its owner approves it, for agents under `suggest`."""

from mien_learning.online.policies import history
from mien_learning.online.policies.contents import Guess, learned_guess_of
from mien_learning.online.policies.publisher import Publisher
from mien_shared.events.states import PolicyState
from mien_shared.problems import Problem


async def approve_suggestion(publisher: Publisher, version: int | None) -> PolicyState:
    assert publisher.head
    if publisher.profile.autonomy != "suggest" or publisher.head.policy.frozen:
        raise Problem(
            409, "autonomy: only an agent under `suggest`, and not frozen, has suggestions"
        )
    version = version or publisher.head.policy.version
    shown = await history.keep(
        publisher.transaction, publisher.stats.agent_id, publisher.profile.generation, version
    )
    if shown.suggestion is None:
        raise Problem(409, f"version: version {version} suggests no change")
    suggested = Guess(shown.suggestion.traits, shown.suggestion.action_policy)
    then = Guess(shown.traits, shown.action_policy)
    held = (
        learned_guess_of(publisher.head.policy)
        .with_changes(then, suggested)
        .bounded(publisher.profile)
    )
    return publisher.publish(
        "approval", f"The owner approved the suggestion of version {version}", held
    )
