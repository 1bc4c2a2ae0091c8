"""One message of any supported chat format, as the same few values.

The formats differ in names more than in shape, so one reader takes them all: OpenAI's chat messages and
Responses items, Anthropic's content blocks, OpenTelemetry's GenAI parts, tau-bench and LangChain.
"""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from tieout.documents import json_text, json_values
from tieout.errors import InputError
from tieout.transcripts.moments import Moment, moment_of
from tieout.transcripts.replies import as_prose

Role = Literal["system", "user", "assistant", "tool"]


class ToolCall(msgspec.Struct, frozen=True):
    """`id` is empty where the format has none. `garbled` holds arguments that were not a JSON object."""

    id: str
    name: str
    args: dict[str, Any]
    garbled: str | None = None
    args_missing: bool = False
    """The log says that the call was made, but not with what. `args` is then empty."""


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
_TEXTS = frozenset({"text", "input_text", "output_text", "refusal"})
_CALLS = frozenset({"tool_use", "mcp_tool_use", "tool_call", "function_call", "custom_tool_call"})
_RESULTS = frozenset(
    {
        "tool_result",
        "mcp_tool_result",
        "tool_call_response",
        "function_call_output",
        "custom_tool_call_output",
    }
)


def read_messages(items: Iterable[object], name: str) -> list[Message]:
    """One Message for each item, so that indexes are kept. `name` is what errors call the list."""
    if isinstance(items, str | bytes | dict) or not isinstance(items, Iterable):
        raise InputError(f"{name}: expected a list of messages")
    messages: list[Message] = []
    names: dict[str, str] = {}
    for index, item in enumerate(items):
        try:
            message = item if isinstance(item, Message) else _read(json_values.outermost(item), names)
        except ValueError as error:
            raise InputError(f"{name}[{index}]: {error}") from error
        names.update((call.id, call.name) for call in message.calls if call.id)
        messages.append(message)
    return messages


def stamped(messages: list[Message], time: Moment) -> list[Message]:
    """With this time, where they have none of their own."""
    return [msgspec.structs.replace(message, time=message.time or time) for message in messages]


def _read(item: Any, names: dict[str, str]) -> Message:
    if type(item) is not dict:
        raise ValueError("a message must be an object")
    label = item.get("role") or item.get("type")
    if type(label) is not str:
        raise ValueError("a message needs a 'role'")
    role = _ROLES.get(label) or _ROLES.get(label.lower())
    if role is None:
        if item.get("role") or label == "message":
            raise ValueError(f"the role {label[:40]!r} is not system, user, assistant or tool")
        return _responses_item(item, label, names)
    if role == "tool" and "parts" not in item and not _holds_results(item.get("content")):
        replies = _objects(item.get("tool_messages") or [item], "tool_messages")
        replies = [reply for reply in replies if reply.get("requestor") != "user"]
        return Message("tool", results=tuple(_result(reply, names) for reply in replies))
    texts, calls, results = _parts(item["parts"] if "parts" in item else item.get("content"), names)
    if listed := item.get("tool_calls"):  # LangChain repeats the calls of its content here.
        calls = [_call(call) for call in _objects(listed, "tool_calls")]
    elif single := item.get("function_call"):
        calls = [_call(call) for call in _objects([single], "function_call")]
    text = "\n".join(texts)
    if role == "assistant":
        text = as_prose(text or _text(item.get("refusal")))
        return Message(role, text, tuple(calls), tuple(results), moment_of(item))
    # Only the agent's calls are its actions: in tau2-bench the customer has tools too.
    return Message("tool" if results and not text else role, text, (), tuple(results))


