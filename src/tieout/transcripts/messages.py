"""Reading a list of messages in any of the formats, for logs and for the live gate alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from tieout.documents import json_values
from tieout.errors import InputError
from tieout.transcripts import fields, suspects
from tieout.transcripts.fields import Item
from tieout.transcripts.formats import FORMATS
from tieout.transcripts.formats.format import Instruction, Piece, Restated, unknown
from tieout.transcripts.moments import moment_of
from tieout.transcripts.replies import as_prose
from tieout.transcripts.types import Message, Role, ToolCall, ToolResult
from tieout.transcripts.written import written_calls

__all__ = ["Message", "MessageReader", "Role", "ToolCall", "ToolResult", "plain_message", "read_messages"]

T = TypeVar("T")

#: How the adapters start a user's message in which the gate tells the model why it withheld a reply.
GATE_NOTE = "[tieout] "

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_PARTS = {kind: read for each in FORMATS for kind, read in each.parts.items()}
_HARMLESS = frozenset().union(*(each.harmless for each in FORMATS))
_OTHER_PARTS = [each.part for each in FORMATS if each.part]
_REWRITERS = [each.message for each in FORMATS if each.message]
_USUAL_MESSAGES = [each.usual_message for each in FORMATS if each.usual_message]
_USUAL_CALLS = [each.usual_call for each in FORMATS if each.usual_call]
#: A message with no other keys is in no format's special form.
_USUAL_KEYS = frozenset({"role", "content", "tool_call_id", "name"})
#: OpenAI's chat leaves these empty in most messages.
_MOSTLY_EMPTY = ("function_call", "refusal", "audio", "annotations")
_PLAIN_KEYS = _USUAL_KEYS | {"tool_calls"}
_CHAT_KEYS = frozenset({*_PLAIN_KEYS, *_MOSTLY_EMPTY, "id", "turn_idx", "requestor"})
_STOPS_FOR_A_CALL = ("tool_calls", "tool_call", "tool-calls", "tool_use", "function_call")
#: The objects that gave a call or a result, by their `id`. They are held, so that no other gets that id.
_Read = dict[int, object]


def read_messages(items: Iterable[object], name: str) -> list[Message]:
    """One Message for each item. `name` is what errors call the list.

    A system prompt that shares an item with the user's words, as in pydantic-ai, comes first as one more.
    """
    reader = MessageReader()
    messages = reader.read(items, name)
    return [*(Message("system", text) for text in reader.instructions), *messages]


def plain_message(item: Item) -> Item:
    """Without the wrapping that some formats put around a message."""
    if not item.keys() <= _USUAL_KEYS:
        for rewrite in _REWRITERS:
            if (rewritten := rewrite(item)) is not None:
                return rewritten
    return item


class MessageReader:
    """Reads the messages of one conversation in order, so that a result gets the name of its call."""

    def __init__(self) -> None:
        self.instructions: dict[str, None] = {}
        """The system prompts that stood inside other messages, each once."""
        self._names: dict[str, str] = {}

    def read(self, items: Iterable[object], name: str) -> list[Message]:
        """One Message for each item, so that indexes are kept."""
        if isinstance(items, str | bytes | dict) or not isinstance(items, Iterable):
            raise InputError(f"{name}: expected a list of messages")
        messages = []
        for index, item in enumerate(items):
            try:
                messages.append(self.read_one(item))
            except ValueError as error:
                raise InputError(f"{name}[{index}]: {error}") from error
        return messages

    def read_one(self, item: object) -> Message:
        """Raises ValueError for what is no message."""
        message = self._read_chat(item) if type(item) is dict else None
        if message is None:
            message = item if isinstance(item, Message) else self._read(json_values.outermost(item))
        for call in message.calls:
            if call.id:
                self._names[call.id] = call.name
        return message

    def _read_chat(self, item: Item) -> Message | None:
        """A short way for the commonest messages, which have no room for anything unknown."""
        keys = item.keys()
        if not (keys <= _PLAIN_KEYS or (keys <= _CHAT_KEYS and not _has_more_than_chat(item))):
            return _read_usual(_USUAL_MESSAGES, item)
        role, text, name = item.get("role"), fields.sole_text(item.get("content")), item.get("name") or ""
        listed = item.get("tool_calls")
        if text is None or type(name) is not str:
            return None
        call_id = item["id"] if "id" in item else item.get("tool_call_id")
        if role == "tool" and type(call_id) is str and not listed:
            return Message("tool", "", (), (ToolResult(call_id, name or self._names.get(call_id, ""), text),))
        if call_id is not None:
            return None
        if role == "assistant" and (calls := _usual_calls(listed) if listed else ()) is not None:
            return Message("assistant", as_prose(text), calls, unread=tuple(_unparsed(text, calls, item)))
        if role in ("user", "system") and not listed:
            return Message(_ROLES[role], text, handed_over=role == "user" and text.startswith(GATE_NOTE))
        return None

    def _read(self, given: Any) -> Message:
        if type(given) is list and len(given) == 2 and str(given[0]) in _ROLES:  # As LangChain takes them.
            given = {"role": given[0], "content": given[1]}
        if type(given) is not dict:
            raise ValueError("a message must be an object")
        item, found = plain_message(given), _Found()
        label = item.get("role") or item.get("type")
        if type(label) is not str:
            raise ValueError("a message needs a 'role'")
        role = _ROLES.get(label) or _ROLES.get(label.lower())
        if role is None and (item.get("role") or label == "message"):
            raise ValueError(f"the role {label[:40]!r} is not system, user, assistant or tool")
        if role is None:  # An item of the Responses API, or a part on its own.
            pieces = _part(item, "an item", found.read)
            is_result = bool(pieces) and all(type(piece) is ToolResult for piece in pieces)
            role, item = "tool" if is_result else "assistant", {"timestamp": moment_of(item)}
        else:
            content = item["parts"] if "parts" in item else item.get("content")
            pieces = _results(item, content, found.read) if role == "tool" else _pieces(content, found.read)
        for piece in pieces:
            self._sort(piece, found)
        calls = _with_listed(found.calls, item, found.read)
        if role == "tool":  # LangChain wraps a result's fields.
            found.read.update(
                (id(each), each) for each in (given, given.get("kwargs"), given.get("data")) if each
            )
        found.unread = found.unread or _left_over(given, calls, found.read)
        return self._build(role, found, calls, item)

    def _build(self, role: Role, found: "_Found", calls: tuple[ToolCall, ...], item: Item) -> Message:
        text, results, unread = "\n".join(found.texts), tuple(found.results), found.unread
        if role == "assistant":
            text = text or fields.as_text(item.get("refusal"))
            unread = unread or _unparsed(text, calls, item)
            return Message(role, as_prose(text), calls, results, moment_of(item), tuple(unread))
        unread += [f"a call to {call.name[:60]!r} in a message that is not the agent's" for call in calls]
        if found.prompts and not (text or results):
            return Message("system", "\n".join(found.prompts), unread=tuple(unread))
        self.instructions.update(dict.fromkeys(found.prompts))
        role = "tool" if results and not text else role
        handed_over = role == "user" and (item.get("handed_over") is True or text.startswith(GATE_NOTE))
        return Message(role, text, (), results, None, tuple(unread), handed_over)

    def _sort(self, piece: Piece, found: "_Found") -> None:
        if isinstance(piece, str):
            found.texts.append(piece)
        elif isinstance(piece, ToolResult):
            name = piece.name or self._names.get(piece.call_id, "")
            found.results.append(piece if name == piece.name else replace(piece, name=name))
        elif isinstance(piece, ToolCall):
            found.calls.append(piece)
        elif isinstance(piece, Restated):
            found.calls += [] if piece.call.id in self._names else [piece.call]
        elif isinstance(piece, Instruction):
            found.prompts.append(piece.text)
        else:
            found.unread.append(piece.what)


class _Found(msgspec.Struct):
    """The pieces of one message, by kind."""

    texts: list[str] = []
    calls: list[ToolCall] = []
    results: list[ToolResult] = []
    prompts: list[str] = []
    unread: list[str] = []
    read: _Read = {}


def _has_more_than_chat(item: Item) -> bool:
    """tau2-bench numbers its messages, says whose call a result answers, and has that call's id in `id`."""
    return (
        any(map(item.get, _MOSTLY_EMPTY))
        or type(item.get("turn_idx", 0)) is not int
        or item.get("requestor", "assistant") != "assistant"
        or ("id" in item and "tool_call_id" in item)
    )


