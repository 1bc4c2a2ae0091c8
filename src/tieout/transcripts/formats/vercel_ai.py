"""The Vercel AI SDK's model messages, UI messages and spans."""

from typing import Any

from tieout.transcripts.fields import Item, decoded, inside, listed, objects, read_call, read_result
from tieout.transcripts.formats.format import (
    LogFormat,
    ModelExchange,
    Passage,
    Piece,
    SpanReading,
    ToolRun,
    TraceSpan,
    call_part,
    pop_first,
    unknown,
)

_FAILURES = ("error-text", "error-json", "execution-denied")
_OUTPUTS = ("text", "json", "content", *_FAILURES)
_OPERATIONS = ("generateText", "streamText", "generateObject", "streamObject", "embed", "embedMany", "rerank")


def _result(part: Item) -> list[Piece]:
    output = inside(part, "output")
    if output.get("type") in _OUTPUTS and ("value" in output or output["type"] in _FAILURES):
        body = output.get("value", output.get("reason"))
        return [read_result(part | {"output": body}, failed=output["type"] in _FAILURES)]
    return [read_result(part)]


def _invocation(part: Item) -> list[Piece]:
    """A part of a UI message, which holds a call and, once there is one, its result."""
    state = part.get("state")
    if state == "output-error" and part.get("input") is None:
        part = part | {"input": part.get("rawInput")}
    call = read_call(
        part | {"input": None, "args": None} if state in ("input-streaming", "partial-call") else part
    )
    if state in ("output-error", "output-denied"):
        return [call, read_result(part | {"output": part.get("errorText")}, failed=True)]
    return [call, read_result(part)] if state in ("output-available", "result") else [call]


def _part(part: Item) -> list[Piece] | None:
    kind = part.get("type")
    if type(kind) is not str:
        return None
    if kind.startswith("tool-") and "state" in part:
        return _invocation(part | {"toolName": kind.removeprefix("tool-")})
    return [] if kind.startswith("data-") else None


def _message(item: Item) -> Item | None:
    """Version 4 keeps a UI message's calls in a list of their own, and later in its parts too."""
    if not item.get("toolInvocations"):
        return None
    calls = [each | {"type": "dynamic-tool"} for each in objects(item["toolInvocations"], "toolInvocations")]
    parts = listed(item.get("parts") or item.get("content"))
    in_parts = {str((inside(part, "toolInvocation") or inside(part)).get("toolCallId")) for part in parts}
    others = [call for call in calls if "toolCallId" not in call or str(call["toolCallId"]) not in in_parts]
    return item | {"parts": [*parts, *others], "toolInvocations": None}


def _reply(response: Any) -> list[Any] | None:
    """Langfuse keeps a span's `ai.response.toolCalls` as the whole answer."""
    if type(response) is list and response and all(_is_bare_call(item) for item in response):
        return [{"role": "assistant", "tool_calls": response}]
    return None


def _is_bare_call(item: Any) -> bool:
    return "toolName" in inside(item) and item.get("type") in (None, "tool-call")


def _span(span: TraceSpan) -> SpanReading | None:
    found = span.attributes
    operation = found.get("ai.operationId")
    if operation == "ai.toolCall" or "ai.toolCall.name" in found:
        return ToolRun(
            found.get("ai.toolCall.name"),
            found.get("ai.toolCall.id"),
            pop_first(found, ("ai.toolCall.args", "ai.toolCall.input")),
            pop_first(found, ("ai.toolCall.result", "ai.toolCall.output")),
        )
    if type(operation) is not str:
        return None
    if operation.endswith((".doGenerate", ".doStream")):
        return _exchange(found)
    known = operation.removeprefix("ai.").partition(".")[0] in _OPERATIONS
    return Passage() if known else unknown("a span of the operation", operation)


def _exchange(found: Item) -> ModelExchange:
    text = pop_first(found, ("ai.response.text", "ai.response.object", "ai.result.text"))
    calls = decoded(pop_first(found, ("ai.response.toolCalls", "ai.result.toolCalls")))
    answer = {"role": "assistant", "content": text, "tool_calls": calls}
    return ModelExchange(
        [found.pop("ai.prompt.messages", None)],
        [
            answer | {"finish_reason": found.get("ai.response.finishReason")}
            if text is not None or calls
            else None
        ],
        settings={"tools": found.pop("ai.prompt.tools", None)},
    )


FORMAT = LogFormat(
    parts={
        "tool-call": call_part,
        "tool-result": _result,
        "tool-error": lambda part: [read_result(part, failed=True)],
        "dynamic-tool": _invocation,
        "tool-invocation": lambda part: _invocation(inside(part, "toolInvocation")),
    },
    harmless=frozenset(
        {
            *("reasoning", "redacted-reasoning", "image", "file", "source", "source-url", "source-document"),
            *("step-start", "tool-approval-request", "tool-approval-response"),
        }
    ),
    part=_part,
    message=_message,
    reply=_reply,
    span=_span,
)
