"""The Python client for Mien, which makes LLM agents learn from their users' feedback.

`Client` and `AsyncClient` have a method for each operation, and `mien.models` has the types that
they return. For example:

    with Client() as mien:  # reads MIEN_URL and MIEN_KEY
        decision = mien.decide("tutor", user_id="u7")
        ...  # call your model with decision.system_prompt
        mien.feedback(interaction_id=decision.interaction_id, user_id="u7", rating="up")
"""

from mien.client import AsyncClient, Client
from mien.errors import ApiError, MienError, UnreachableError
from mien.paging import every_item

__all__ = ["ApiError", "AsyncClient", "Client", "MienError", "UnreachableError", "every_item"]
