"""One batch of deliveries, as a handler sees it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

from mien_shared.events.envelope import CloudEvent, EventTopic, Message, S
from mien_shared.events.topics import EVENT_TOPICS
from mien_shared.infra.bus.protocol import Delivery
from mien_shared.infra.erasure.tombstones import tombstones_among
from mien_shared.infra.store import Transaction
from mien_shared.problems import Problem


class Inbox:
    def __init__(self, deliveries: Sequence[Delivery]) -> None:
        self.refused: list[tuple[Delivery, Problem]] = []
        self._deliveries = deliveries
        self._events: dict[str, list[CloudEvent[Any]]] = defaultdict(list)
        for delivery in deliveries:
            topic = EVENT_TOPICS.get(delivery.topic)
            if topic is None or (topic.compacted and not delivery.body):  # a retraction
                continue
            try:
                self._events[topic.name].append(topic.open(body_of(delivery)))
            except Problem as problem:
                self.refuse(delivery, problem)

    @classmethod
    async def open(cls, transaction: Transaction, deliveries: Sequence[Delivery]) -> Self:
        """Without the events of erased users and agents."""
        inbox = cls(deliveries)
        about = [event.data.is_about for events in inbox._events.values() for event in events]
        erased = await tombstones_among(
            transaction, agents=(agent for agent, _ in about), users=(user for _, user in about)
        )
        for events in inbox._events.values() if erased.ids else ():
            events[:] = [
                event
                for event in events
                if not (erased.agent(event.data.is_about[0]) or erased.user(event.data.is_about[1]))
            ]
        return inbox

    @classmethod
    async def of_messages(cls, transaction: Transaction, messages: Sequence[Message]) -> Self:
        return await cls.open(transaction, [Delivery(m.topic, 0, 0, 0, m.body) for m in messages])

    def deliveries(self, topic: str) -> list[Delivery]:
        return [delivery for delivery in self._deliveries if delivery.topic == topic]

    def states(self, topic: EventTopic[S]) -> list[S]:
        """The topic's readable events. The rest are refused."""
        return [event.data for event in self._events[topic.name]]

    def traced(self, topic: EventTopic[S]) -> list[tuple[S, str]]:
        """Those that are part of a trace, each with its `traceparent`."""
        return [(one.data, one.traceparent) for one in self._events[topic.name] if one.traceparent]

    def refuse(self, delivery: Delivery, problem: Problem) -> None:
        self.refused.append((delivery, problem))


def body_of(delivery: Delivery) -> bytes:
    if not delivery.body:
        raise Problem(422, "body: the record has no value")
    return delivery.body
