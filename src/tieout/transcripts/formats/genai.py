"""OpenTelemetry's GenAI conventions: messages in attributes, in events, or in OpenLLMetry's numbered keys."""

from typing import Any

from tieout.transcripts.fields import Item, decoded, first, first_text, inside, listed, read_result
from tieout.transcripts.formats.format import (
    LogFormat,
    ModelExchange,
    Passage,
    Piece,
    SpanReading,
    ToolRun,
    TraceSpan,
    pop_first,
    result_part,
    take,
    unknown,
)
from tieout.transcripts.formats.opentelemetry import EVENTS

_MODELS = ("chat", "text_completion", "generate_content")
_AGENTS = ("invoke_agent", "invoke_workflow")
_OTHERS = ("embeddings", "create_agent", "retrieval", "execute_task", "plan")
#: The convention's name first, then those of pydantic-ai, Google's agent kit and OpenLLMetry.
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")


def _span(span: TraceSpan) -> SpanReading | None:
    found = span.attributes
    operation = found.get("gen_ai.operation.name")
    if (
        operation == "execute_tool"
        or "gen_ai.tool.name" in found
        or found.get("traceloop.span.kind") == "tool"
    ):
        return _tool_run(found)
    if found.get("traceloop.span.kind") in ("workflow", "task", "agent"):
        pop_first(found, ("traceloop.entity.name", "gen_ai.task.name"))  # Named, its input looks like a call.
    requests, responses = _copies(found)
    if (
        operation in _MODELS
        or found.get("llm.request.type") in ("chat", "completion")
        or any(requests + responses)
    ):
        tools = found.pop("gen_ai.tool.definitions", None) or take(found, "llm.request.functions.")
        instructions = decoded(found.pop("gen_ai.system_instructions", None))
        if instructions and type(requests[0]) is list:
            requests[0] = [{"role": "system", "parts": instructions}, *requests[0]]
        settings = {"tools": tools, "previous_response_id": found.get("gen_ai.request.previous_response.id")}
        return ModelExchange(
            requests, responses, operation in _AGENTS, settings, first_text(found, "gen_ai.response.id")
        )
    if operation is None:
        return None
    return Passage() if operation in _AGENTS + _OTHERS else unknown("a span of the operation", operation)


def _tool_run(found: Item) -> ToolRun:
    arguments, call_id = decoded(first(found, *_ARGUMENTS, "traceloop.entity.input")), None
    if "input_str" in inside(arguments):  # OpenLLMetry records all that LangChain passes to its callback.
        call_id = inside(arguments, "kwargs").get("tool_call_id")
        arguments = first(arguments, "inputs", "input_str")
    return ToolRun(
        first(found, "gen_ai.tool.name", "traceloop.entity.name"),
        found.get("gen_ai.tool.call.id") or call_id,
        arguments,
        pop_first(found, (*_RESULTS, "traceloop.entity.output")),
        found.get("gen_ai.tool.description"),
    )


def _copies(found: Item) -> tuple[list[Any], list[Any]]:
    """The request and the response, in each of the forms that the conventions have had."""
    asked, answered = _from_events(found)
    requests = [
        decoded(found.pop("gen_ai.input.messages", None)),
        _numbered(take(found, "gen_ai.prompt."), "user"),
        asked,
        pop_first(found, ("gen_ai.prompt", "gcp.vertex.agent.llm_request")),
    ]
    responses = [
        found.pop("gen_ai.output.messages", None),
        _numbered(take(found, "gen_ai.completion."), "assistant"),
        answered,
        pop_first(found, ("gen_ai.completion", "gcp.vertex.agent.llm_response")),
    ]
    return requests, responses


def _numbered(messages: Any, role: str) -> list[Any]:
    if type(messages) is dict:  # Other keys, such as `gen_ai.prompt.name`, share the prefix.
        messages = [message for key, message in messages.items() if key.isdecimal()]
    return [
        {"role": role} | inside(message) | _blocks(inside(message).get("content")) for message in messages
    ]


def _blocks(content: Any) -> Item:
    """A message's list of blocks is there as JSON text."""
    blocks = decoded(content)
    return {"content": blocks} if type(blocks) is list and blocks and "type" in inside(blocks[0]) else {}


def _from_events(found: Item) -> tuple[list[Any], list[Any]]:
    events = [(inside(each).get("event.name"), inside(each)) for each in listed(decoded(found.get("events")))]
    asked: list[Any] = []
    answered: list[Any] = []
    for name, event in [*events, *found.get(EVENTS, ())]:
        body = event | inside(decoded(event.get("gen_ai.event.content")))
        if name == "gen_ai.choice":
            said = decoded(body.get("message"))
            message = said if type(said) is dict else {"content": said}
            beside = {"tool_calls": body.get("tool_calls"), "finish_reason": body.get("finish_reason")}
            answered.append({"role": "assistant"} | beside | message)
        elif type(name) is str and name.startswith("gen_ai.") and name.endswith(".message"):
            asked.append({"role": name.split(".")[1]} | body | _blocks(body.get("content")))
    return asked, answered


def _server_result(part: Item) -> list[Piece]:
    return [read_result(part | {"response": part.get("server_tool_call_response")})]


FORMAT = LogFormat(
    parts={"tool_call_response": result_part, "server_tool_call_response": _server_result},
    harmless=frozenset(
        {
            "reasoning",
            "thinking",
            "blob",
            "file",
            "uri",
            "binary",
            "image-url",
            "audio-url",
            "video-url",
            "document-url",
        }
    ),
    span=_span,
)
