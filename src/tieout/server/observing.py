"""One log line, one set of metrics and one span for each request, none of them with its contents."""

import json
import logging
import os
import time
import traceback
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

import prometheus_client as prometheus
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.requests import Request
from starlette.responses import Response

from tieout.errors import UnavailableError
from tieout.evidence.kinds.token import Token
from tieout.server.policies import ServedPolicies
from tieout.store import outbox, requests
from tieout.values import timestamps
from tieout.views.requests import RequestStatus
from tieout.workspace.runtime import Runtime

PROBES = ("/healthz", "/readyz", "/metrics")

_METHODS = {"GET", "HEAD", "POST"}
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_log = logging.getLogger("tieout.server")


@dataclass
class Note:
    """What is learned of a request while it is answered."""

    started: float
    span: trace.Span = trace.INVALID_SPAN
    status: int = 500
    route: str = "unknown"
    """The path's template. The path itself may hold anything."""
    token: Token | None = None
    outcomes: list[tuple[str, str, int | None]] = field(default_factory=list)
    """For each "verdict" or gate "decision": that word, its status and its entry."""
    findings: list[tuple[str, str, str, bool, bool]] = field(default_factory=list)
    """Each once: its policy's name, rule and verdict, and whether it is in shadow and is unchecked."""
    error: Exception | None = None

    def forget_outcomes(self) -> None:
        """For a request whose transaction was undone."""
        self.outcomes, self.findings = [], []


def note_of(request: Request) -> Note:
    note: Note = request.scope["tieout.note"]
    return note


class Observer:
    def __init__(self, runtime: Runtime, policies: ServedPolicies) -> None:
        self._runtime, self._policies = runtime, policies
        registry = self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self._seconds = prometheus.Histogram(
            "tieout_http_request_duration_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._outcomes = {
            "verdict": prometheus.Counter(
                "tieout_verdicts", "Claims answered.", ["status"], registry=registry
            ),
            "decision": prometheus.Counter(
                "tieout_gate_decisions", "Actions checked.", ["verdict"], registry=registry
            ),
        }
        self._findings = prometheus.Counter(
            "tieout_gate_findings",
            "Decisions in which a rule objected.",
            ["policy", "rule", "verdict", "shadow", "unchecked"],
            registry=registry,
        )
        self._series = cache(lambda metric, *labels: metric.labels(*labels))
        self._spans = _configured_spans()
        self._tracer = self._spans.get_tracer("tieout") if self._spans else None

    def close(self) -> None:
        if self._spans:
            self._spans.shutdown()

    def metrics(self) -> Response:
        text = prometheus.generate_latest(self._registry)
        gauges = prometheus.CollectorRegistry()
        for name, (meaning, value) in self._workspace_gauges().items():
            prometheus.Gauge(name, meaning, registry=gauges).set(value)
        self._describe_policies(gauges)
        return Response(text + prometheus.generate_latest(gauges), media_type="text/plain; version=0.0.4")

    def _describe_policies(self, gauges: prometheus.CollectorRegistry) -> None:
        loaded, failed = self._policies.current(), self._policies.failed
        versions = prometheus.Gauge(
            "tieout_policy_info",
            "The version of each policy in force.",
            ["policy", "digest"],
            registry=gauges,
        )
        stale = prometheus.Gauge(
            "tieout_policy_reload_failed", "Whether its last reload failed.", ["policy"], registry=gauges
        )
        for name, policy in loaded.items():
            versions.labels(name, policy.digest).set(1)
        for name in loaded.keys() | failed:
            stale.labels(name).set(name in failed)

    def _workspace_gauges(self) -> dict[str, tuple[str, float]]:
        up = "Whether the database answers."
        try:
            with self._runtime.reading() as view:
                pending = requests.find(view.db, status=RequestStatus.PENDING)
                notices = outbox.waiting(view.db)
        except UnavailableError:
            return {"tieout_database_up": (up, 0)}
        waited = (self._runtime.clock() - timestamps.parse(pending[0].time)).total_seconds() if pending else 0
        return {
            "tieout_database_up": (up, 1),
            "tieout_ledger_entries": ("The ledger's size.", view.head.size),
            "tieout_pending_requests": ("Requests that wait for a reviewer.", len(pending)),
            "tieout_oldest_pending_request_seconds": ("How long the oldest has waited.", waited),
            "tieout_waiting_notices": ("Notices that are not yet delivered.", len(notices)),
        }

    def begin(self, request: Request) -> Note:
        """Call `end` with the note once the request is answered."""
        note = request.scope["tieout.note"] = Note(time.perf_counter())
        if self._tracer:
            parent = TraceContextTextMapPropagator().extract(request.headers)
            note.span = self._tracer.start_span("request", parent, trace.SpanKind.SERVER)
        return note

    def end(self, request: Request, note: Note) -> None:
        scope, status, span = request.scope, note.status, note.span
        seconds = time.perf_counter() - note.started
        method = scope["method"] if scope["method"] in _METHODS else "_OTHER"
        self._series(self._seconds, method, note.route, status).observe(seconds)
        for kind, outcome, _ in note.outcomes:
            self._series(self._outcomes[kind], outcome).inc()
        for policy, rule, verdict, shadow, unchecked in note.findings:
            self._findings.labels(policy, rule, verdict, str(shadow).lower(), str(unchecked).lower()).inc()
        if note.route in PROBES and status == 200:
            return
        ours: dict[str, Any] = {}
        if note.token:
            ours |= {"token": note.token.id, "holder": note.token.name, "role": str(note.token.role)}
        if len(note.outcomes) == 1:
            ours |= {"outcome": str(note.outcomes[0][1]), "entry": note.outcomes[0][2]}
        line = {"method": method, "route": note.route, "status": status, "ms": round(seconds * 1000, 1)}
        line |= {"client": scope["client"] and scope["client"][0]} | ours
        if span.is_recording():
            span.update_name(f"{method} {note.route}")
            span.set_attributes(
                {"http.request.method": method, "http.route": note.route, "http.response.status_code": status}
                | {f"tieout.{name}": value for name, value in ours.items()}
            )
            span.set_status(trace.StatusCode.ERROR if note.error else trace.StatusCode.UNSET)
            span.end()
            line["trace_id"] = f"{span.get_span_context().trace_id:032x}"
        level = logging.ERROR if note.error else logging.INFO
        _log.log(level, "request", exc_info=note.error, extra={"fields": line})


class JsonLines(logging.Formatter):
    """An exception's message may quote a claim, so it is given only for a database or key that is down."""

    def format(self, record: logging.LogRecord) -> str:
        line = {"time": timestamps.stamp(timestamps.utc_now()), "level": record.levelname.lower()}
        line |= {"message": record.getMessage().strip(), **getattr(record, "fields", {})}
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            if isinstance(error, UnavailableError):
                line["cause"] = str(error)
            else:
                frames = traceback.extract_tb(error.__traceback__)
                line["stack"] = " > ".join(f"{frame.filename}:{frame.lineno}" for frame in frames[-8:])
        return json.dumps(line)


def _configured_spans() -> Any:
    """A provider of spans, if OpenTelemetry's own variables say where to send them."""
    if not any(map(os.environ.get, ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])):
        return None
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    defaults = Resource.create({"service.name": "tieout", "service.version": version("tieout")})
    provider = TracerProvider(resource=defaults.merge(OTELResourceDetector().detect()))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
