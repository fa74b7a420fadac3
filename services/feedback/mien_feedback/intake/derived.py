"""Submits feedback that Mien makes itself. It is stored, so a replay needs no model call."""

import hashlib

from mien.models import Feedback
from mien_feedback.intake.submissions import Submission
from mien_shared.infra.auth.callers import Caller

_MIEN = Caller("app", "mien")


def derived(feedback: Feedback, agent_id: str, trust: float = 1.0) -> Submission:
    """Builds a submission whose id comes from its source and target, so a repeat stores nothing."""
    identity = (agent_id, feedback.interaction_id, feedback.step_id, feedback.item_id)
    digest = hashlib.blake2b(repr(identity).encode(), digest_size=16).hexdigest()
    return Submission(f"{feedback.source}_{digest}", agent_id, feedback, _MIEN, derived_trust=trust)
