"""AgentDojo's runs. A call often has no id, so a result repeats the call that it answers."""

from tieout.transcripts.fields import Item, inside, make_call, sole_text
from tieout.transcripts.formats.format import LogFormat
from tieout.transcripts.types import Message, ToolCall, ToolResult

_CALL_KEYS = frozenset({"id", "function", "args", "placeholder_args"})
_RESULT_KEYS = frozenset({"role", "content", "tool_call_id", "tool_call", "error"})


def _message(item: Item) -> Item | None:
    if item.get("role") != "tool" or not (call := inside(item, "tool_call")):
        return None
    return item | {"name": call.get("function"), "tool_call": None}


def _usual_result(item: Item) -> Message | None:
    if item.keys() != _RESULT_KEYS or item["role"] != "tool":
        return None
    name, call_id = inside(item["tool_call"]).get("function"), item["tool_call_id"] or ""
    text, error = sole_text(item["content"]), item["error"] or ""
    if name and text is not None and type(name) is type(call_id) is type(error) is str:
        return Message("tool", "", (), (ToolResult(call_id, name, text or error, bool(error)),))
    return None


def _usual_call(call: Item) -> ToolCall | None:
    if not call.keys() <= _CALL_KEYS or call.get("placeholder_args"):
        return None
    call_id, name, args = call.get("id") or "", call.get("function"), call.get("args")
    return (
        make_call(call_id, name, args) if type(call_id) is type(name) is str and type(args) is dict else None
    )


FORMAT = LogFormat(message=_message, usual_message=_usual_result, usual_call=_usual_call)
