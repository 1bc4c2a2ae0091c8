"""The gate as a pydantic-ai capability."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tieout.errors import InputError, UnavailableError, needs_extra
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Blocked
from tieout.gate.delegation import current_caller, running_tool
from tieout.gate.gate import Gate
from tieout.integrations.clearance import UNCHECKED, Clearance, clear
from tieout.integrations.drafts import DEFAULT_TRIES, Drafts, ReplyOptions, checks_replies
from tieout.integrations.speakers import as_heard
from tieout.integrations.unchecked import UncheckedTools
from tieout.transcripts.messages import read_messages

with needs_extra("pydantic-ai"):
    from pydantic_ai import (
        ApprovalRequired,
        CallDeferred,
        DeferredToolRequests,
        ModelRetry,
        RunContext,
        ToolDefinition,
        ToolFailed,
    )
    from pydantic_ai._run_context import get_current_run_context
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturn
    from pydantic_ai.models import Model, ModelRequestContext
    from pydantic_ai.output import OutputContext

    from tieout.integrations.capability.calls import output_call, runs_a_function, tool_arguments
    from tieout.integrations.capability.history import chat_of, latest_text, provider_steps
    from tieout.integrations.capability.model import CheckedModel, Review

__all__ = ["GateCapability"]

_Args = dict[str, Any]


@dataclass
class GateCapability(AbstractCapability[Any]):
    """Checks an agent's replies, and each tool call with the arguments that the tool is about to get.

    `agent` is the name that the policy and a workspace know. `context` is what the policy reads as
    `input.context`, or a function from the run's `deps` to that. Each `conversation_id` is one conversation.

    `unchecked` names the provider's tools that need no warning. `subagent` says whether the user's messages
    come from another agent; by default they do where the agent runs inside a tool. Under `[replies]` the
    model has `reply_tries` tries, after which the run gives the `fallback` text or raises `Blocked`.
    `hold_text` keeps text out of streams until it is checked.
    """

    gate: Gate
    _: KW_ONLY
    agent: str | None = None
    context: object = None
    unchecked: Collection[str] = ()
    subagent: bool | None = None
    reply_tries: int = DEFAULT_TRIES
    fallback: str | None = None
    hold_text: bool = True
    _running: dict[tuple[str | None, str], Clearance] = field(default_factory=dict, init=False, repr=False)
    _let_through: set[str] = field(default_factory=set, init=False, repr=False)
    _callers_id: str | None = field(default=None, init=False, repr=False)
    _review: Review | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self._unchecked = UncheckedTools(self.unchecked)
        self._replies = ReplyOptions(self.reply_tries, self.fallback, self.hold_text)

    @classmethod
    def get_serialization_name(cls) -> None:
        """A gate cannot be written in an agent's spec file."""

    def get_ordering(self) -> CapabilityOrdering:
        """Nearest the tool, so that no other capability changes a checked call or hides a failure."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> "GateCapability":
        """A sub-agent counts in its caller's conversation, or each delegation would bring fresh caps."""
        run, caller, outer = copy.copy(self), current_caller(), get_current_run_context()
        outer = outer if outer and outer.tool_name and outer.run_id != ctx.run_id else None
        run._let_through = set()
        if run.subagent is None:
            run.subagent = caller is not None or outer is not None
        if run.subagent:
            run._callers_id = (caller and caller.conversation_id) or (outer and outer.conversation_id) or None
        return run

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: Callable[[Any], Awaitable[_Args]],
    ) -> _Args:
        """A call that leaves the run, to be made elsewhere, reaches no later hook."""
        try:
            valid = await handler(args)
        except Exception as error:
            if isinstance(getattr(error, "deferral", None), CallDeferred):  # As a validator may defer it.
                await self._let_out(ctx, call, tool_arguments(vars(error)["validated_args"], tool_def))
            raise
        if tool_def.kind == "external":
            await self._let_out(ctx, call, tool_arguments(valid, tool_def))
        return valid

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: _Args
    ) -> _Args:
        """Check a call. A held one pauses the run, and a denied one fails with the gate's reason."""
        clearance = await self._clear(ctx, call.tool_name, tool_arguments(args, tool_def), call.tool_call_id)
        if clearance.held:
            raise ApprovalRequired({"reason": clearance.reason, "request": clearance.request})
        if not clearance.allowed:
            raise ToolFailed(clearance.reason)
        self._running[ctx.run_id, call.tool_call_id] = clearance
        self._let_through.add(call.tool_call_id)
        return args

    async def after_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, result: Any, **_: Any
    ) -> Any:
        """Record the result of an allowed call."""
        if clearance := self._running.pop((ctx.run_id, call.tool_call_id), None):
            value = result.return_value if isinstance(result, ToolReturn) else result
            await asyncio.to_thread(clearance.record, value)
        return result

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: Exception, **_: Any
    ) -> Any:
        """Record that an allowed call raised, and let the error go on."""
        await self._record_error(ctx, call, error)
        raise error

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: _Args,
        handler: Callable[[_Args], Awaitable[Any]],
    ) -> Any:
        """`ModelRetry` and `ToolFailed` reach no other hook."""
        try:
            with running_tool(self._callers_id or ctx.conversation_id):
                return await handler(args)
        except ApprovalRequired:
            raise  # The tool has only paused. Its result will be in the messages.
        except CallDeferred:
            if (ctx.run_id, call.tool_call_id) not in self._running:  # Another capability came first.
                await self._let_out(ctx, call, tool_arguments(args, tool_def))
            raise
        except Exception as error:
            await self._record_error(ctx, call, error)
            raise
        finally:
            self._running.pop((ctx.run_id, call.tool_call_id), None)

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        """`run_stream` makes its output from the model's external calls without validating them."""
        output = getattr(getattr(node, "final_result", None), "output", None)
        for call in output.calls if isinstance(output, DeferredToolRequests) else ():
            if call.tool_call_id in self._let_through:
                continue
            clearance = await self._clear(ctx, call.tool_name, call.args_as_dict(), call.tool_call_id)
            if not clearance.allowed:
                raise (
                    UnavailableError(clearance.reason)
                    if clearance.decision is None
                    else Blocked(clearance.decision)
                )
        return node

    async def wrap_output_process(
        self,
        ctx: RunContext[Any],
        *,
        output_context: OutputContext,
        output: Any,
        handler: Callable[[Any], Awaitable[Any]],
    ) -> Any:
        """An output function is a tool whose result ends the run."""
        if not (output_context.has_function and output_context.object_def):
            return await handler(output)
        if ctx.partial_output:  # A stream passes over this, and comes back with the whole output.
            raise ModelRetry("An output function runs only once its arguments are complete.")
        try:
            name, args = output_call(ctx, output_context, output)
        except InputError as error:
            raise ModelRetry(f"{UNCHECKED}: {error}") from error
        call = output_context.tool_call
        clearance = await self._clear(ctx, name, args, call.tool_call_id if call else None)
        if not clearance.allowed:
            raise ModelRetry(clearance.refusal)
        try:
            with running_tool(self._callers_id or ctx.conversation_id):
                result = await handler(output)
        except Exception:  # It may come from a validator, after the function has had its effect.
            await asyncio.to_thread(clearance.record_unknown)
            raise
        await asyncio.to_thread(clearance.record, result)
        return result

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Warn of the provider's own tools, and set up the check of the reply."""
        for tool in request_context.model_request_parameters.native_tools:
            self._unchecked.warn(tool.kind, tool.unique_id)
        streams_at_once = request_context.streaming and not self.hold_text
        self._review = None if streams_at_once else self._reviewer(ctx, request_context)
        return request_context

    def get_wrapper_model(self, model: Model) -> Model | None:
        """The model behind the check of its reply, if that reply can be asked for again."""
        return CheckedModel(model, self._review) if self._review else None

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """Record the provider's calls and check the reply, unless the wrapped model has."""
        if self._review:
            return response
        await asyncio.to_thread(self._note_provider_calls, ctx, response)
        if review := self._reviewer(ctx, request_context, streamed=True):
            await asyncio.to_thread(review, response, True)
        return response

    def _reviewer(
        self, ctx: RunContext[Any], request: ModelRequestContext, *, streamed: bool = False
    ) -> Review | None:
        """The check of the model's next reply, if the policy has one. Text that is `streamed` is final."""
        if not checks_replies(self.gate.rules):
            return None
        asked = request.model_request_parameters
        is_plain = asked.allow_text_output and asked.output_object is None and not streamed
        drafts, history = (
            Drafts(self._conversation(ctx), self._replies, structured=not is_plain),
            chat_of(ctx),
        )
        outputs = {tool.name for tool in asked.output_tools if not runs_a_function(ctx, tool.name)}

        def review(response: ModelResponse, last: bool) -> Any:
            if not streamed:
                self._note_provider_calls(ctx, response)
            history.extend(provider_steps(response))
            structured = [
                call.args_as_json_str() for call in response.tool_calls if call.tool_name in outputs
            ]
            texts = [response.text or "", *structured]
            return drafts.review(texts, as_heard(history, subagent=bool(self.subagent)), last=last)

        return review

    def _note_provider_calls(self, ctx: RunContext[Any], response: ModelResponse) -> None:
        for message in read_messages(provider_steps(response), "messages"):
            if message.calls:
                self._unchecked.record(self._conversation(ctx), message.calls)

    def _conversation(self, ctx: RunContext[Any]) -> Conversation:
        context = self.context(ctx.deps) if callable(self.context) else self.context
        return self.gate.conversation(
            self._callers_id or ctx.conversation_id, agent=self.agent, context=context
        )

    async def _clear(self, ctx: RunContext[Any], tool: str, args: object, call_id: str | None) -> Clearance:
        history = as_heard(chat_of(ctx), subagent=bool(self.subagent))
        action = {"tool": tool, "args": args, "text": latest_text(ctx), "history": history}
        # In a thread, because a check may wait for a database or a server.
        return await asyncio.to_thread(
            clear, self._conversation(ctx), action, call_id=call_id, approved=ctx.tool_call_approved
        )

    async def _let_out(self, ctx: RunContext[Any], call: ToolCallPart, args: object) -> None:
        """pydantic-ai has no pause for such a call. Its result will be in a later run's messages."""
        clearance = await self._clear(ctx, call.tool_name, args, call.tool_call_id)
        if not clearance.allowed:
            raise ToolFailed(clearance.refusal)
        self._let_through.add(call.tool_call_id)

    async def _record_error(self, ctx: RunContext[Any], call: ToolCallPart, error: Exception) -> None:
        if clearance := self._running.pop((ctx.run_id, call.tool_call_id), None):
            await asyncio.to_thread(clearance.record_error, error)
