"""An agent's hooks, which are the only place where the SDK shows the whole conversation."""

import asyncio
from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

from agents import Agent, AgentHooks, FunctionTool, Handoff, ModelResponse, RunContextWrapper, Tool
from agents.tool_context import ToolContext

from tieout.errors import InputError
from tieout.gate.conversation import Conversation
from tieout.gate.delegation import current_caller
from tieout.integrations.agents_sdk import model
from tieout.integrations.agents_sdk.calls import SdkCalls
from tieout.integrations.agents_sdk.handoffs import is_call
from tieout.integrations.agents_sdk.tools import is_guarded
from tieout.integrations.agents_sdk.turns import ModelTurn, Tasks, calls_in, ungated_items
from tieout.integrations.drafts import ReplyOptions, checks_replies
from tieout.integrations.unchecked import UncheckedTools


class Watch:
    """What all the agents of one `guard` share."""

    def __init__(
        self,
        conversation: Conversation,
        unchecked: Collection[str],
        subagent: bool | None,
        replies: ReplyOptions,
    ) -> None:
        self.calls, self.unchecked, self.subagent = (
            SdkCalls(conversation),
            UncheckedTools(unchecked),
            subagent,
        )
        self.replies = replies if checks_replies(conversation._rules) else None
        self.tasks = Tasks()
        self.latest: WeakKeyDictionary[RunContextWrapper[Any], ModelTurn] = WeakKeyDictionary()
        self.before_handoff: WeakKeyDictionary[RunContextWrapper[Any], list[Any]] = WeakKeyDictionary()


class Hooks(AgentHooks[Any]):
    """An agent has one set of hooks, so these pass every event on to those that it had."""

    def __init__(self, watch: Watch, own: AgentHooks[Any] | None) -> None:
        self.watch, self._own = watch, own or AgentHooks()

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        """Keep the model's input, which is the history for the checks of its answer."""
        watch = self.watch
        if (before := watch.before_handoff.pop(context, None)) is not None:
            watch.tasks.note(before, input_items)
        instructions = [{"role": "system", "content": system_prompt}] if system_prompt else []
        history = [*instructions, *watch.tasks.marked(watch.calls.marked(input_items, context))]
        in_a_tool = current_caller() is not None or isinstance(context, ToolContext)
        watch.latest[context] = ModelTurn(history, in_a_tool if watch.subagent is None else watch.subagent)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        """Record the hosted tools that ran, and note the calls that are about to be checked."""
        watch, turn = self.watch, self.watch.latest.get(context, ModelTurn([], by_subagent=False))
        if ungated := calls_in(ungated_items(response.output)):
            await asyncio.to_thread(watch.unchecked.record, watch.calls.conversation, ungated)
        if watch.replies and not model.is_checking():
            await model.check_once(watch.calls.conversation, watch.replies, turn, agent, response)
        tools = {tool.name for tool in agent.tools if isinstance(tool, FunctionTool)}
        tools |= {way.tool_name for way in agent.handoffs if isinstance(way, Handoff) and is_call(way)}
        await watch.calls.answered(turn.history, response, tools, subagent=turn.by_subagent)
        await self._own.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        """Stop the run if a tool is about to run that the gate does not stand in front of."""
        from_server = getattr(tool, "_mcp_tool_binding", None) is not None and bool(agent.mcp_servers)
        if not (
            is_guarded(tool, self.watch.calls) or from_server or tool.name in self.watch.unchecked.accepted
        ):
            cause = "came to the agent after it was guarded, so the gate cannot check it"
            raise InputError(f"agent {agent.name!r}: {tool.name!r} {cause}")
        await self._own.on_tool_start(context, agent, tool)

    async def on_handoff(
        self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]
    ) -> None:
        """Keep the input so far, to tell which messages the handoff adds."""
        if turn := self.watch.latest.get(context):
            self.watch.before_handoff[context] = turn.history
        await self._own.on_handoff(context, agent=agent, source=source)

    async def on_tool_end(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_tool_end(*args, **kwargs)

    async def on_start(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_start(*args, **kwargs)

    async def on_end(self, *args: Any, **kwargs: Any) -> None:
        await self._own.on_end(*args, **kwargs)