def _responses_item(item: dict[str, Any], kind: str, names: dict[str, str]) -> Message:
    if kind in _CALLS:
        return Message("assistant", calls=(_call(item),), time=moment_of(item))
    if kind in _RESULTS:
        return Message("tool", results=(_result(item, names),))
    if kind == "mcp_call":
        call, error = _call(item), item.get("error")
        result = ToolResult(call.id, call.name, _text(error or item.get("output")), bool(error))
        return Message("assistant", calls=(call,), results=(result,))
    if "content" in item and kind != "reasoning":
        raise ValueError("a message needs a 'role'")
    return Message("assistant")  # The provider's own steps, whose kinds keep growing, say nothing.


def _parts(content: Any, names: dict[str, str]) -> tuple[list[str], list[ToolCall], list[ToolResult]]:
    if content is None or type(content) is str:
        return [content] if content else [], [], []
    texts, calls, results = [], [], []
    content = json_values.outermost(content)
    for part in map(json_values.outermost, content if type(content) is list else [content]):
        if type(part) is str:
            texts.append(part)
            continue
        if type(part) is not dict:
            raise ValueError("the content must be text or a list of parts")
        kind = part.get("type", "text" if "text" in part else None)
        if type(kind) is not str:
            raise ValueError("a part of the content has no 'type'")
        if kind in _TEXTS:
            texts.append(_text(_first(part, "text", "content", "refusal")))
        elif kind in _CALLS:
            calls.append(_call(part))
        elif kind in _RESULTS:
            results.append(_result(part, names))
    return texts, calls, results


def _holds_results(content: Any) -> bool:
    return type(content) is list and any(
        type(part) is dict and part.get("type") == "tool_result" for part in content
    )


def _objects(items: Any, what: str) -> list[dict[str, Any]]:
    items = json_values.outermost(items)
    objects: list[Any] = [json_values.outermost(item) for item in items] if type(items) is list else [None]
    if any(type(item) is not dict for item in objects):
        raise ValueError(f"{what!r} must hold objects")
    return objects


def _call(item: dict[str, Any]) -> ToolCall:
    if type(item.get("function")) is str:  # AgentDojo
        item = item | {"name": item["function"], "function": None}
    inner = json_values.outermost(item.get("function") or item.get("custom") or item)
    name = inner.get("name") if type(inner) is dict else None
    if not name or type(name) is not str:
        raise ValueError("a tool call has no name")
    call_id = str(_first(item, "call_id", "id") or "")
    given = _first(inner, "arguments", "input", "args")
    if given is None or given == "":
        return ToolCall(call_id, name, {})
    if type(given) is str and item.get("type") in ("custom", "custom_tool_call"):
        return ToolCall(call_id, name, {"input": given})
    try:
        args = json_text.loads(given, name) if type(given) is str else json_values.plain(given, finite=True)
    except InputError:
        args = None
    return ToolCall(call_id, name, args) if type(args) is dict else ToolCall(call_id, name, {}, str(given))


def _result(item: dict[str, Any], names: dict[str, str]) -> ToolResult:
    call_id = str(_first(item, "tool_call_id", "tool_use_id", "call_id", "id") or "")
    content = _text(_first(item, "content", "output", "response", "result"))
    failed = item.get("is_error") or item.get("error") or item.get("status") == "error"
    if type(error := item.get("error")) is str and not content:
        content = error
    asked = item.get("tool_call")
    name = (
        item.get("name") or (asked.get("function") if type(asked) is dict else None) or names.get(call_id, "")
    )
    return ToolResult(call_id, str(name), content, bool(failed))


def _first(item: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def _text(value: Any) -> str:
    """Text as it is, the text of content blocks, or else JSON."""
    if value is None or type(value) is str:
        return value or ""
    try:
        value = json_values.plain(value)
        if type(value) is list and (
            texts := [_first(b, "text", "content") for b in value if _is_text_block(b)]
        ):
            return "\n".join(texts)
        return json_text.dumps(value).decode()
    except InputError as error:
        raise ValueError(str(error).removeprefix("value: ")) from error


def _is_text_block(block: Any) -> bool:
    return (
        type(block) is dict
        and block.get("type") in ("text", "input_text", "output_text")
        and type(_first(block, "text", "content")) is str
    )
