"""Reading the fields of calls and results, which formats name differently and shape alike."""

import ast
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from tieout.documents import json_text, json_values
from tieout.errors import InputError
from tieout.transcripts.types import ToolCall, ToolResult

#: A JSON object of a log, or the fields of a library's object.
Item = dict[str, Any]

NAME_KEYS = ("name", "toolName", "tool_name")
ARGUMENT_KEYS = ("arguments", "input", "args")
THREAD_KEYS = ("conversation_id", "session_id", "thread_id", "conversationId", "sessionId", "threadId")
_ID_KEYS = ("tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "call_id", "callId", "id")
_LONGEST_LITERAL = 100_000  # Python's parser takes far more memory than the text.


def first(item: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def first_text(item: Mapping[str, Any], *keys: str) -> str | None:
    """The first of these keys' values that can serve as a name or an id."""
    for key in keys:
        if key in item and type(value := item[key]) in (str, int) and value != "":
            return str(value)
    return None


def inside(value: Any, *keys: str) -> Item:
    """The object at a path, or an empty one."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is dict else {}


def listed(value: Any) -> list[Any]:
    """A list as it is, and one value as a list of one."""
    return value if type(value) is list else [] if value is None else [value]


def objects(items: Any, what: str) -> list[Item]:
    """A list of objects. Raises ValueError for anything else."""
    items = json_values.outermost(items)
    found: list[Any] = [json_values.outermost(item) for item in items] if type(items) is list else [None]
    if any(type(item) is not dict for item in found):
        raise ValueError(f"{what!r} must hold objects")
    return found


def decoded(value: Any) -> Any:
    """The object or list that a text holds as JSON. Any other value is kept."""
    if type(value) is not str or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        return json_text.loads(value, "text")
    except InputError:
        return value


def traced_arguments(value: Any) -> Any:
    """Arguments as tracers record them: JSON, Python's `repr`, or a function's `args` and `kwargs`."""
    value = decoded(value)
    if type(value) is str and value.startswith("{") and len(value) <= _LONGEST_LITERAL:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = json_values.plain(ast.literal_eval(value), finite=True)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, InputError):
            return value
    if type(value) is dict and value.keys() == {"args", "kwargs"}:
        return as_text(value) if value["args"] else value["kwargs"]  # Arguments by position have no names.
    return value


def unflattened(attributes: Mapping[str, Any], prefix: str = "") -> Any:
    """The tree that keys such as `a.0.b` spell out after a prefix. Numbered members become a list."""
    root: Item = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            *steps, last = key[len(prefix) :].split(".", json_values.MAX_DEPTH // 4)
            node = root
            for step in steps:
                if type(node.get(step)) is not _Branch:
                    node[step] = _Branch({"": node[step]} if step in node else {})
                node = node[step]
            if type(node.get(last)) is _Branch:
                node[last][""] = value
            else:
                node[last] = value
    return _with_lists(root)


class _Branch(dict[str, Any]):
    """A level that dotted keys made, as opposed to an attribute whose value is an object."""


def _with_lists(node: Item) -> Any:
    members = {key: _with_lists(value) if type(value) is _Branch else value for key, value in node.items()}
    if all(key.isdecimal() and len(key) < 10 for key in members):
        return [members[key] for key in sorted(members, key=int)]
    return members


def as_text(value: Any) -> str:
    """Text as it is, the text of content blocks, or else JSON. Raises ValueError if it has no JSON form."""
    if value is None or type(value) is str:
        return value or ""
    try:
        value = json_values.plain(value)
        if type(value) is list and (texts := list(_block_texts(value))):
            return "\n".join(texts)
        return json_text.dumps(value).decode()
    except InputError as error:
        raise ValueError(str(error).removeprefix("value: ")) from error


def sole_text(content: Any) -> str | None:
    """The words of content that holds nothing else: text, or a list with one plain part of text."""
    if type(content) is list and len(content) == 1 and len(part := inside(content[0])) == 2:
        text = first(part, "text", "content") if part.get("type") == "text" else None
        return text if type(text) is str else None
    return content if type(content) is str else "" if content is None else None


def _block_texts(blocks: list[Any]) -> Iterable[str]:
    for block in blocks:
        is_text = type(block) is dict and block.get("type") in ("text", "input_text", "output_text")
        if is_text and type(text := first(block, "text", "content")) is str:
            yield text


def read_call(item: Item) -> ToolCall:
    """A call whose name and arguments are its own fields, or those of its `function`."""
    inner = json_values.outermost(first(item, "function", "custom") or item)
    if type(inner) is str:  # The name itself, with the arguments beside it.
        inner = item | {"name": inner}
    if type(inner) is not dict:
        raise ValueError("a tool call has no name")
    given = first(inner, *ARGUMENT_KEYS)
    if given and type(given) is str and item.get("type") in ("custom", "custom_tool_call"):
        given = {"input": given}  # Such a tool takes free text.
    return make_call(first(item, *_ID_KEYS), first(inner, *NAME_KEYS), given)


def make_call(call_id: object, name: object, given: Any) -> ToolCall:
    """`given` is the arguments, as an object or as JSON text, or None where they were not recorded."""
    if not name or type(name) is not str:
        raise ValueError("a tool call has no name")
    call_id = str(call_id or "")
    if given is None or given == "":
        return ToolCall(call_id, name, {}, args_missing=given is None)
    try:
        args = json_text.loads(given, name) if type(given) is str else json_values.plain(given, finite=True)
    except InputError:
        args = None
    return ToolCall(call_id, name, args) if type(args) is dict else ToolCall(call_id, name, {}, str(given))


def read_result(item: Item, *, failed: bool = False) -> ToolResult:
    """A result, with whatever flag or `error` field stands beside its content."""
    content, error = as_text(first(item, "content", "output", "response", "result")), item.get("error")
    flagged = failed or error or item.get("is_error") or item.get("isError")
    return ToolResult(
        str(first(item, *_ID_KEYS) or ""),
        str(first(item, *NAME_KEYS) or ""),
        content or (as_text(error) if error and error is not True else ""),
        bool(flagged) or item.get("status") in ("error", "failed"),
    )
