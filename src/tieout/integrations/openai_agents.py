"""The gate for the OpenAI Agents SDK: a guarded copy of an agent."""

from collections.abc import Collection
from typing import Any

from tieout.errors import InputError, needs_extra
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision
from tieout.integrations.drafts import DEFAULT_TRIES, ReplyOptions

with needs_extra("openai-agents"):
    from agents import Agent, ToolApprovalItem

    from tieout.integrations.agents_sdk.copies import Copies
    from tieout.integrations.agents_sdk.hooks import Hooks, Watch

__all__ = ["decision_for", "guard"]


def guard(
    agent: Agent[Any],
    conversation: Conversation,
    *,
    unchecked: Collection[str] = (),
    subagent: bool | None = None,
    reply_tries: int = DEFAULT_TRIES,
    fallback: str | None = None,
    hold_text: bool = True,
) -> Agent[Any]:
    """A copy of an agent, and of those it hands off to, whose calls and replies one conversation checks.

    A tool or MCP server that the gate cannot stand in front of is refused, unless `unchecked` names it.
    `subagent` says whether the user's messages come from another agent; by default they do where the agent
    runs inside a tool. Under `[replies]` the model has `reply_tries` tries, after which the run gives the
    `fallback` text or raises `Blocked`. `hold_text` keeps text out of streams until it is checked.
    """
    if not isinstance(conversation, Conversation):
        raise InputError("guard takes one conversation: guard(agent, gate.conversation(ID))")
    watch = Watch(conversation, unchecked, subagent, ReplyOptions(reply_tries, fallback, hold_text))
    return Copies(watch).of(agent)


def decision_for(interruption: ToolApprovalItem) -> Decision | None:
    """Why the gate paused a run, with the `request` if there is one. None if the pause is not the gate's."""
    hooks = interruption.agent.hooks
    return hooks.watch.calls.holding(interruption.call_id or "") if isinstance(hooks, Hooks) else None
