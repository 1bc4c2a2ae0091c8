"""An agent's hooks, which are the only place where the SDK shows the whole conversation."""

from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

from agents import Agent, AgentHooks, ModelResponse, RunContextWrapper, Tool

from tieout.errors import InputError
from tieout.integrations.agents_sdk.calls import SdkCalls
from tieout.integrations.agents_sdk.tools import is_guarded


class Hooks(AgentHooks[Any]):
    """An agent has one set of hooks, so these pass every event on to those that it had."""

    def __init__(self, calls: SdkCalls, unchecked: Collection[str], own: AgentHooks[Any] | None) -> None:
        self.calls, self._unchecked, self._own = calls, unchecked, own or AgentHooks()
        self._asked: WeakKeyDictionary[RunContextWrapper[Any], list[Any]] = WeakKeyDictionary()

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        self._asked[context] = self.calls.marked(input_items, context)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        tools = {tool.name for tool in agent.tools if is_guarded(tool)}
        await self.calls.answered(self._asked.pop(context, []), response, tools)
        await self._own.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        from_server = getattr(tool, "_mcp_tool_binding", None) is not None and bool(agent.mcp_servers)
        if not (is_guarded(tool) or from_server or tool.name in self._unchecked):
            cause = "came to the agent after it was guarded, so the gate cannot check it"
            raise InputError(f"agent {agent.name!r}: {tool.name!r} {cause}")
        await self._own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_tool_end(*args, **kwargs)

    async def on_start(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_start(*args, **kwargs)

    async def on_end(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_end(*args, **kwargs)

    async def on_handoff(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_handoff(*args, **kwargs)
