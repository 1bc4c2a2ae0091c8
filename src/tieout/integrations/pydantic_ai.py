"""The gate as a pydantic-ai capability."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tieout.documents import json_values
from tieout.errors import InputError, needs_extra
from tieout.gate.gate import Gate
from tieout.integrations.clearance import Clearance, clear

with needs_extra("pydantic-ai"):
    from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, ToolDefinition, ToolFailed, messages
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_core import to_jsonable_python

__all__ = ["GateCapability"]

_Args = dict[str, Any]


@dataclass
class GateCapability(AbstractCapability[Any]):
    """Checks each tool call of an agent, with the arguments that the tool is about to get.

    `agent` is the name that the policy and a workspace know. `context` is what the policy reads as
    `input.context`, or a function from the run's `deps` to that. Each `conversation_id` is one conversation.
    """

    gate: Gate
    _: KW_ONLY
    agent: str | None = None
    context: object = None
    _running: dict[tuple[str | None, str], Clearance] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        """A gate cannot be written in an agent's spec file."""

    def get_ordering(self) -> CapabilityOrdering:
        """Nearest the tool, so that no other capability changes a checked call or hides a failure."""
        return CapabilityOrdering(position="innermost")

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: messages.ToolCallPart, tool_def: ToolDefinition, args: _Args
    ) -> _Args:
        context = self.context(ctx.deps) if callable(self.context) else self.context
        conversation = self.gate.conversation(ctx.conversation_id, agent=self.agent, context=context)
        history = [chat for message in ctx.messages for chat in _as_chat(message)]
        text = next((chat["content"] for chat in reversed(history) if chat["role"] == "assistant"), "")
        action = {
            "tool": call.tool_name,
            "args": _arguments(args, tool_def),
            "text": text,
            "history": history,
        }
        # In a thread, because a check may wait for a database or a server.
        clearance = await asyncio.to_thread(
            clear, conversation, action, call_id=call.tool_call_id, approved=ctx.tool_call_approved
        )
        if clearance.held:
            raise ApprovalRequired({"reason": clearance.reason, "request": clearance.request})
        if not clearance.allowed:
            raise ToolFailed(clearance.reason)
        self._running[ctx.run_id, call.tool_call_id] = clearance
        return args

    async def after_tool_execute(
        self, ctx: RunContext[Any], *, call: messages.ToolCallPart, result: Any, **_: Any
    ) -> Any:
        await self._record(
            ctx, call, result.return_value if isinstance(result, messages.ToolReturn) else result
        )
        return result

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: messages.ToolCallPart, error: Exception, **_: Any
    ) -> Any:
        await self._record(ctx, call, failed=True)
        raise error

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: messages.ToolCallPart,
        tool_def: ToolDefinition,
        args: _Args,
        handler: Callable[[_Args], Awaitable[Any]],
    ) -> Any:
        """`ModelRetry` and `ToolFailed` reach no other hook."""
        try:
            return await handler(args)
        except (ApprovalRequired, CallDeferred):
            raise  # The tool has only paused. Its result will be in the messages.
        except Exception:
            await self._record(ctx, call, failed=True)
            raise
        finally:
            self._running.pop((ctx.run_id, call.tool_call_id), None)

    async def _record(
        self,
        ctx: RunContext[Any],
        call: messages.ToolCallPart,
        result: object = None,
        *,
        failed: bool = False,
    ) -> None:
        if clearance := self._running.pop((ctx.run_id, call.tool_call_id), None):
            await asyncio.to_thread(clearance.record, result, failed=failed)


def _arguments(args: _Args, tool_def: ToolDefinition) -> object:
    """As the tool's schema names them, where the fields of a lone model stand in its place."""
    plain = {name: _plain(value) for name, value in args.items()}
    if len(plain) == 1 and plain.keys().isdisjoint(tool_def.parameters_json_schema.get("properties", plain)):
        (lone,) = plain.values()
        return lone if isinstance(lone, dict) else plain
    return plain


def _plain(value: object) -> object:
    try:
        return json_values.plain(value)
    except InputError:  # Such as a URL. Pydantic is second choice because it turns a Decimal into text.
        return to_jsonable_python(value, fallback=str)


def _as_chat(message: messages.ModelMessage) -> Iterator[dict[str, Any]]:
    if isinstance(message, messages.ModelResponse):
        calls = [{"id": c.tool_call_id, "name": c.tool_name, "args": c.args} for c in message.tool_calls]
        yield {"role": "assistant", "content": message.text or "", "tool_calls": calls}
        return
    for part in message.parts:
        if isinstance(part, messages.UserPromptPart):
            items = [part.content] if isinstance(part.content, str) else part.content
            texts = (item.content if isinstance(item, messages.TextContent) else item for item in items)
            yield {"role": "user", "content": [text for text in texts if isinstance(text, str)]}
        # A call that was cut off may have had its effect, so it is neither a success nor a failure.
        elif isinstance(part, messages.ToolReturnPart) and part.outcome != "interrupted":
            yield {
                "role": "tool",
                "tool_call_id": part.tool_call_id,
                "content": part.model_response_str(),
                "is_error": part.outcome != "success",
            }
