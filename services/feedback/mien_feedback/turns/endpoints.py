"""The models that the feedback service may call. Stored providers are the agent service's own."""

from mien_shared.infra.llm.client import Endpoint
from mien_shared.infra.settings import Settings


def judge_endpoint(settings: Settings) -> Endpoint | None:
    return _endpoint(settings, settings.judge_model, is_own_server=bool(settings.judge_url))


def follow_up_endpoint(settings: Settings) -> Endpoint | None:
    return judge_endpoint(settings) or _endpoint(settings, settings.llm_model, is_own_server=False)


def _endpoint(settings: Settings, model: str | None, *, is_own_server: bool) -> Endpoint | None:
    """A key goes only to the URL that it was given with."""
    url, key = settings.llm_url, settings.llm_key
    if is_own_server:
        url, key = settings.judge_url, settings.judge_key
    if not (url and model):
        return None
    return Endpoint(url, key.get_secret_value() if key else None, model, settings.judge_timeout)
