"""The blocking half of the Kafka transport, on Confluent's client and Schema Registry serde."""

import logging
import random
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any
from uuid import uuid4

from fencelog._errors import FencelogError
from fencelog._model import Kafka
from fencelog._protocol._wire import Command, Outcome, refusal
from fencelog._transport._kafka import _fields

try:
    from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
    from confluent_kafka.schema_registry.error import SchemaRegistryError
    from confluent_kafka.serialization import MessageField, SerializationContext
except ImportError as error:
    raise ImportError("talking to Kafka needs: pip install 'fencelog[kafka]'") from error

log = logging.getLogger("fencelog.kafka")

_DEFAULTS: dict[str, Any] = {
    "logger": log,
    "log_level": 3,
    "allow.auto.create.topics": False,
    # With the default timeouts, the client would wait for a frozen broker longer than a lease
    # lasts.
    "socket.timeout.ms": 3000,
    "socket.connection.setup.timeout.ms": 3000,
}
# Registry calls block the only sending thread, so they get a short timeout and no retries. The
# transport retries instead.
_REGISTRY_DEFAULTS: dict[str, Any] = {"timeout": 3, "max.retries": 0}
_TIMEOUTS = ("socket.timeout.ms", "socket.connection.setup.timeout.ms", "reconnect.backoff.max.ms")
# A third of the default TTL, which is when a lease is first renewed.
_LONGEST_TIMEOUT_MS = 10_000
_DENIED = {KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED}


