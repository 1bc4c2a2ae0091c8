"""One tool call in LangGraph, with its pause for review."""

from collections.abc import Mapping
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command, interrupt

from tieout.gate.conversation import Conversation
from tieout.integrations.arguments import as_read
from tieout.integrations.clearance import Clearance, clear
from tieout.integrations.middleware.threads import Thread, messages_in

ToolAnswer = ToolMessage | Command[Any]

_ALONE = "It has not run. Make this call again with no other call beside it, so that it can be reviewed."


class GatedCall:
    """A call from its check to its result."""

    _clearance: Clearance

    def __init__(self, request: ToolCallRequest, thread: Thread, conversation: Conversation) -> None:
        self._request, self._call = request, request.tool_call
        self.thread, self._conversation = thread, conversation
        self._maker = next((m for m in reversed(thread.messages) if isinstance(m, AIMessage)), AIMessage(""))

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
        """Take the tool's exception."""
        if not isinstance(error, GraphBubbleUp):  # A tool that pauses or hands over has not failed.
            self._clearance.record_error(error)

    def returned(self, result: ToolAnswer) -> ToolAnswer:
        """Take the tool's result, and give it back with the gate's marks."""
        parts = result if isinstance(result, list) else [result]
        messages = [
            m for part in parts for m in (messages_in(part.update) if isinstance(part, Command) else [part])
        ]
        own = (m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == self._call["id"])
        if (answer := next(own, None)) is None:
            self._clearance.record()
        else:
            self._clearance.record(str(answer.text) or answer.content, failed=answer.status == "error")
            self.thread.stamp(answer)
        if not _answers(self._request):  # A tool that has paused to ask may be passing a person's answer on.
            for command in (part for part in parts if isinstance(part, Command)):
                self.thread.mark_tasks(command)
        return result

    def _check(self, *, approved: bool) -> None:
        # A tool that has only a JSON schema, as an MCP server's does, gets its arguments unconverted.
        schema = getattr(self._request.tool, "args_schema", None)
        args = as_read(self._call["args"], schema)[0] if isinstance(schema, dict) else self._call["args"]
        action = {"tool": self._call["name"], "args": args, "text": str(self._maker.text)}
        self._clearance = clear(
            self._conversation,
            action | {"history": self.thread.history()},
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
        refusal = ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")
        self.thread.stamp(refusal)
        return refusal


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
