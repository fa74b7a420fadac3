"""Finds the models that this service may call. Stored providers belong to the agent service."""

from mien_shared.infra.llm.client import Endpoint
from mien_shared.infra.settings import Settings


def judge_endpoint(settings: Settings) -> Endpoint | None:
    return _endpoint(settings, settings.judge_model, is_own_server=bool(settings.judge_url))


def follow_up_endpoint(settings: Settings) -> Endpoint | None:
    return judge_endpoint(settings) or _endpoint(settings, settings.llm_model, is_own_server=False)


def _endpoint(settings: Settings, model: str | None, *, is_own_server: bool) -> Endpoint | None:
    """Pairs each URL with its own key, so that a key is never sent to another server."""
    url, key = settings.llm_url, settings.llm_key
    if is_own_server:
        url, key = settings.judge_url, settings.judge_key
    if not (url and model):
        return None
    return Endpoint(url, key.get_secret_value() if key else None, model, settings.judge_timeout)
