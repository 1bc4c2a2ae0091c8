"""OpenTelemetry's containers: OTLP JSON, and single spans as SDKs print them and Phoenix exports them."""

import re
from collections.abc import Iterator
from typing import Any

from tieout.transcripts.fields import Item, first, first_text, inside, listed, objects
from tieout.transcripts.formats.format import LogFormat, TraceSpan
from tieout.transcripts.moments import nanoseconds

#: The attribute that holds a span's events and log records, each as its name and its fields.
EVENTS = "otel.events"

_THREAD_KEYS = (
    *("gen_ai.conversation.id", "session.id", "langfuse.session.id", "langsmith.metadata.thread_id"),
    *("ai.telemetry.metadata.sessionId", "traceloop.association.properties.session_id"),
)
_UNDERSCORE = re.compile("_([a-z])")
_FAILED = (2, "STATUS_CODE_ERROR", "ERROR")
_SPAN_LISTS = ("attributes", "events", "links")


def _spans(record: Item) -> list[TraceSpan] | None:
    try:
        if "resourceSpans" in record:
            return [_from_otlp(span) for span in _members(record["resourceSpans"], "scopeSpans", "spans")]
        if "resourceLogs" in record:
            entries = _members(record["resourceLogs"], "scopeLogs", "logRecords")
            return list(map(_from_log, entries))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        key = "resourceSpans" if "resourceSpans" in record else "resourceLogs"
        raise ValueError(f"{key!r} does not hold spans in the form that OTLP gives them") from error
    if _is_page(record):
        return [span for each in objects(record["data"], "data") for span in _from_single(each)]
    return _from_single(record) if _is_plain(record) or _is_otlp_span(record) else None


def _is_page(record: Item) -> bool:
    """One answer of Phoenix's API for spans."""
    spans = map(inside, record["data"][:1]) if type(record.get("data")) is list else ()
    return any(_is_plain(span) or _is_otlp_span(span) for span in spans)


def _is_otlp_span(record: Item) -> bool:
    return "span_id" in record and "start_time_unix_nano" in record and not inside(record, "attributes")


def _from_single(span: Item) -> list[TraceSpan]:
    if not _is_otlp_span(span):
        return [_from_plain(span)]
    return _spans({"resourceSpans": [{"scopeSpans": [{"spans": [_respelt(span)]}]}]}) or []


def _respelt(value: Any) -> Any:
    """OTLP with the keys that its JSON form prescribes, from those of its protobuf form."""
    if type(value) is dict:
        return {
            _UNDERSCORE.sub(lambda found: found[1].upper(), key): _respelt(item)
            for key, item in value.items()
            if item is not None
        }
    return list(map(_respelt, value)) if type(value) is list else value


def _envelope(record: Item) -> Item:
    return inside(_without_attributes(record))


def _without_attributes(value: Any) -> Any:
    if type(value) is list:
        return list(map(_without_attributes, value))
    if type(value) is not dict:
        return value
    is_span = not value.keys().isdisjoint(("traceId", "spanId", "span_id", "context", "context.span_id"))
    read = ("attributes", "body", "name") if is_span else ("attributes",)
    return {key: _without_attributes(item) for key, item in value.items() if key.split(".")[0] not in read}


def _members(resources: Any, scopes: str, members: str) -> Iterator[Item]:
    for resource in resources:
        _expect(resource, scopes)
        for scope in resource.get(scopes, ()):
            _expect(scope, members)
            yield from scope.get(members, ())


def _expect(holder: Item, *lists: str) -> None:
    """An empty list may be left out, so a list under another name must not look like that."""
    if any(type(value) is list and value and key not in lists for key, value in holder.items()):
        raise ValueError("an unknown list")


def _from_otlp(span: Item) -> TraceSpan:
    _expect(span, *_SPAN_LISTS)
    events = [(event.get("name"), _pairs(event.get("attributes", ()))) for event in span.get("events", ())]
    made = TraceSpan(
        trace=str(span.get("traceId")),
        id=str(span.get("spanId", "")),
        parent=str(span.get("parentSpanId", "")),
        name=str(span.get("name", "")),
        start=int(span.get("startTimeUnixNano", 0)),
        end=int(span.get("endTimeUnixNano", 0)),
        attributes=_pairs(span.get("attributes", ())),
    )
    status = span.get("status", {})
    return _finished(made, events, status.get("code"), status.get("message"))


