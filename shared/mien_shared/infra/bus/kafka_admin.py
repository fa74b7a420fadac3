"""Creates Mien's topics on Kafka, and measures consumer lag."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import datetime

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from mien.models import Lag
from mien_shared.events.envelope import Topic
from mien_shared.events.topics import DEAD_LETTER, TOPICS
from mien_shared.infra.bus.kafka_security import client_options
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.settings import Settings

_MAX_REPLICAS = 3
_RETENTION_DAYS, _DAY_MS = 7, 86_400_000


@asynccontextmanager
async def faults_as_unavailable(seconds: float) -> AsyncIterator[None]:
    """Turns Kafka's errors into `UnavailableError`.

    It also sets a deadline, since some of the client's calls wait for a broker forever.
    """
    try:
        async with asyncio.timeout(seconds):
            yield
    except (KafkaError, OSError) as error:
        raise UnavailableError(f"Kafka: {str(error) or type(error).__name__}") from error


class KafkaAdmin:
    def __init__(self, settings: Settings) -> None:
        self._options = client_options(settings)
        self._prefix = settings.kafka_prefix
        self._partitions = settings.kafka_partitions
        self._clients: tuple[AIOKafkaAdminClient, AIOKafkaConsumer] | None = None
        self._closers, self._lock = AsyncExitStack(), asyncio.Lock()

    def group(self, service: str) -> str:
        """Returns the name of a service's consumer group."""
        return f"{self._prefix}mien.{service}"

    async def create_topics(self) -> None:
        """Creates the topics that are missing. Existing ones keep the operator's configuration."""
        async with self._client() as admin:
            existing = set(await admin.list_topics())
            missing = [topic for topic in TOPICS if self._prefix + topic.name not in existing]
            if not missing:
                return
            replicas = min(len((await admin.describe_cluster())["brokers"]), _MAX_REPLICAS)
            response = await admin.create_topics(
                [self._new_topic(each, replicas) for each in missing]
            )
        for name, code, *message in response.topic_errors:  # returned, not raised
            if code not in (0, TopicAlreadyExistsError.errno):
                raise for_code(code)(f"can't create the topic {name}: {message}")

    def _new_topic(self, topic: Topic, replicas: int) -> NewTopic:
        configs = {
            "cleanup.policy": "compact" if topic.compacted else "delete",
            "min.insync.replicas": str(replicas // 2 + 1),
        }
        # These bound how long an erased record's bytes stay: old ones go a segment at a time.
        bound = "max.compaction.lag.ms" if topic.compacted else "retention.ms"
        configs |= {bound: str(_RETENTION_DAYS * _DAY_MS), "segment.ms": str(_DAY_MS)}
        return NewTopic(
            self._prefix + topic.name, self._partitions, replicas, topic_configs=configs
        )

    async def measure(self, before: datetime | None) -> tuple[list[Lag], int]:
        """Returns each reader's lag on each topic, and the number of dead letters."""
        async with self._lag_clients() as (admin, consumer):
            described = await admin.describe_topics([self._prefix + each.name for each in TOPICS])
            partitions = [
                TopicPartition(topic["topic"], partition["partition"])
                for topic in described
                for partition in topic["partitions"]
            ]
            starts = await consumer.beginning_offsets(partitions)
            ends = await consumer.end_offsets(partitions)
            if before:
                times = dict.fromkeys(partitions, int(before.timestamp() * 1000))
                later = await consumer.offsets_for_times(times)
                ends |= {part: first.offset for part, first in later.items() if first}
            offsets_by_service = {}
            for service in {service for topic in TOPICS for service in topic.readers}:
                committed = await admin.list_consumer_group_offsets(self.group(service))
                offsets_by_service[service] = {part: at.offset for part, at in committed.items()}

        def unread(topic: Topic, offsets: dict[TopicPartition, int]) -> int:
            own = [part for part in partitions if part.topic == self._prefix + topic.name]
            return sum(max(0, ends[part] - max(starts[part], offsets.get(part, 0))) for part in own)

        lag = [
            Lag(
                consumer=service,
                topic=topic.name,
                events=unread(topic, offsets_by_service[service]),
            )
            for topic in TOPICS
            for service in topic.readers
        ]
        return lag, unread(DEAD_LETTER, {})

    async def aclose(self) -> None:
        self._clients, closers = None, self._closers.pop_all()
        with suppress(UnavailableError):
            async with faults_as_unavailable(3):
                await closers.aclose()

    @asynccontextmanager
    async def _lag_clients(self) -> AsyncIterator[tuple[AIOKafkaAdminClient, AIOKafkaConsumer]]:
        """Yields clients that stay open until a fault, since connecting costs far more than use."""
        async with self._lock:
            try:
                if self._clients is None:
                    admin = await self._closers.enter_async_context(self._client())
                    consumer = AIOKafkaConsumer(**self._options)
                    self._closers.push_async_callback(consumer.stop)
                    await consumer.start()
                    self._clients = admin, consumer
                yield self._clients
            except BaseException:
                await self.aclose()
                raise

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(**self._options)
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()
