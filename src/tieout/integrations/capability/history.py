"""pydantic-ai's messages as the gate must hear them."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai import RunContext, messages

from tieout.gate.outcomes import NO_ANSWER
from tieout.integrations.speakers import handed_over

_OUTPUT_TAKEN = "Final result processed."


def chat_of(ctx: RunContext[Any]) -> list[object]:
    """The run's messages, in the form of chat messages."""
    requests = (m for m in reversed(ctx.messages) if isinstance(m, messages.ModelRequest))
    instructions = next(filter(None, (request.instructions for request in requests)), None)
    chat: list[object] = [{"role": "system", "content": instructions}] if instructions else []
    for message in ctx.messages:
        if isinstance(message, messages.ModelResponse):
            chat += [*provider_steps(message), _said(message.text or "", message.tool_calls)]
        else:
            chat += _of_request(message.parts, ctx.prompt)
    return chat


def latest_text(ctx: RunContext[Any]) -> str:
    """What the model said with its latest calls."""
    responses = (m for m in reversed(ctx.messages) if isinstance(m, messages.ModelResponse))
    return next((response.text or "" for response in responses), "")


def provider_steps(response: messages.ModelResponse) -> list[dict[str, Any]]:
    """The calls that the model's provider ran while it answered, and their results."""
    calls = [part for part in response.parts if isinstance(part, messages.NativeToolCallPart)]
    results = [_result(part) for part in response.parts if isinstance(part, messages.NativeToolReturnPart)]
    return [_said("", calls), *results] if calls else results


def _said(text: str, calls: Sequence[messages.BaseToolCallPart[Any]]) -> dict[str, Any]:
    made = [{"id": call.tool_call_id, "name": call.tool_name, "args": call.args} for call in calls]
    return {"role": "assistant", "content": text, "tool_calls": made}


def _of_request(parts: Sequence[messages.ModelRequestPart], prompt: object) -> Iterator[object]:
    # What a tool returns as `ToolReturn.content` is sent as a user's prompt, after the results.
    after_tools = any(isinstance(p, messages.ToolReturnPart) and p.content != _OUTPUT_TAKEN for p in parts)
    for part in parts:
        if isinstance(part, messages.SystemPromptPart):
            yield {"role": "system", "content": part.content}
        elif isinstance(part, messages.ToolReturnPart):
            yield _result(part)
        elif isinstance(part, messages.UserPromptPart) and after_tools and part.content != prompt:
            yield handed_over("\n".join(_texts(part)))
        elif isinstance(part, messages.UserPromptPart):
            yield {"role": "user", "content": _texts(part)}


def _texts(part: messages.UserPromptPart) -> list[str]:
    items = [part.content] if isinstance(part.content, str) else part.content
    texts = (item.content if isinstance(item, messages.TextContent) else item for item in items)
    return [text for text in texts if isinstance(text, str)]


def _result(part: messages.BaseToolReturnPart[Any, Any]) -> dict[str, Any]:
    content = NO_ANSWER if part.outcome == "interrupted" else part.model_response_str()
    failed = part.outcome != "success"
    return {"role": "tool", "tool_call_id": part.tool_call_id, "content": content, "is_error": failed}
