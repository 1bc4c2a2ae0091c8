"""One request to the model in LangChain: the tools that its provider runs, and the check of its reply."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langchain_core.tracers._streaming import _StreamingCallbackHandler
from langgraph.constants import TAG_NOSTREAM

from tieout.errors import InputError
from tieout.gate.conversation import Conversation
from tieout.integrations.clearance import tell
from tieout.integrations.drafts import Drafts, Fallback, ReplyOptions, checks_replies
from tieout.integrations.middleware.threads import Thread, readable
from tieout.integrations.speakers import in_steps
from tieout.integrations.unchecked import UncheckedTools
from tieout.transcripts.messages import Message, read_messages

#: Keys that only the schema of an ordinary function has.
_OF_A_FUNCTION = frozenset({"function", "parameters", "input_schema", "properties"})


class ModelCall:
    """`request` is what to send next. It grows by a correction for each reply that is withheld."""

    def __init__(
        self,
        request: ModelRequest[Any],
        thread: Thread,
        conversation: Conversation,
        options: ReplyOptions,
        unchecked: UncheckedTools,
    ) -> None:
        self.request, self._thread, self._conversation = request, thread, conversation
        self._unchecked, self._checks = unchecked, checks_replies(conversation._rules)
        self._holds_text = self._checks and options.hold_text
        self._drafts = Drafts(conversation, options, structured=request.response_format is not None)
        self._ran: list[Message] = []
        for tool in request.tools:
            if isinstance(tool, dict) and tool and _OF_A_FUNCTION.isdisjoint(tool):
                unchecked.warn(*[str(tool[key]) for key in ("name", "type") if key in tool] or list(tool))

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """Keep the model's tokens from every stream. LangGraph then sends the node's message whole."""
        config = ensure_config()
        if self._holds_text:
            config["tags"] = [*config.get("tags", ()), TAG_NOSTREAM]
        if self._holds_text and isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
            config["callbacks"] = quiet = callbacks.copy()
            for handler in callbacks.handlers:  # `astream_events` pays no heed to the tag.
                if isinstance(handler, _StreamingCallbackHandler):
                    quiet.remove_handler(handler)
        token = var_child_runnable_config.set(config if self._holds_text else var_child_runnable_config.get())
        try:
            yield
        finally:
            var_child_runnable_config.reset(token)

    def review(self, response: ModelResponse[Any]) -> ModelResponse[Any] | None:
        """What the agent goes on with, or None if the model must be asked again."""
        message = next((each for each in response.result if isinstance(each, AIMessage)), None)
        if message is None:
            return response
        self._thread.stamp(message)
        self._note_provider_calls(message)
        reads_words = self._checks or any(rule.without_text for rule in self._conversation._rules)
        if reads_words and (system := self.request.system_message):
            tell(self._conversation, [system])  # A tool's own hook never sees the instructions.
        texts = [str(message.text), *_structured(message, response)]
        answer = self._drafts.review(texts, self._thread.history(*self._ran)) if self._checks else None
        if answer is None:
            return response
        if isinstance(answer, Fallback):
            self._thread.stamp(fallback := AIMessage(answer.text, name=message.name))
            return ModelResponse([fallback])
        asked = self.request.messages
        self.request = self.request.override(
            messages=[*asked, AIMessage(answer.draft), HumanMessage(answer.reason)]
        )
        return None

    def _note_provider_calls(self, message: AIMessage) -> None:
        own = {call["id"] for call in (*message.tool_calls, *message.invalid_tool_calls)}
        try:
            (read,) = read_messages([readable(message)], "messages")
        except InputError:  # The next check reports it.
            return
        if calls := tuple(call for call in read.calls if (call.id or None) not in own):
            self._ran += [step for step in in_steps(read) if step.results]
            for call in calls:
                self._unchecked.warn(call.name)
            self._unchecked.record(self._conversation, calls)


def _structured(message: AIMessage, response: ModelResponse[Any]) -> list[str]:
    """A structured reply may come as a call, which LangChain itself has answered."""
    answered = {each.tool_call_id for each in response.result if isinstance(each, ToolMessage)}
    calls = message.tool_calls if response.structured_response is not None else []
    return [json.dumps(call["args"], default=str) for call in calls if call["id"] in answered]