class Topics:
    """A producer of requests, and a thread that reads one partition of the replies."""

    def __init__(self, settings: Kafka):
        config = _configuration("brokers", settings.brokers, "bootstrap.servers")
        _warn_of_long_timeouts(config)
        registry = _configuration("schema_registry", settings.schema_registry, "url")
        if "transactional.id" in config:
            raise ValueError("transactional.id must not be set: an open transaction stalls the log")
        self.key_prefix = f"{uuid4().hex}-"
        self.delivery_trouble: str | None = None
        self.fields: frozenset[str] = frozenset()
        """What the schema in which requests are written has room for. It only ever grows."""
        self._settings = settings
        self._commands = f"{settings.namespace}.commands"
        self._replies = f"{settings.namespace}.replies"
        self._partition = 0
        self._receiver: threading.Thread | None = None
        self._closed = threading.Event()
        self._connection_trouble: str | None = None
        self._on_error: Callable[[KafkaError], object] = config.get("error_cb", lambda _: None)
        self._registry = ExitStack()
        self._schemas = client = SchemaRegistryClient(_REGISTRY_DEFAULTS | registry)
        self._registry.enter_context(client)
        self._serialize: AvroSerializer
        self._context = SerializationContext(self._commands, MessageField.VALUE)
        self._deserialize = AvroDeserializer(client)
        config = _DEFAULTS | config | {"error_cb": self._failed}
        producing = {
            "request.timeout.ms": 3000,
            "acks": "all",
            "enable.idempotence": True,
            "linger.ms": 0,
            # A request must not linger in the producer long after its caller gave up.
            "message.timeout.ms": 5000,
            "socket.nagle.disable": True,
        }
        consuming = {
            # The library wants a group's name, but the consumer never joins or commits.
            "group.id": f"{settings.namespace}.clients",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": 10,
            # The broker would hold each reply back while it waits for more.
            "fetch.min.bytes": 1,
        }
        try:
            self._producer = Producer(config | producing)
            self._consumer = Consumer(config | consuming)
        except KafkaException as error:
            raise ValueError(f"bad Kafka configuration: {error.args[0].str()}") from None

    def open(self, received: Callable[[str, dict[str, Any]], None]) -> str | None:
        """Starts reading one reply partition from its end. Returns None, or why it could not."""
        if self._receiver:
            return None
        try:
            topic = self._consumer.list_topics(self._replies, timeout=2).topics[self._replies]
            if topic.error:
                raise FencelogError(
                    f"cannot read {self._replies}: {topic.error.str()};"
                    " check the namespace's name, and that `fencelog init` has made it"
                )
            start = TopicPartition(self._replies, random.choice(list(topic.partitions)))
            _, end = self._consumer.get_watermark_offsets(start, timeout=2)
            self._producer.list_topics(self._commands, timeout=2)
        except KafkaException as error:
            # This error says only that there was no answer. Polling runs the error callback, which
            # receives the cause.
            self._producer.poll(0)
            return f"cannot reach Kafka: {self._connection_trouble or error.args[0].str()}"
        if trouble := self.look_up_schema():
            return trouble
        self._partition = start.partition
        self._consumer.assign([TopicPartition(self._replies, start.partition, end)])
        self._receiver = threading.Thread(
            target=self._receive, args=[received], name="fencelog-receiver", daemon=True
        )
        self._receiver.start()
        return None

    def look_up_schema(self) -> str | None:
        """Takes up the registry's latest request schema. Returns None, or why it could not."""
        try:
            latest = self._schemas.get_version(f"{self._commands}-value", "latest")
            fields = _fields.of_schema(latest.schema.schema_str or "null")
            # Requests that were checked against the present schema may still be sent again.
            if self.fields and not fields > self.fields:
                return None
            # The id is fixed, so the serializer writes in the very schema that was checked.
            conf = {"auto.register.schemas": False, "use.schema.id": latest.schema_id}
            serialize = AvroSerializer(self._schemas, conf=conf)
            needed = {"commands", "principal"} if self._settings.principal else {"commands"}
            if missing := needed - fields:
                raise FencelogError(self.lacks(missing))
            serialize({"commands": [], "principal": ""}, self._context)  # This fills its caches.
        except FencelogError:
            raise
        except SchemaRegistryError as error:
            if error.http_status_code < 500:
                raise FencelogError(
                    f"the schema registry gives no schema for {self._commands}: {error}"
                ) from error
            return f"the schema registry failed: {error}"
        except Exception as error:  # Its HTTP library's errors come through as they are.
            return f"cannot reach the schema registry: {error}"
        self._serialize, self.fields = serialize, fields
        return None

    def lacks(self, missing: set[str]) -> str:
        return (
            f"the latest schema of {self._commands}-value in the registry lacks"
            f" {', '.join(sorted(missing))}, so nothing was sent; delete that version"
        )

    def produce(self, request_id: str, reply_key: str, commands: list[Command]) -> Outcome | None:
        """Returns a refusal if Kafka can never take the request."""
        self._producer.poll(0)
        try:
            self._producer.produce(
                self._commands,
                key=request_id.encode(),
                value=self._encode(commands),
                partition=0,
                headers={
                    "fencelog.reply.partition": str(self._partition),
                    "fencelog.reply.key": reply_key,
                },
                on_delivery=self._delivered,
            )
        except BufferError:
            self.delivery_trouble = "the producer's queue is full"
        except KafkaException as error:
            if error.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
                return refusal("TOO_LARGE", message="the command is too large for a Kafka record")
            if error.args[0].fatal() or error.args[0].code() in _DENIED:
                raise
            self.delivery_trouble = f"cannot send to Kafka: {error.args[0].str()}"
        return None

    def close(self) -> None:
        self._closed.set()
        if self._receiver:
            self._receiver.join()
        self._consumer.close()
        self._producer.purge()
        self._producer.flush(0)
        self._registry.close()

    def _encode(self, commands: list[Command]) -> bytes | None:
        request = {"commands": commands, "principal": self._settings.principal}
        framed: bytes | None = self._serialize(request, self._context)
        return framed

    def _failed(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_trouble = error.str()
        self._on_error(error)

    def _delivered(self, error: KafkaError | None, _: object) -> None:
        self.delivery_trouble = f"cannot send to Kafka: {error.str()}" if error else None

    def _receive(self, received: Callable[[str, dict[str, Any]], None]) -> None:
        context = SerializationContext(self._replies, MessageField.VALUE)
        while not self._closed.is_set():
            try:
                message = self._consumer.poll(0.1)
                if message is None or message.error():
                    continue
                key = (message.key() or b"").decode(errors="replace")
                if key.startswith(self.key_prefix):
                    reply: Any = self._deserialize(message.value(), context)
                    received(key, reply)
            except Exception:  # The request is sent again, which brings another reply.
                log.warning("Cannot read a reply", exc_info=True)
                self._closed.wait(0.1)


def _warn_of_long_timeouts(config: Mapping[str, Any]) -> None:
    for name in _TIMEOUTS:
        value = str(config.get(name, "")).strip()
        if value.isdecimal() and int(value) > _LONGEST_TIMEOUT_MS:
            log.warning(
                "%s is over %d, so leases may expire while a broker fails over",
                name,
                _LONGEST_TIMEOUT_MS,
            )


def _configuration(name: str, given: object, address_key: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    addresses = [given] if isinstance(given, str) else given
    if not isinstance(addresses, Sequence) or not all(isinstance(a, str) for a in addresses):
        raise TypeError(f"{name} must be an address as a str, a list of them, or a dict")
    return {address_key: ",".join(addresses)}
