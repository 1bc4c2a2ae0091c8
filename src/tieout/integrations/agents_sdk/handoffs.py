"""A handoff with the gate in front of it. To the model it is a tool, and its callback can do anything."""

import copy
import inspect
import uuid
from collections.abc import Callable
from typing import Any

from agents import Agent, Handoff, RunContextWrapper

from tieout.errors import TieoutError
from tieout.integrations.agents_sdk.calls import SdkCalls, SdkStage


def is_call(handoff: Handoff[Any, Any]) -> bool:
    """False for a plain transfer, which has the SDK's own name and no arguments for a rule to read."""
    takes_arguments = bool(handoff.input_json_schema.get("properties"))
    return takes_arguments or not handoff.tool_name.startswith("transfer_to_")


def guarded_handoff(
    handoff: Handoff[Any, Any], calls: SdkCalls, guarded_agent: Callable[[Agent[Any]], Agent[Any]]
) -> Handoff[Any, Any]:
    """A copy that is checked as a call, and that leads to a guarded agent."""
    guard, guarded = _HandoffGuard(handoff, calls, guarded_agent), copy.copy(handoff)
    guarded.on_invoke_handoff, guarded.failure_error_function = guard.invoke, guard.failed
    return guarded


def is_guarded_handoff(handoff: Handoff[Any, Any], calls: SdkCalls) -> bool:
    """Whether this conversation checks the handoff."""
    owner = getattr(handoff.on_invoke_handoff, "__self__", None)
    return isinstance(owner, _HandoffGuard) and owner.calls is calls


class _HandoffRefused(TieoutError):
    """Carries the gate's reason to the function that tells the model of a failed handoff."""


class _HandoffGuard:
    def __init__(
        self, handoff: Handoff[Any, Any], calls: SdkCalls, guarded_agent: Callable[[Agent[Any]], Agent[Any]]
    ) -> None:
        self._handoff, self.calls, self._guarded_agent = handoff, calls, guarded_agent

    async def invoke(self, context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        if not is_call(self._handoff):
            return self._guarded_agent(await self._handoff.on_invoke_handoff(context, arguments))
        name = self._handoff.tool_name
        call_id = self.calls.awaiting(name, arguments) or uuid.uuid4().hex
        clearance = await self.calls.check(call_id, name, arguments, approved=False)
        if not clearance.allowed:  # The SDK has no pause for a handoff.
            raise _HandoffRefused(clearance.refusal)
        call = self.calls[call_id]
        call.stage = SdkStage.RUNNING
        try:
            target = await self._handoff.on_invoke_handoff(context, arguments)
        except Exception as error:
            await call.raised(error)
            raise
        await call.end()
        return self._guarded_agent(target)

    async def failed(self, context: RunContextWrapper[Any], error: Exception) -> str:
        if isinstance(error, _HandoffRefused):
            return str(error)
        if self._handoff.failure_error_function is None:
            raise error
        told = self._handoff.failure_error_function(context, error)
        return await told if inspect.isawaitable(told) else told