def _usual_calls(listed: Any) -> tuple[ToolCall, ...] | None:
    """None unless each call is in exactly the usual form of some format."""
    if type(listed) is not list:
        return None
    calls = tuple(filter(None, [_read_usual(_USUAL_CALLS, call) for call in listed if type(call) is dict]))
    return calls if len(calls) == len(listed) else None


def _read_usual(readers: Iterable[Callable[[Item], T | None]], item: Item) -> T | None:
    for read in readers:
        if found := read(item):
            return found
    return None


def _pieces(content: Any, read: _Read) -> list[Piece]:
    if content is None or type(content) is str:
        return [content] if content else []
    pieces: list[Piece] = []
    for given in fields.listed(json_values.outermost(content)):
        part = given if type(given) is ToolResult else json_values.outermost(given)
        if type(part) is dict:
            pieces += _part(part, "a part", read)
        elif type(part) in (str, ToolResult):
            pieces.append(part)
        else:
            raise ValueError("the content must be text or a list of parts")
    return pieces


def _part(part: Item, what: str, read: _Read) -> Sequence[Piece]:
    pieces = _pieces_of(part, what)
    if (
        pieces
        and type(pieces[0]) in (ToolCall, ToolResult, Restated)
        and ("type" in part or "part_kind" in part)
    ):
        read[id(part)] = part
    return pieces


