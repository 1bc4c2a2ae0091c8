"""What a format can tell the readers. Each format fills in only the hooks that it needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from tieout.transcripts import fields
from tieout.transcripts.fields import Item
from tieout.transcripts.types import Message, ToolCall, ToolResult


class Unread(msgspec.Struct, frozen=True):
    """Something that may be a call, as a phrase such as "a part of type 'x'"."""

    what: str


class Instruction(msgspec.Struct, frozen=True):
    """A system prompt inside a message that may also hold the user's words."""

    text: str


class Restated(msgspec.Struct, frozen=True):
    """A call that counts only if no earlier message made it under the same id."""

    call: ToolCall


Piece = str | ToolCall | ToolResult | Unread | Instruction | Restated
PartReader = Callable[[Item], Sequence[Piece]]


class TraceSpan(msgspec.Struct, kw_only=True):
    """One timed step of a trace, from any tracer. Times are in nanoseconds since 1970, or 0."""

    trace: str
    id: str = ""
    parent: str = ""
    name: str = ""
    start: int = 0
    end: int = 0
    attributes: Item = {}
    thread: str | None = None
    """The id of its conversation."""
    error: str | None = None
    has_ended: bool = False
    is_fragment: bool = False
    """Other records with its id hold the rest of it."""
    line: int = 0
    file: int = 0


class ModelExchange(msgspec.Struct, frozen=True):
    """A span's request to a model, and the answer. Of several copies, the first that can be read counts."""

    requests: Sequence[Any]
    responses: Sequence[Any]
    sums_up: bool = False
    """It is an agent's whole run, so it counts only where the spans beneath it hold no messages."""
    settings: Item = {}
    """What a request holds beside its messages, such as `tools` and `instructions`."""
    response_id: str | None = None


class ToolRun(msgspec.Struct, frozen=True):
    """A span in which a tool ran. None stands for what was not recorded."""

    name: object
    call_id: object
    arguments: Any
    result: Any
    description: object = None


class Passage(msgspec.Struct, frozen=True):
    """A span that is marked neither as a request to a model nor as a tool's run, with what it recorded."""

    given: Any = None
    result: Any = None
    is_untyped: bool = False
    """Its tracer gives this kind to any function unless told otherwise, so it may well be a tool's."""


SpanReading = ModelExchange | ToolRun | Passage | Unread


class LogFormat(msgspec.Struct, frozen=True, kw_only=True):
    """A hook returns None for what is not in its format, and raises ValueError for what is but is broken."""

    parts: Mapping[str, PartReader] = {}
    """For each `type` of a part of a message, or of an item that stands in a message's place."""
    harmless: frozenset[str] = frozenset()
    """The types of parts that are neither words nor calls."""
    part: Callable[[Item], Sequence[Piece] | None] | None = None
    """Reads a part that a fixed `type` does not tell."""
    message: Callable[[Item], Item | None] | None = None
    """Rewrites a message as one with a `role` and `content`, and perhaps `tool_calls` and `handed_over`."""
    usual_message: Callable[[Item], Message | None] | None = None
    """A short way for a message that has no room for anything unknown. It gives what the long way would."""
    usual_call: Callable[[Item], ToolCall | None] | None = None
    """The same for one of the `tool_calls` in a message of OpenAI's chat."""
    reply: Callable[[Any], list[Any] | None] | None = None
    """The messages in a model's response."""
    is_chunk: Callable[[Item], bool] | None = None
    stream: Callable[[list[Item]], list[Any]] | None = None
    """The messages that the chunks of one or more streamed responses add up to."""
    is_quiet: Callable[[Item], bool] | None = None
    """Whether a record may be a chunk without messages. It is one only beside sure chunks of this format."""
    message_id: Callable[[Any], str | None] | None = None
    """The id under which a message comes again, in a later state or a later chunk."""
    conversations: Callable[[Item], list[Any] | None] | None = None
    """The conversations in a record that holds several, or one in a form of its own. Keep its other keys."""
    envelope: Callable[[Item], Item | None] | None = None
    """What is to be searched for calls in one of its records, beside the conversations or spans."""
    spans: Callable[[Item], list[TraceSpan] | None] | None = None
    """The spans in a record of a trace export."""
    span: Callable[[TraceSpan], SpanReading | None] | None = None
    """What a span records. It pops the attributes that it reads, and the rest are searched for calls."""
    long_lists: tuple[str, ...] = ()
    """The keys of the lists that make a file big. Each of their items is read on its own."""


def text_part(part: Item) -> list[Piece]:
    """Reads a part that holds words."""
    return [fields.as_text(fields.first(part, "text", "content", "refusal"))]


def call_part(part: Item) -> list[Piece]:
    """Reads a part that is a call in the usual fields."""
    return [fields.read_call(part)]


def result_part(part: Item) -> list[Piece]:
    """Reads a part that is a result in the usual fields."""
    return [fields.read_result(part)]


def unknown(what: str, kind: object) -> Unread:
    """For example "a part of type 'x'"."""
    return Unread(f"{what} {str(kind)[:60]!r}")


def take(attributes: Item, prefix: str) -> Any:
    """Pop the attributes whose keys start so, as the tree that they spell out."""
    return fields.unflattened(
        {key: attributes.pop(key) for key in list(attributes) if key.startswith(prefix)}, prefix
    )


def pop_first(attributes: Item, keys: Iterable[str]) -> Any:
    """Pop all these attributes, and give the first that has a value."""
    return next((value for value in [attributes.pop(key, None) for key in keys] if value is not None), None)
