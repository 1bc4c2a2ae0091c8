"""The few values that every format is read into."""

from typing import Any, Literal

import msgspec

from tieout.transcripts.moments import Moment

Role = Literal["system", "user", "assistant", "tool"]


class ToolCall(msgspec.Struct, frozen=True):
    """`id` is empty where the format has none. `garbled` holds arguments that were not a JSON object."""

    id: str
    name: str
    args: dict[str, Any]
    garbled: str | None = None
    args_missing: bool = False
    """The log says that the call was made, but not with what. `args` is then empty."""

    @property
    def has_arguments(self) -> bool:
        """Whether `args` holds what the call was made with."""
        return not self.args_missing and self.garbled is None


class ToolResult(msgspec.Struct, frozen=True):
    """The flags are the format's own. `results.outcome_of` decides how the call ended."""

    call_id: str
    name: str
    content: str
    is_error: bool = False
    is_unknown: bool = False
    """Nobody knows whether the call took effect, as after a time-out. This outranks `is_error`."""


class Message(msgspec.Struct, frozen=True):
    """A message that holds results alone has the role `tool`, whatever its format calls it."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()
    time: Moment = None
    unread: tuple[str, ...] = ()
    """What may be a call and could not be read, each as a phrase such as "a part of type 'x'"."""
    handed_over: bool = False
    """The text has the role `user`, but is the task that one agent gave to another."""

    @property
    def is_from_user(self) -> bool:
        """Whether a person wrote the text, so that it can confirm or vouch for something."""
        return self.role == "user" and not self.handed_over

    @property
    def is_dialogue(self) -> bool:
        """Whether it holds words that passed between the agent and the person whom it serves."""
        return bool(self.text) and (self.role == "assistant" or self.is_from_user)

    def identity(self) -> dict[str, object]:
        """What tells it from other messages. Stored conversations hold digests of this, so it is fixed."""
        return {
            "role": self.role,
            "text": self.text,
            "calls": [_fields(call, "id", "name", "args", "garbled") for call in self.calls],
            "results": [_fields(result, "call_id", "name", "content", "is_error") for result in self.results],
            "time": self.time,
        }


def _fields(value: object, *names: str) -> dict[str, object]:
    return {name: getattr(value, name) for name in names}


class Transcript(msgspec.Struct, frozen=True, kw_only=True):
    """One conversation of a log. `index` counts the conversations of its `file`, from 0."""

    file: str = ""
    index: int = 0
    line: int
    messages: list[Message]
    id: str | None = None
    instructions: str = ""
    """A system prompt that the log keeps apart, so that it shifts no message's index."""
    time: Moment = None
    agent: str | None = None
    context: dict[str, Any] = {}
    tools: dict[str, str] = {}
    """The tools that the log says the model was offered, each with its description, which may be empty."""
    unread: tuple[str, ...] = ()
    """As in a message, for what belongs to none of them, such as a span."""
