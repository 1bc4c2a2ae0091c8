"""A conversation's calls, which the SDK shows in pieces: to hooks, approval rules, guardrails and tools."""

import asyncio
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from agents import ItemHelpers, ModelResponse, RunContextWrapper

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.gate.conversation import Conversation
from tieout.gate.decision import DENIED, HELD, Decision
from tieout.gate.outcomes import NO_ANSWER, leaves_outcome_unknown
from tieout.integrations.clearance import UNCHECKED, Clearance, clear, tell
from tieout.integrations.speakers import as_heard

#: The SDK's items have no mark of failure. In those of earlier runs, these words are all there is to go by.
_FAILURES = (
    UNCHECKED,
    DENIED,
    HELD,
    "Tool execution was not approved",
    "An error occurred while running the tool",
    "Multiple handoffs detected",
)


class SdkStage(Enum):
    """How far a call has come. One that is CUT_OFF may or may not have had its effect."""

    NOT_RUN = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CUT_OFF = auto()


@dataclass
class SdkCall:
    """One call, from the response that makes it to its result."""

    text: str = ""
    history: list[Any] = field(default_factory=list)
    by_subagent: bool = False
    made: tuple[str, str] | None = None
    """The tool and the arguments, as the model wrote them."""
    asked: tuple[str, object] | None = None
    clearance: Clearance | None = None
    pausing: bool = False
    stage: SdkStage = SdkStage.NOT_RUN

    async def end(self, result: object = None, *, failed: bool = False) -> None:
        """Tell the gate how a running call ended. Only the first word counts."""
        if self.stage is SdkStage.RUNNING and self.clearance:
            self.stage = SdkStage.FAILED if failed else SdkStage.SUCCEEDED
            await asyncio.to_thread(self.clearance.record, result, failed=failed)

    async def raised(self, error: BaseException) -> None:
        """Tell the gate that a running call raised, which may leave its outcome unknown."""
        if not leaves_outcome_unknown(error):
            await self.end(failed=True)
        elif self.stage is SdkStage.RUNNING and self.clearance:
            self.stage = SdkStage.CUT_OFF
            await asyncio.to_thread(self.clearance.record_unknown)


class SdkCalls:
    """The calls of one conversation, by the ids that the model gave them."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._open: dict[str, SdkCall] = {}
        self._ended: dict[tuple[str, int], SdkStage] = {}

    def __getitem__(self, call_id: str) -> SdkCall:
        """A run that was saved and resumed elsewhere brings calls that no hook has seen."""
        return self._open.setdefault(call_id, SdkCall())

    def holding(self, call_id: str) -> Decision | None:
        """The decision that holds this call for review, if one does."""
        clearance = self[call_id].clearance
        return clearance.decision if clearance and clearance.held else None

    async def check(self, call_id: str, tool: str, arguments: str, *, approved: bool) -> Clearance:
        """Ask the gate, unless it has answered: only a call that it held is worth asking about again."""
        call = self[call_id]
        try:
            args = json_text.loads(arguments.strip() or "{}", "arguments")
        except InputError as error:
            return Clearance(f"{UNCHECKED}: {error}")
        # The approval rule gets its numbers as floats, and so does the tool.
        asked = tool, json.loads(json_text.dumps(args))
        is_same = call.asked == asked and call.stage in (SdkStage.NOT_RUN, SdkStage.RUNNING)
        if call.clearance is None or not is_same or (call.clearance.held and approved):
            call.asked, call.stage = asked, SdkStage.NOT_RUN
            history = as_heard(call.history, subagent=call.by_subagent)
            action = {"tool": tool, "args": args, "text": call.text, "history": history}
            # In a thread, because a check may wait for a database or a server.
            call.clearance = await asyncio.to_thread(
                clear, self.conversation, action, call_id=call_id, approved=approved
            )
        return call.clearance

    def marked(self, items: list[Any], context: RunContextWrapper[Any] | None = None) -> list[Any]:
        """The model's input, with each call that failed or never ran marked so."""
        names = {item["call_id"]: item["name"] for item in items if item.get("type") == "function_call"}
        # From the end, since an id that a model repeats means its latest call.
        return [self._mark(item, names, context) for item in reversed(items)][::-1]

    async def answered(
        self, history: list[Any], response: ModelResponse, tools: Collection[str], *, subagent: bool
    ) -> None:
        """Note the calls that the model has made of these tools. Their checks will bring the conversation."""
        history = [*history, *response.to_input_items()]
        text = "\n".join(filter(None, map(ItemHelpers.extract_last_text, response.output)))
        made = [item for item in response.output if item.type == "function_call" and item.name in tools]
        for item in made:
            self._open[item.call_id] = SdkCall(text, history, subagent, (item.name, item.arguments))
        if not made:
            await asyncio.to_thread(tell, self.conversation, as_heard(history, subagent=subagent))

    def awaiting(self, tool: str, arguments: str) -> str | None:
        """The id of the call that is about to be invoked. The SDK gives a handoff its arguments alone."""
        waiting = (id for id, call in self._open.items() if call.stage is SdkStage.NOT_RUN)
        return next((id for id in waiting if self._open[id].made == (tool, arguments)), None)

    def _mark(self, item: Any, names: dict[str, str], context: RunContextWrapper[Any] | None) -> Any:
        if item.get("type") != "function_call_output":
            return item
        call_id, output = item["call_id"], str(item["output"])
        key = call_id, hash(output)
        if call := self._open.pop(call_id, None):
            self._ended[key] = call.stage
        if key not in self._ended:
            rejected = (
                context is not None and context.is_tool_approved(names.get(call_id, ""), call_id) is False
            )
            timed_out = output.startswith(f"Tool '{names.get(call_id)}' timed out")
            failed = rejected or output.startswith(_FAILURES)
            self._ended[key] = (
                SdkStage.CUT_OFF if timed_out else SdkStage.FAILED if failed else SdkStage.SUCCEEDED
            )
        # A call that was cut off may have had its effect, so it is neither a success nor a failure.
        if self._ended[key] in (SdkStage.CUT_OFF, SdkStage.RUNNING):
            return item | {"output": NO_ANSWER, "is_error": True}
        return item | {"is_error": self._ended[key] is not SdkStage.SUCCEEDED}