def _from_log(entry: Item) -> TraceSpan:
    """A GenAI event completes its span. Any other record stands as a span, to be searched for calls."""
    found = _pairs(entry.get("attributes", ()))
    name = entry.get("eventName") or found.get("event.name")
    event = found | inside(_any_value(entry.get("body") or {}))
    if not str(name).startswith("gen_ai."):
        return TraceSpan(trace=str(entry.get("traceId")), name=str(name or ""), attributes=event)
    span = TraceSpan(trace=str(entry.get("traceId")), id=str(entry.get("spanId", "")), is_fragment=True)
    return _finished(span, [(name, event)], None, None)


def _is_plain(record: Item) -> bool:
    has_ids = "span_id" in inside(record, "context") or "context.span_id" in record
    return has_ids or (
        type(record.get("attributes")) is dict and first(record, "span_id", "spanId") is not None
    )


def _from_plain(record: Item) -> TraceSpan:
    flat = dict(_flattened(record, ""))
    made = TraceSpan(
        trace=str(first(flat, "context.trace_id", "trace_id", "traceId")),
        id=first_text(flat, "context.span_id", "span_id", "spanId") or "",
        parent=first_text(flat, "parent_id", "parent_span_id", "parentSpanId", "parentId") or "",
        name=str(record.get("name", "")),
        start=nanoseconds(first(record, "start_time", "startTime")),
        end=nanoseconds(first(record, "end_time", "endTime")),
        attributes={
            key.removeprefix("attributes."): flat[key] for key in flat if key.startswith("attributes.")
        },
    )
    if kind := record.get("span_kind"):  # Phoenix moves this attribute to the top.
        made.attributes.setdefault("openinference.span.kind", kind)
    events = [
        (inside(event).get("name"), inside(event, "attributes")) for event in listed(record.get("events"))
    ]
    code = first(flat, "status.status_code", "status.code", "status_code")
    return _finished(
        made, events, code, first(flat, "status.description", "status.message", "status_message")
    )


def _flattened(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Back to dotted keys, where an export has nested them. A call's own values stay whole."""
    is_whole = key.endswith((".arguments", ".result", ".value", ".json_schema", ".invocation_parameters"))
    if type(value) is dict and not is_whole:
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}" if key else name)
    elif type(value) is list and key.startswith("attributes.llm.") and not is_whole:
        for number, item in enumerate(value):
            yield from _flattened(item, f"{key}.{number}")
    elif value is not None:
        yield key, value


def _finished(span: TraceSpan, events: list[tuple[Any, Item]], code: object, message: object) -> TraceSpan:
    found = span.attributes
    for name, event in events:
        if "gen_ai.input.messages" in event or "gen_ai.output.messages" in event:
            span.attributes = found = event | found  # Some SDKs put the messages in an event.
        elif name == "exception":
            message = message or f"{event.get('exception.type')}: {event.get('exception.message')}"
        else:
            found.setdefault(EVENTS, []).append([name, event])
    span.thread, span.has_ended = first_text(found, *_THREAD_KEYS), True  # Only then is a span exported.
    if code in _FAILED or found.get("error.type"):
        span.error = ": ".join(str(each) for each in (found.get("error.type"), message) if each) or "error"
    return span


def _pairs(pairs: Any) -> Item:
    return {str(pair["key"]): _any_value(pair.get("value", {})) for pair in pairs}


def _any_value(value: Item) -> Any:
    if len(value) > 1:
        raise ValueError("a value of two types")
    if "arrayValue" in value:
        return [_any_value(item) for item in value["arrayValue"].get("values", ())]
    if "kvlistValue" in value:
        return _pairs(value["kvlistValue"].get("values", ()))
    if "intValue" in value:  # Written as text, since it has 64 bits.
        return int(value["intValue"])
    return next(iter(value.values()), None)


FORMAT = LogFormat(spans=_spans, envelope=_envelope, long_lists=("resourceSpans", "resourceLogs"))
