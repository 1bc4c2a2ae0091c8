"""The gate for the OpenAI Agents SDK: a guarded copy of an agent."""

import copy
import weakref
from collections.abc import Collection
from typing import Any

from tieout.errors import InputError, needs_extra
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, Handoff, RunContextWrapper, Tool, ToolApprovalItem

    from tieout.integrations.agents_sdk.calls import SdkCalls
    from tieout.integrations.agents_sdk.hooks import Hooks
    from tieout.integrations.agents_sdk.tools import guarded_tool

__all__ = ["decision_for", "guard"]


def guard(agent: Agent[Any], conversation: Conversation, *, unchecked: Collection[str] = ()) -> Agent[Any]:
    """A copy of an agent, and of those it hands off to, whose tool calls are checked in one conversation.

    A tool or MCP server that the gate cannot stand in front of is refused, unless `unchecked` names it.
    """
    if not isinstance(conversation, Conversation):
        raise InputError("guard takes one conversation: guard(agent, gate.conversation(ID))")
    return _Copies(SdkCalls(conversation), {unchecked} if isinstance(unchecked, str) else set(unchecked)).of(
        agent
    )


def decision_for(interruption: ToolApprovalItem) -> Decision | None:
    """Why the gate paused a run, with the `request` if there is one. None if the pause is not the gate's."""
    hooks = interruption.agent.hooks
    return hooks.calls.holding(interruption.call_id or "") if isinstance(hooks, Hooks) else None


class _Copies:
    def __init__(self, calls: SdkCalls, unchecked: set[str]) -> None:
        self._calls, self._unchecked = calls, unchecked
        # Each original is kept too, so that no later agent can come by its id.
        self._made: dict[int, tuple[Agent[Any], Agent[Any]]] = {}

    def of(self, agent: Agent[Any]) -> Agent[Any]:
        if id(agent) not in self._made:
            for server in agent.mcp_servers:
                self._excuse(agent, server.name, "is an MCP server: put `tieout mcp` in front of it")
            guarded = agent.clone(
                tools=[self._tool(agent, tool) for tool in agent.tools],
                hooks=Hooks(self._calls, self._unchecked, agent.hooks),
            )
            self._made[id(agent)] = agent, guarded  # Before its handoffs, which may lead back to it.
            guarded.handoffs = [
                self._handoff(way) if isinstance(way, Handoff) else self.of(way) for way in agent.handoffs
            ]
        return self._made[id(agent)][1]

    def _tool(self, agent: Agent[Any], tool: Tool) -> Tool:
        if not isinstance(tool, FunctionTool):
            self._excuse(agent, tool.name, "is not a function tool, so the gate cannot check it")
            return tool
        if tool._agent_instance and not isinstance(tool._agent_instance.hooks, Hooks):
            self._excuse(agent, tool.name, "runs an agent that is not guarded: use guard(...).as_tool(...)")
        return guarded_tool(tool, self._calls)

    def _handoff(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self.of(await handoff.on_invoke_handoff(context, arguments))

        guarded = copy.copy(handoff)
        guarded.on_invoke_handoff = invoke
        # A saved run finds its agents through this reference.
        if handoff._agent_ref and isinstance(target := handoff._agent_ref(), Agent):
            guarded._agent_ref = weakref.ref(self.of(target))
        return guarded

    def _excuse(self, agent: Agent[Any], name: str, cause: str) -> None:
        if name not in self._unchecked:
            raise InputError(
                f"agent {agent.name!r}: {name!r} {cause}. To accept that, pass unchecked=[{name!r}]"
            )
