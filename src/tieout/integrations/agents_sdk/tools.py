"""A function tool with the gate in its approval rule, its guardrails and its invocation."""

import asyncio
import copy
import json
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolOutputText,
)
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from tieout.gate.delegation import running_tool
from tieout.integrations.agents_sdk.calls import SdkCalls, SdkStage
from tieout.integrations.clearance import Clearance

_NAME = "tieout"


def guarded_tool(tool: FunctionTool, calls: SdkCalls) -> FunctionTool:
    """A copy of the tool, of which each call is checked and recorded."""
    guard, guarded = _Guard(tool, calls), copy.copy(tool)
    guarded.needs_approval, guarded.on_invoke_tool = guard.needs_approval, guard.invoke
    # Nearest the tool on both sides.
    guarded.tool_input_guardrails = [
        *(tool.tool_input_guardrails or ()),
        ToolInputGuardrail(guard.before, _NAME),
    ]
    guarded.tool_output_guardrails = [
        ToolOutputGuardrail(guard.after, _NAME),
        *(tool.tool_output_guardrails or ()),
    ]
    return guarded


def is_guarded(tool: object, calls: SdkCalls) -> bool:
    """Whether this conversation checks the tool's calls."""
    rails = (tool.tool_input_guardrails if isinstance(tool, FunctionTool) else None) or ()
    owners = (getattr(rail.guardrail_function, "__self__", None) for rail in rails)
    return any(isinstance(owner, _Guard) and owner._calls is calls for owner in owners)


class _Guard:
    def __init__(self, tool: FunctionTool, calls: SdkCalls) -> None:
        self._tool, self._calls = tool, calls
        # The SDK turns a tool's exception into text for the model. Only this function hears of it.
        self._reporting = set_function_tool_failure_error_function(copy.copy(tool), self._failed)

    async def needs_approval(
        self, context: RunContextWrapper[Any], args: dict[str, Any], call_id: str
    ) -> bool:
        call, arguments = self._calls[call_id], json.dumps(args)
        own = await evaluate_function_tool_approval(self._tool, context, arguments, call_id)
        # Where the tool asks for approval itself, the check comes after it, so that it is not stale by then.
        call.pausing = own.outcome == "require_approval"
        if not call.pausing:
            clearance = await self._calls.check(call_id, self._tool.name, arguments, approved=False)
            call.pausing = clearance.held
        return call.pausing

    async def before(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        if self._calls[context.tool_call_id].pausing and not _approved(context):
            return ToolGuardrailFunctionOutput.allow()  # A run may ask its guardrails before it pauses.
        clearance = await self._check(context, context.tool_arguments)
        if clearance.allowed:
            return ToolGuardrailFunctionOutput.allow(clearance.decision)
        return ToolGuardrailFunctionOutput.reject_content(clearance.reason, clearance.decision)

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        """However the SDK came here, the tool runs only on the gate's word."""
        call, clearance = self._calls[context.tool_call_id], await self._check(context, arguments)
        if not clearance.allowed:
            return clearance.reason
        call.stage = SdkStage.RUNNING
        try:
            with running_tool():
                return await self._reporting.on_invoke_tool(context, arguments)
        except asyncio.CancelledError:
            call.stage = SdkStage.CUT_OFF
            raise
        except Exception as error:
            await call.raised(error)
            raise

    async def after(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Not in `invoke`, which also returns when an agent that serves as a tool has only paused."""
        result = data.output.text if isinstance(data.output, ToolOutputText) else data.output
        await self._calls[data.context.tool_call_id].end(result)
        return ToolGuardrailFunctionOutput.allow()

    async def _failed(self, context: Any, error: Exception) -> Any:
        await self._calls[context.tool_call_id].raised(error)
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=self._tool, context=context, error=error
        )

    async def _check(self, context: ToolContext[Any], arguments: str) -> Clearance:
        return await self._calls.check(
            context.tool_call_id, self._tool.name, arguments, approved=_approved(context)
        )


def _approved(context: ToolContext[Any]) -> bool:
    return context.is_tool_approved(context.qualified_tool_name, context.tool_call_id) is True
