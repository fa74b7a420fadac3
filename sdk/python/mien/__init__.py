"""The Mien SDK.

with Client() as mien:
    decision = mien.decide("tutor", user_id="u7")
    ...  # reply, with decision.system_prompt
    mien.feedback(interaction_id=decision.interaction_id, user_id="u7", rating="up")
"""

from mien.client import AsyncClient, Client
from mien.errors import ApiError, MienError, UnreachableError
from mien.paging import every_item

__all__ = ["ApiError", "AsyncClient", "Client", "MienError", "UnreachableError", "every_item"]
