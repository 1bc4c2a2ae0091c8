"""Guarded copies of agents, which stay guarded when they are cloned or changed."""

import dataclasses
import functools
import weakref
from typing import Any, cast

from agents import Agent, FunctionTool, Handoff, Model, RunContextWrapper, Tool

from tieout.errors import InputError
from tieout.integrations.agents_sdk import model
from tieout.integrations.agents_sdk.handoffs import guarded_handoff, is_guarded_handoff
from tieout.integrations.agents_sdk.hooks import Hooks, Watch
from tieout.integrations.agents_sdk.tools import guarded_tool, is_guarded
from tieout.integrations.clearance import log


class Copies:
    """Makes the copies for one conversation."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        # Each original is kept too, so that no later agent can come by its id.
        self._made: dict[int, tuple[Agent[Any], Agent[Any]]] = {}

    def of(self, agent: Agent[Any]) -> Agent[Any]:
        """The guarded copy. Whatever the gate cannot check is refused, unless it has been accepted."""
        if isinstance(agent, GuardedAgent) and agent._copies is self:
            return agent
        if id(agent) not in self._made:
            for tool in agent.tools:
                if not isinstance(tool, FunctionTool):
                    self._excuse(agent, tool.name, "is not a function tool, so the gate cannot check it")
            guarded = agent.clone()
            guarded.__class__ = _guarded_class(cast(type, type(agent)))
            self._made[id(agent)] = agent, guarded  # Before its handoffs, which may lead back to it.
            self.secure(guarded)
        return self._made[id(agent)][1]

    def secure(self, agent: Agent[Any]) -> None:
        """Guard each part of a copy that is not guarded yet."""
        cast(GuardedAgent, agent)._copies = self
        for server in agent.mcp_servers:
            self._excuse(agent, server.name, "is an MCP server: put `tieout mcp` in front of it")
        tools = [self._tool(agent, tool) for tool in agent.tools]
        if any(new is not old for new, old in zip(tools, agent.tools, strict=True)):
            agent.tools = tools  # The SDK takes any assignment for a change under the runs in progress.
        if not (isinstance(agent.hooks, Hooks) and agent.hooks.watch is self.watch):
            agent.hooks = Hooks(self.watch, agent.hooks)
        agent.handoffs = [
            self._handoff(way) if isinstance(way, Handoff) else self.of(way) for way in agent.handoffs
        ]
        self._check_replies(agent)

    def _tool(self, agent: Agent[Any], tool: Tool) -> Tool:
        if not isinstance(tool, FunctionTool):
            self.watch.unchecked.warn(tool.name)
            return tool
        if is_guarded(tool, self.watch.calls):
            return tool
        if tool._agent_instance and not isinstance(tool._agent_instance.hooks, Hooks):
            self._excuse(agent, tool.name, "runs an agent that is not guarded: use guard(...).as_tool(...)")
        return guarded_tool(tool, self.watch.calls)

    def _handoff(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        if is_guarded_handoff(handoff, self.watch.calls):
            return handoff
        guarded = guarded_handoff(handoff, self.watch.calls, self.of)
        # A saved run finds its agents through this reference.
        if handoff._agent_ref and isinstance(target := handoff._agent_ref(), Agent):
            guarded._agent_ref = weakref.ref(self.of(target))
        return guarded

    def _check_replies(self, agent: Agent[Any]) -> None:
        watch, own = self.watch, agent.model
        if watch.replies is None or (
            isinstance(own, model.CheckedModel) and own.unchecked is watch.unchecked
        ):
            return
        if not isinstance(own, Model):  # The SDK would drop the settings that it chose for this name.
            agent.model_settings = dataclasses.replace(agent.model_settings)
        agent.model = model.CheckedModel(
            own, watch.calls.conversation, watch.replies, watch.unchecked, watch.latest.get
        )

    def _excuse(self, agent: Agent[Any], name: str, cause: str) -> None:
        if name not in self.watch.unchecked.accepted:
            raise InputError(
                f"agent {agent.name!r}: {name!r} {cause}. To accept that, pass unchecked=[{name!r}]"
            )


class GuardedAgent(Agent[Any]):
    """For an agent of a subclass, this comes before its own class."""

    _copies: Copies | None = None

    def clone(self, **changes: Any) -> Agent[Any]:
        """A clone that is guarded too, in whatever the changes add to it."""
        cloned = super().clone(**changes)
        if self._copies:
            self._copies.secure(cloned)
        return cloned

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        """The SDK calls this before each request to the model, so it catches what was added in place."""
        # A copy made by `dataclasses.replace` has only the fields.
        copies = self._copies or (Copies(self.hooks.watch) if isinstance(self.hooks, Hooks) else None)
        if copies:
            copies.secure(self)
        if copies and copies.watch.replies:
            model.enter_turn(run_context)
            if not model.is_checking():
                log.warning(
                    "RunConfig sets the model, so a false reply is not retried or kept out of a stream"
                )
        return await super().get_all_tools(run_context)


@functools.cache
def _guarded_class(own: type) -> type:
    if own is Agent:
        return GuardedAgent
    return own if issubclass(own, GuardedAgent) else type(own.__name__, (GuardedAgent, own), {})
