"""Makes OpenTelemetry spans for the steps that a vote takes.

Each event carries its step's context.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from mien_shared.infra.settings import SettingsError

if TYPE_CHECKING:
    from mien_shared.infra.store import Transaction

_W3C = TraceContextTextMapPropagator()
_tracer: trace.Tracer | None = None


@contextmanager
def exporting(service: str, environment: Mapping[str, str]) -> Iterator[None]:
    """Exports spans while the context is open, if OpenTelemetry's variables name a collector."""
    global _tracer
    names = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if not any(map(environment.get, names)):
        yield
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise SettingsError(f"{names[0]}: tracing needs Mien's `otel` extra") from None
    name = environment.get("OTEL_SERVICE_NAME") or service
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("mien")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def step(
    transaction: "Transaction", name: str, parent: str | None, **attributes: str | int
) -> str | None:
    """Starts a span that ends at the commit, and returns its `traceparent` if it is sampled.

    The span of an attempt that is retried never ends, and so is never exported.
    """
    if _tracer is None:
        return None
    context = _W3C.extract({"traceparent": parent} if parent else {})
    span = _tracer.start_span(
        name, context, attributes={f"mien.{key}": value for key, value in attributes.items()}
    )
    if not span.is_recording():
        return None
    transaction.on_commit(span.end)
    carrier: dict[str, str] = {}
    _W3C.inject(carrier, trace.set_span_in_context(span))
    return carrier["traceparent"]
