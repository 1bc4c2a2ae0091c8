"""A model whose replies pass the gate before the SDK sees them.

The SDK's output guardrails can only end a run, and only after the text has been streamed. A model is the
one place from which another try can be asked for.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from agents import Agent, Model, ModelResponse, RunConfig, RunContextWrapper, Usage
from agents.items import TResponseStreamEvent
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import (
    ResponseCompletedEvent,
    ResponseOutputMessage,
    ResponseOutputText,
    ResponseTextDeltaEvent,
)

from tieout.errors import InputError
from tieout.gate.conversation import Conversation
from tieout.integrations.agents_sdk.turns import ModelTurn, calls_in, texts_in, ungated_items
from tieout.integrations.drafts import Correction, Drafts, Fallback, ReplyOptions
from tieout.integrations.speakers import as_heard
from tieout.integrations.unchecked import UncheckedTools

_POSITIONAL = (
    "system_instructions",
    "input",
    "model_settings",
    "tools",
    "output_schema",
    "handoffs",
    "tracing",
)
_FAILURES = frozenset({"error", "response.error", "response.failed", "response.incomplete"})


@dataclass(frozen=True)
class _Run:
    context: RunContextWrapper[Any]
    config: RunConfig | None


_RUN: ContextVar[_Run | None] = ContextVar("tieout_run", default=None)


def enter_turn(context: RunContextWrapper[Any]) -> None:
    """Note the run that is about to ask its model.

    The run's provider resolves a model's name, and the SDK shows its settings to no hook and no model. So
    they are read from the SDK's own frames. To guess the provider could send a conversation to a stranger.
    """
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("run_config"), RunConfig):
        frame = frame.f_back
    _RUN.set(_Run(context, frame.f_locals["run_config"] if frame else None))


def is_checking() -> bool:
    """False where the run's settings put another model in the place of the agent's."""
    run = _RUN.get()
    return run is not None and run.config is not None and run.config.model is None


async def check_once(
    conversation: Conversation,
    options: ReplyOptions,
    turn: ModelTurn,
    agent: Agent[Any],
    response: ModelResponse,
) -> None:
    """Check a reply that cannot be asked for again. The fallback can replace only a reply of words alone."""
    has_calls = any(item.type == "function_call" for item in response.output)
    drafts = Drafts(conversation, options, structured=has_calls or agent.output_type not in (None, str))
    history = as_heard([*turn.history, *ungated_items(response.output)], subagent=turn.by_subagent)
    answer = await asyncio.to_thread(drafts.review, texts_in(response.output), history, last=True)
    for item in response.output:
        if isinstance(item, ResponseOutputMessage) and isinstance(answer, Fallback):
            item.content = _message(answer.text).content


@dataclass(eq=False)
class CheckedModel(Model):
    """`own` is the agent's model or its name. `turn_of` gives what the hooks made of a run's request."""

    own: str | Model | None
    conversation: Conversation
    options: ReplyOptions
    unchecked: UncheckedTools
    turn_of: Callable[[RunContextWrapper[Any]], ModelTurn | None]

    @property
    def model(self) -> object:
        """The model's name, where the SDK looks for it."""
        return getattr(self.own, "model", None) if isinstance(self.own, Model) else self.own

    def resolved(self) -> Model:
        """The model that answers."""
        if isinstance(self.own, Model):
            return self.own
        if (run := _RUN.get()) is None or run.config is None:
            raise InputError("to have its replies checked, give the agent a Model object in place of a name")
        return run.config.model_provider.get_model(self.own)

    def get_retry_advice(self, request: Any) -> Any:
        return self.resolved().get_retry_advice(request)

    def _get_request_settings(self, *args: Any, **kwargs: Any) -> Any:
        return self.resolved()._get_request_settings(*args, **kwargs)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        if isinstance(self.own, Model):
            await self.own._cleanup_on_run_end(owner)

    async def close(self) -> None:
        if isinstance(self.own, Model):
            await self.own.close()

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        """Ask until a reply passes or the tries run out. The usage counts every try."""
        tries, spent = _Tries(self, args, kwargs), Usage()
        while True:
            response = await self.resolved().get_response(**tries.request)
            answer = await tries.review(response.output)
            if answer is None and not tries.corrected:
                return response
            spent.add(response.usage)
            if answer is None:
                return replace(response, usage=spent)
            if isinstance(answer, Fallback):
                return replace(response, output=[_message(answer.text)], usage=spent)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        """The same for a stream. With `hold_text`, its events wait for the check."""
        tries = _Tries(self, args, kwargs)
        while True:
            held: list[Any] = []
            async for event in self.resolved().stream_response(*tries.positional(), **tries.keywords()):
                if self.options.hold_text or event.type == "response.completed":
                    held.append(event)
                else:
                    yield event
            if (released := await tries.release(held)) is not None:
                for event in released:
                    yield event
                return


