"""Langfuse's exports of traces and observations, and the attributes that its SDK puts on spans."""

from typing import Any

from tieout.transcripts.fields import Item, decoded, first, first_text, inside, listed, objects
from tieout.transcripts.formats.format import (
    LogFormat,
    ModelExchange,
    Passage,
    SpanReading,
    ToolRun,
    TraceSpan,
    unknown,
)
from tieout.transcripts.moments import nanoseconds

_TYPE, _INPUT, _OUTPUT = (f"langfuse.observation.{key}" for key in ("type", "input", "output"))
_OTHERS = ("span", "event", "agent", "chain", "retriever", "evaluator", "embedding", "guardrail")
_OTHER_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "ai.operationId")
_STEP_TAGS = ("seq:step:", "graph:step:", "map:key:")


def _is_observation(item: Any) -> bool:
    keys = inside(item).keys()
    return "type" in keys and ({"traceId", "startTime"} <= keys or {"trace_id", "start_time"} <= keys)


def _spans(record: Item) -> list[TraceSpan] | None:
    if _is_observation(record):
        return [_from_observation(record, {})]
    trace = inside(record, "trace") or record
    observations = record.get("observations") or trace.get("observations")
    if any("startTime" in inside(each) or "start_time" in inside(each) for each in listed(observations)):
        return [_from_observation(each, trace) for each in objects(observations, "observations")]
    page = listed(record.get("data"))  # Of the API's list of observations.
    if any(map(_is_observation, page)):
        return [_from_observation(each, {}) for each in objects(page, "data")]
    return None


def _envelope(record: Item) -> Item | None:
    if _is_observation(record):
        return {}
    if any(map(_is_observation, listed(record.get("data")))):
        return record | {"data": None}
    trace = inside(record, "trace") or record
    # With its input, the trace's name has the shape of a call.
    return record | {
        "trace": trace | {"observations": None, "name": None},
        "observations": None,
        "name": None,
    }


def _from_observation(item: Item, trace: Item) -> TraceSpan:
    metadata = inside(_value(item.get("metadata")))
    own = {_TYPE: item.get("type"), _INPUT: item.get("input"), _OUTPUT: item.get("output")}
    end = first(item, "endTime", "end_time")
    failed = item.get("level") == "ERROR"
    return TraceSpan(
        trace=str(first(item, "traceId", "trace_id") or trace.get("id")),
        id=first_text(item, "id") or "",
        parent=first_text(item, "parentObservationId", "parent_observation_id") or "",
        name=first_text(item, "name") or "",
        start=nanoseconds(first(item, "startTime", "start_time")),
        end=nanoseconds(end),
        attributes=_unusual(item)
        | {"langfuse.metadata": metadata | dict.fromkeys(("attributes", "tools"))}
        | inside(decoded(metadata.get("attributes")))
        | {"tools": metadata.get("tools")}
        | own,
        thread=first_text(item | trace, "sessionId", "session_id"),
        error=(first_text(item, "statusMessage", "status_message") or "error") if failed else None,
        has_ended=end is not None,
    )


def _unusual(item: Item) -> Item:
    """The other fields that could hold a call, so that they are searched."""
    others = {key: _value(value) for key, value in item.items() if key not in ("input", "output", "metadata")}
    return {f"langfuse.{key}": value for key, value in others.items() if type(value) in (dict, list)}


def _value(value: Any) -> Any:
    """Some exports write JSON text as JSON once more."""
    if type(value) is str and value.startswith('"'):
        value = inside(decoded(f'{{"text": {value}}}')).get("text", value)
    return decoded(value)


def _span(span: TraceSpan) -> SpanReading | None:
    found = span.attributes
    if _TYPE not in found and (_INPUT not in found or not found.keys().isdisjoint(_OTHER_KINDS)):
        return None
    found.pop("langfuse.observation.model.name", None)  # With its parameters, it has the shape of a call.
    kind, operation = str(found.get(_TYPE, "span")).lower(), str(found.get("ai.operationId", ".do"))
    given, output = found[_INPUT], found[_OUTPUT] = _value(found.get(_INPUT)), _value(found.get(_OUTPUT))
    name = first(found, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    if kind == "tool" or name or (inside(output).get("type") == "tool" and output.get("name") == span.name):
        call_id = first(found, "gen_ai.tool.call.id", "ai.toolCall.id")
        return ToolRun(name or span.name, call_id, given, output, found.get("tool.description"))
    if kind == "generation" and ".do" in operation:  # The Vercel AI SDK's outer span is filed as one too.
        del found[_INPUT], found[_OUTPUT]
        return (
            _exchange(given, output, found)
            if given or output or "gen_ai.output.messages" not in found
            else None
        )
    if kind in _OTHERS and not span.parent and "messages" in inside(output):
        return ModelExchange([given], [output], sums_up=True)
    if kind not in (*_OTHERS, "generation"):
        return unknown("an observation of type", found[_TYPE])
    return Passage(given, output, is_untyped=kind in ("span", "event") and not _is_frameworks(found))


def _is_frameworks(found: Item) -> bool:
    """Whether another convention gives the span a kind, or it is a step of a LangChain chain or graph."""
    tags = inside(found, "langfuse.metadata").get("tags") or found.get("langfuse.observation.metadata.tags")
    return not found.keys().isdisjoint(_OTHER_KINDS) or any(tag in str(tags) for tag in _STEP_TAGS)


def _exchange(given: Any, output: Any, found: Item) -> ModelExchange:
    tools = listed(found.get("tools"))
    if type(given) is list:  # The LangChain integration lists the tools on offer as messages.
        tools = [*tools, *(item["content"] for item in given if _is_definition(item))]
        given = [item for item in given if not _is_definition(item)]
    if type(output) is dict and "tool_calls" in output:
        output = {"role": "assistant"} | output
    return ModelExchange([given], [output], settings={"tools": tools})


def _is_definition(item: Any) -> bool:
    content = inside(item, "content")
    is_schema = "function" in content or "input_schema" in content
    return is_schema and item.get("role") == "tool" and "tool_call_id" not in item


FORMAT = LogFormat(spans=_spans, envelope=_envelope, span=_span)
