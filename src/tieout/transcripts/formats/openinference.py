"""OpenInference's spans, which Arize's instrumentations write."""

from typing import Any

from tieout.transcripts.fields import Item, decoded, first, inside, listed
from tieout.transcripts.formats.format import (
    LogFormat,
    ModelExchange,
    Passage,
    SpanReading,
    ToolRun,
    TraceSpan,
    take,
    unknown,
)

_OTHERS = (
    "CHAIN",
    "AGENT",
    "RETRIEVER",
    "RERANKER",
    "EMBEDDING",
    "GUARDRAIL",
    "EVALUATOR",
    "PROMPT",
    "UNKNOWN",
)


def _span(span: TraceSpan) -> SpanReading | None:
    found = span.attributes
    kind = found.get("openinference.span.kind")
    if kind == "TOOL" or "tool.name" in found:
        return ToolRun(
            first(found, "tool.name", "gen_ai.tool.name") or span.name,
            first(found, "tool.id", "tool_call.id", "gen_ai.tool.call.id"),
            first(found, "input.value", "tool_call.function.arguments", "gen_ai.tool.call.arguments"),
            first(found, "output.value", "gen_ai.tool.call.result"),
            found.get("tool.description"),
        )
    if kind is None or "gen_ai.output.messages" in found:
        return None
    if kind != "LLM":
        passage = Passage(found.get("input.value"), found.get("output.value"))
        return passage if kind in _OTHERS else unknown("a span of the kind", kind)
    # The provider's own bodies hold more than the numbered keys do, such as the results of its own tools.
    asked, answered = (_messages(take(found, f"llm.{side}_messages.")) for side in ("input", "output"))
    tools = [inside(tool, "tool").get("json_schema") for tool in listed(take(found, "llm.tools."))]
    return ModelExchange(
        _best_first(found.pop("input.value", None), asked),
        _best_first(found.pop("output.value", None), answered),
        settings={"tools": tools} | inside(decoded(found.pop("llm.invocation_parameters", None))),
    )


def _best_first(body: Any, messages: list[Item]) -> list[Any]:
    body = decoded(body)
    return [messages, body] if type(body) is str else [body, messages]


def _messages(numbered: Any) -> list[Item]:
    return [_message(inside(each, "message") or inside(each)) for each in listed(numbered)]


def _message(given: Item) -> Item:
    message = {
        key: value for key, value in given.items() if key != "contents" and "function_call_" not in key
    }
    if contents := given.get("contents"):
        parts = [inside(part, "message_content") or part for part in listed(contents)]
        # A call among the contents only marks its place: `tool_calls` holds it.
        message["content"] = [
            part for part in parts if not (inside(part).get("type") == "tool_use" and given.get("tool_calls"))
        ]
    if calls := given.get("tool_calls"):
        message["tool_calls"] = [inside(call, "tool_call") or call for call in listed(calls)]
    if name := given.get("function_call_name"):
        message["function_call"] = {"name": name, "arguments": given.get("function_call_arguments_json")}
    return {"role": "assistant"} | message | ({"role": "tool"} if "tool_call_id" in given else {})


FORMAT = LogFormat(span=_span)
