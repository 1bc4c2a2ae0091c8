"""A LangGraph thread as the gate sees it: which conversation it is, and who wrote each message."""

import uuid
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Send

from tieout.gate.delegation import current_caller
from tieout.integrations.speakers import as_heard, handed_over
from tieout.transcripts.messages import Message, read_messages

_CONVERSATION, _HANDED_OVER = "tieout_conversation", "tieout_handed_over"


class Thread:
    """The state that one step of an agent works on. `step` is that step's `execution_info`."""

    def __init__(self, state: Any, config: RunnableConfig, step: Any, subagent: bool | None) -> None:
        self.messages = messages_in(state)
        self._settings = config.get("configurable", {})
        self._is_subagent = self._runs_in_a_tool() if subagent is None else subagent
        self.id = self._find_id(step)

    def history(self, *more: object) -> Iterator[Message]:
        """The messages for a check, and these after them."""
        return as_heard(chain(map(readable, self.messages), more), subagent=self._is_subagent)

    def stamp(self, message: BaseMessage) -> None:
        """Without a thread's id, it is the messages that carry the conversation's id on."""
        message.response_metadata[_CONVERSATION] = self.id

    def mark_tasks(self, command: Command[Any]) -> None:
        """Mark the user's messages that a tool adds, as one does that hands a task to another agent."""
        targets = command.goto if isinstance(command.goto, list | tuple) else [command.goto]
        states = [command.update, *(target.arg for target in targets if isinstance(target, Send))]
        for state in states:
            if not isinstance(state, dict) or (listed := state.get("messages")) is None:
                continue
            added = convert_to_messages(listed if isinstance(listed, list) else [listed])
            state["messages"] = [self._as_task(message) for message in added]

    def _as_task(self, message: BaseMessage) -> BaseMessage:
        if not isinstance(message, HumanMessage) or message in self.messages:
            return message
        return message.model_copy(
            update={"response_metadata": message.response_metadata | {_HANDED_OVER: True}}
        )

    def _runs_in_a_tool(self) -> bool:
        """The namespace shows a parent that has no gate: it lists the nodes around this one."""
        outer = str(self._settings.get("checkpoint_ns", "")).split("|")[:-1]
        return current_caller() is not None or any(node.partition(":")[0] == "tools" for node in outer)

    def _find_id(self, step: Any) -> str:
        caller = current_caller() if self._is_subagent else None
        if caller and caller.conversation_id:  # Or each delegation would bring fresh caps.
            return caller.conversation_id
        if (thread := self._settings.get("thread_id")) is not None:
            return str(thread)
        stamps = (message.response_metadata.get(_CONVERSATION) for message in reversed(self.messages))
        return str(next(filter(None, stamps), step.checkpoint_id if step else uuid.uuid4().hex))


def messages_in(state: Any) -> list[BaseMessage]:
    """The messages of a state or of an update, in any of the forms that LangGraph takes."""
    found = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    found = [found] if isinstance(found, BaseMessage) else found
    return [m for m in convert_to_messages(found) if m.type != "remove"] if isinstance(found, list) else []


def readable(message: BaseMessage) -> object:
    """The message for the gate. A provider's blocks that no reader knows are put in LangChain's form."""
    if _is_handed_over(message):
        return handed_over(str(message.text))
    is_blocks = isinstance(message, AIMessage) and isinstance(message.content, list)
    if is_blocks and read_messages([message], "messages")[0].unread:
        return message.model_copy(update={"content": message.content_blocks})
    return message


def _is_handed_over(message: BaseMessage) -> bool:
    """LangChain names a source on what its own middleware writes, such as a model's summary of the thread."""
    marked = _HANDED_OVER in message.response_metadata or "lc_source" in message.additional_kwargs
    return marked and isinstance(message, HumanMessage)
