"""Generates the AsyncAPI 3 document from the topics and the models of their events."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from mien.models import Feedback
from mien_shared.events.envelope import EventTopic, Topic
from mien_shared.events.topics import DEAD_LETTER, TOPICS

_DESCRIPTION = (
    "Events can come twice and out of order: keep the highest `revision` of each `subject`, and "
    "ignore fields that you don't know. On a compacted topic, a record with no value says that "
    "its key was erased."
)


@cache
def describe_events(prefix: str) -> dict[str, Any]:
    """Returns the AsyncAPI document, with `prefix` before each topic's Kafka name."""
    references, definitions = models_json_schema(
        [(_payload_of(topic), "validation") for topic in TOPICS],
        ref_template="#/components/schemas/{model}",
    )
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Mien", "version": version("mien"), "description": _DESCRIPTION},
        "channels": {
            topic.name: _channel(topic, prefix, references[_payload_of(topic), "validation"])
            for topic in TOPICS
        },
        "operations": {
            f"{service}.{action}.{topic.name}": {
                "action": action,
                "channel": {"$ref": f"#/channels/{topic.name}"},
                "summary": f"The {service} service {action}s {topic.name}.",
            }
            for topic in TOPICS
            for action, services in (("send", _writers_of(topic)), ("receive", topic.readers))
            for service in services
        },
        "components": {"schemas": _as_draft_7(definitions["$defs"])},
    }


def _payload_of(topic: Topic) -> type[BaseModel]:
    return topic.envelope if isinstance(topic, EventTopic) else Feedback


def _writers_of(topic: Topic) -> list[str]:
    if topic is DEAD_LETTER:
        return sorted({service for each in TOPICS for service in each.readers})
    return [topic.writer] if topic.writer else []


def _channel(topic: Topic, prefix: str, payload: dict[str, Any]) -> dict[str, Any]:
    message = {"name": "feedback", "contentType": "application/json", "payload": payload}
    if isinstance(topic, EventTopic):
        message |= {"name": topic.event_type, "contentType": "application/cloudevents+json"}
    cleanup = {"cleanup.policy": ["compact" if topic.compacted else "delete"]}
    return {
        "address": prefix + topic.name,
        "description": topic.summary,
        "messages": {"event": message},
        "bindings": {"kafka": {"topicConfiguration": cleanup}},
    }


def _as_draft_7(schema: Any) -> Any:
    """Converts pydantic's schemas to AsyncAPI's older draft, which writes tuples differently."""
    if isinstance(schema, list):
        return list(map(_as_draft_7, schema))
    if isinstance(schema, dict):
        return {"items" if k == "prefixItems" else k: _as_draft_7(v) for k, v in schema.items()}
    return schema