class _Tries:
    """One request of the SDK's, with the corrections that are added to it."""

    def __init__(self, model: CheckedModel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.request = dict(zip(_POSITIONAL, args, strict=False)) | kwargs
        self.corrected = False
        self._model, self._run = model, _RUN.get()
        turn = model.turn_of(self._run.context) if self._run else None
        self._turn = turn or ModelTurn(_items(self.request["input"]), by_subagent=False)
        self._ran: list[Any] = []
        schema = self.request["output_schema"]
        structured = schema is not None and not schema.is_plain_text()
        self._drafts = Drafts(model.conversation, model.options, structured=structured)

    def positional(self) -> list[Any]:
        return [self.request[name] for name in _POSITIONAL]

    def keywords(self) -> dict[str, Any]:
        return {name: value for name, value in self.request.items() if name not in _POSITIONAL}

    async def review(self, output: list[Any]) -> Correction | Fallback | None:
        self._ran += (ungated := ungated_items(output))
        history = as_heard([*self._turn.history, *self._ran], subagent=self._turn.by_subagent)
        answer = await asyncio.to_thread(self._drafts.review, texts_in(output), history)
        if answer is not None:  # No hook will see this response, but its hosted tools have run.
            await asyncio.to_thread(self._model.unchecked.record, self._model.conversation, calls_in(ungated))
        if isinstance(answer, Correction):
            # A conversation that the provider keeps has the input and the draft already.
            draft = {"role": "assistant", "content": answer.draft}
            known = [] if self.request.get("conversation_id") else [*_items(self.request["input"]), draft]
            self.request["input"], self.corrected = [*known, {"role": "user", "content": answer.reason}], True
        return answer

    async def release(self, events: list[Any]) -> list[Any] | None:
        """The events of one try that may go on, or None if the model must be asked again."""
        end = next((event for event in events if event.type == "response.completed"), None)
        if end is None:  # The stream broke off, so what it held has not been checked.
            return [_with_output(event, []) for event in events if event.type in _FAILURES]
        done = [event.item for event in events if event.type == "response.output_item.done"]
        answer = await self.review(end.response.output or done)
        if isinstance(answer, Correction):
            self._count(end.response.usage)
            return None
        return events if answer is None else list(_stream_of(answer.text, end))

    def _count(self, usage: Any) -> None:
        """The SDK counts only the response that ends a stream."""
        spent = Usage(requests=1)
        for name in ("input_tokens", "output_tokens", "total_tokens"):
            setattr(spent, name, getattr(usage, name, 0))
        if self._run:
            self._run.context.usage.add(spent)


def _items(given: str | list[Any]) -> list[Any]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def _message(text: str) -> ResponseOutputMessage:
    content = ResponseOutputText(type="output_text", text=text, annotations=[])
    return ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[content]
    )


def _stream_of(text: str, end: ResponseCompletedEvent) -> Iterator[TResponseStreamEvent]:
    message = _message(text)
    yield ResponseTextDeltaEvent(
        type="response.output_text.delta",
        delta=text,
        item_id=message.id,
        output_index=0,
        content_index=0,
        logprobs=[],
        sequence_number=end.sequence_number,
    )
    yield _with_output(end, [message])


def _with_output(event: Any, output: list[Any]) -> Any:
    if getattr(event, "response", None) is None:
        return event
    return event.model_copy(update={"response": event.response.model_copy(update={"output": output})})