def _pieces_of(part: Item, what: str) -> Sequence[Piece]:
    kind = part.get("type")
    if type(kind) is str and kind in _PARTS:
        return _PARTS[kind](part)
    if type(kind) is str and kind in _HARMLESS:
        return ()
    for read in _OTHER_PARTS:
        if (pieces := read(part)) is not None:
            return pieces
    if kind is not None:
        return [unknown(f"{what} of type", kind)]
    return [unknown(f"{what} with the keys", ", ".join(key for key in part if part[key] is not None))]


def _results(item: Item, content: Any, read: _Read) -> Sequence[Piece]:
    """A tool's message is one result, unless its parts are results themselves."""
    has_id = fields.first(item, "tool_call_id", "toolCallId", "tool_use_id", "call_id") is not None
    parts = json_values.outermost(content) if "parts" in item or type(content) is list else None
    if type(parts) is list and ("parts" in item or not has_id or any(map(_is_anthropic_result, parts))):
        try:
            pieces = _pieces(parts, read)
        except ValueError:  # A list of data, then.
            pieces = [""]
        if any(type(piece) is ToolResult for piece in pieces) or not (pieces or has_id or "id" in item):
            return pieces
    return [fields.read_result(item | {"content": content})]


def _is_anthropic_result(part: Any) -> bool:
    return fields.inside(part).get("type") == "tool_result"


def _with_listed(in_content: list[ToolCall], item: Item, read: _Read) -> tuple[ToolCall, ...]:
    """The calls that a message lists, after any others in its content. LangChain has most of them in both."""
    calls, single = in_content, item.get("function_call")
    for given in (single and [single], item.get("toolCalls"), item.get("tool_calls")):
        if given:
            listed = [fields.read_call(call) for call in fields.objects(fields.decoded(given), "tool_calls")]
            read.update((id(call), call) for call in fields.listed(given))
            calls = [*_unlisted(calls, listed), *listed]
    return tuple(calls)


def _unlisted(in_content: list[ToolCall], listed: list[ToolCall]) -> Iterator[ToolCall]:
    ids = {(call.id, call.name) for call in listed if call.id}
    for call in in_content:
        if call.id:
            is_listed = (call.id, call.name) in ids
        else:
            is_listed = any(call.name == other.name and call.args == other.args for other in listed)
        if not is_listed:
            yield call


def _left_over(message: Item, calls: Sequence[ToolCall], read: _Read) -> list[str]:
    """What looks like a call and was not read. The provider's copy of a call may be from before an edit."""
    found = suspects.Search(read=read).under(message)
    if not found:
        return []
    ids = {(call.id, call.name) for call in calls if call.id}
    return suspects.unexplained((each for each in found if (each.call.id, each.call.name) not in ids), calls)


def _unparsed(text: str, calls: Sequence[ToolCall], item: Item) -> list[str]:
    """Signs that the model made more calls than the message has in a form that can be read."""
    if calls and "multi_tool_use.parallel" in [call.name for call in calls]:
        return ["a call to 'multi_tool_use.parallel', which wraps other calls"]
    is_addressed = not calls and "recipient" in item and str(item["recipient"]).startswith("functions.")
    if is_addressed or (text and written_calls(text) > len(calls)):
        return ["a call that is written as text in the reply"]
    if not (calls or text) and fields.first(item, "finish_reason", "stop_reason") in _STOPS_FOR_A_CALL:
        return ["an answer that stopped for a call, and holds none"]
    return []
