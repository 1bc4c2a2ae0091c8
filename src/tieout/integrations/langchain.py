"""The gate as LangChain middleware, whose hooks also fit LangGraph's `ToolNode`."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from tieout.errors import needs_extra
from tieout.gate.gate import Gate
from tieout.integrations.clearance import Clearance, clear

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
    from langgraph.errors import GraphBubbleUp
    from langgraph.types import Command, interrupt

__all__ = ["GateMiddleware"]

_Result = ToolMessage | Command[Any]

_STAMP = "tieout_conversation"
_ALONE = "It has not run. Make this call again with no other call beside it, so that it can be reviewed."


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Checks each tool call of an agent. Put it last, so that no other middleware changes a checked call.

    `agent` is the name that the policy and a workspace know. `context` is what the policy reads as
    `input.context`, or a function from the run's `context` to that. Each thread is one conversation.
    """

    def __init__(self, gate: Gate, *, agent: str | None = None, context: object = None) -> None:
        self._gate, self._agent, self._context = gate, agent, context

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        call = self._call(request)
        if (refusal := call.admit()) is not None:
            return refusal
        try:
            result = handler(request)
        except Exception as error:
            call.raised(error)
            raise
        return call.returned(result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        call = self._call(request)
        # In a thread, because a check may wait for a database or a server.
        if (refusal := await asyncio.to_thread(call.admit)) is not None:
            return refusal
        try:
            result = await handler(request)
        except Exception as error:
            await asyncio.to_thread(call.raised, error)
            raise
        return await asyncio.to_thread(call.returned, result)

    def _call(self, request: ToolCallRequest) -> "_Call":
        context = self._context(request.runtime.context) if callable(self._context) else self._context
        return _Call(request, self._gate, self._agent, context)


class _Call:
    _clearance: Clearance

    def __init__(self, request: ToolCallRequest, gate: Gate, agent: str | None, context: object) -> None:
        self._request, self._call = request, request.tool_call
        self._messages = _messages(request.state)
        self._maker = next((m for m in reversed(self._messages) if isinstance(m, AIMessage)), AIMessage(""))
        self._conversation_id = _conversation_id(request, self._messages)
        self._conversation = gate.conversation(self._conversation_id, agent=agent, context=context)

    def admit(self) -> ToolMessage | None:
        """None if the tool may run, or else what the model hears in place of its result."""
        self._check(approved=False)
        if self._clearance.held and not self._can_pause():
            return self._refusal(f"{self._clearance.reason} {_ALONE}")
        answers = _answers(self._request)
        # A resumed call starts again from the top, and by now the gate may let it through.
        if self._clearance.held or (answers and self._clearance.allowed and self._clearance.request):
            answers = [interrupt(self._question())]
            if self._clearance.held and _approves(answers[0]):
                self._check(approved=True)
            rejected = not _approves(answers[0])
        else:
            rejected = self._clearance.allowed and any(map(_rejects, answers))
        if rejected:
            self._clearance.record(failed=True)
            why = answers[-1].get("message") if isinstance(answers[-1], Mapping) else None
            return self._refusal(f"Rejected in review: {why}" if why else "Rejected in review.")
        return None if self._clearance.allowed else self._refusal(self._clearance.reason)

    def raised(self, error: Exception) -> None:
        if not isinstance(error, GraphBubbleUp):  # A tool that pauses or hands over has not failed.
            self._clearance.record(failed=True)

    def returned(self, result: _Result) -> _Result:
        parts = result if isinstance(result, list) else [result]
        messages = [
            m for part in parts for m in (_messages(part.update) if isinstance(part, Command) else [part])
        ]
        own = (m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == self._call["id"])
        if (answer := next(own, None)) is None:
            self._clearance.record()
        else:
            self._clearance.record(str(answer.text) or answer.content, failed=answer.status == "error")
            self._stamp(answer)
        return result

    def _check(self, *, approved: bool) -> None:
        action = {"tool": self._call["name"], "args": self._call["args"], "text": str(self._maker.text)}
        self._clearance = clear(
            self._conversation,
            action | {"history": self._messages},
            call_id=self._call["id"],
            approved=approved,
        )

    def _can_pause(self) -> bool:
        """Calls that share a node would all run again on resuming, and could take each other's answers."""
        path = self._request.runtime.config.get("metadata", {}).get("langgraph_path", ())
        return len(self._maker.tool_calls) <= 1 or "__pregel_push" in path

    def _question(self) -> dict[str, object]:
        """In the form of LangChain's own approvals, so that an interface made for those can show it."""
        return {
            "type": "tool_approval",
            "tool_call_id": self._call["id"],
            "name": self._call["name"],
            "args": self._call["args"],
            "description": self._clearance.reason,
            "request": self._clearance.request,
        }

    def _refusal(self, reason: str) -> ToolMessage:
        call = self._call
        return self._stamp(ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error"))

    def _stamp(self, message: ToolMessage) -> ToolMessage:
        message.response_metadata[_STAMP] = self._conversation_id
        return message


def _messages(state: Any) -> list[BaseMessage]:
    found = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    found = [found] if isinstance(found, BaseMessage) else found
    return [m for m in convert_to_messages(found) if m.type != "remove"] if isinstance(found, list) else []


def _conversation_id(request: ToolCallRequest, messages: list[BaseMessage]) -> str:
    """The thread's id. Without one, an id that this step's calls share, which their results carry on."""
    if (thread := request.runtime.config.get("configurable", {}).get("thread_id")) is not None:
        return str(thread)
    stamps = (message.response_metadata.get(_STAMP) for message in reversed(messages))
    step = request.runtime.execution_info
    return next(filter(None, stamps), step.checkpoint_id if step else uuid.uuid4().hex)


def _answers(request: ToolCallRequest) -> list[Any]:
    """What this task has been resumed with. `interrupt` is the public way to read it, but pauses if unset."""
    scratchpad = request.runtime.config.get("configurable", {}).get("__pregel_scratchpad")
    if scratchpad is None:
        return []
    return [
        answer for answer in (*scratchpad.resume, scratchpad.get_null_resume(False)) if answer is not None
    ]


def _approves(answer: object) -> bool:
    return answer is True or (isinstance(answer, Mapping) and answer.get("type") == "approve")


def _rejects(answer: object) -> bool:
    return isinstance(answer, Mapping) and answer.get("type") == "reject"
