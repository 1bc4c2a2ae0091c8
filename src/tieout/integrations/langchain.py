"""The gate as LangChain middleware, whose hooks also fit LangGraph's `ToolNode`."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from tieout.errors import needs_extra
from tieout.gate.conversation import Conversation
from tieout.gate.delegation import running_tool
from tieout.gate.gate import Gate
from tieout.integrations.drafts import DEFAULT_TRIES, ReplyOptions
from tieout.integrations.unchecked import UncheckedTools

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
    from langchain_core.runnables import ensure_config

    from tieout.integrations.middleware.model_call import ModelCall
    from tieout.integrations.middleware.threads import Thread
    from tieout.integrations.middleware.tool_call import GatedCall, ToolAnswer

__all__ = ["GateMiddleware"]

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Checks an agent's tool calls and replies. Put it last, so that no other middleware changes them.

    `agent` is the name that the policy and a workspace know. `context` is what the policy reads as
    `input.context`, or a function from the run's `context` to that. Each thread is one conversation.

    `unchecked` names the provider's tools that need no warning. `subagent` says whether the user's messages
    come from another agent; by default they do where the agent runs inside a tool. Under `[replies]` the
    model has `reply_tries` tries, after which the run gives the `fallback` text or raises `Blocked`.
    `hold_text` keeps text out of streams until it is checked.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        agent: str | None = None,
        context: object = None,
        unchecked: Collection[str] = (),
        subagent: bool | None = None,
        reply_tries: int = DEFAULT_TRIES,
        fallback: str | None = None,
        hold_text: bool = True,
    ) -> None:
        self._gate, self._agent, self._context, self._subagent = gate, agent, context, subagent
        self._unchecked = UncheckedTools(unchecked)
        self._replies = ReplyOptions(reply_tries, fallback, hold_text)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]
    ) -> ToolAnswer:
        """Check a call, run it if it is allowed, and record how it ended."""
        call = self._tool_call(request)
        if (refusal := call.admit()) is not None:
            return refusal
        try:
            with running_tool(call.thread.id):
                result = handler(request)
        except Exception as error:
            call.raised(error)
            raise
        return call.returned(result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        """As `wrap_tool_call`, for an asynchronous run."""
        call = self._tool_call(request)
        # In a thread, because a check may wait for a database or a server.
        if (refusal := await asyncio.to_thread(call.admit)) is not None:
            return refusal
        try:
            with running_tool(call.thread.id):
                result = await handler(request)
        except Exception as error:
            await asyncio.to_thread(call.raised, error)
            raise
        return await asyncio.to_thread(call.returned, result)

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        """Ask the model until its reply passes or the tries run out."""
        call = self._model_call(request)
        while True:
            with call.held_back():
                draft = handler(call.request)
            if (response := call.review(draft)) is not None:
                return response

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        """As `wrap_model_call`, for an asynchronous run."""
        call = self._model_call(request)
        while True:
            with call.held_back():
                draft = await handler(call.request)
            if (response := await asyncio.to_thread(call.review, draft)) is not None:
                return response

    def _tool_call(self, request: ToolCallRequest) -> GatedCall:
        thread = Thread(request.state, request.runtime.config, request.runtime.execution_info, self._subagent)
        return GatedCall(request, thread, self._conversation(thread, request.runtime.context))

    def _model_call(self, request: _Request) -> ModelCall:
        thread = Thread(request.state, ensure_config(), request.runtime.execution_info, self._subagent)
        conversation = self._conversation(thread, request.runtime.context)
        return ModelCall(request, thread, conversation, self._replies, self._unchecked)

    def _conversation(self, thread: Thread, run_context: object) -> Conversation:
        context = self._context(run_context) if callable(self._context) else self._context
        return self._gate.conversation(thread.id, agent=self._agent, context=context)
