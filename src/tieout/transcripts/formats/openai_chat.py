"""OpenAI's Chat Completions, whose message is also the shape that other formats are rewritten to."""

from typing import Any

from tieout.transcripts.fields import Item, inside, make_call, objects
from tieout.transcripts.formats.format import LogFormat, text_part
from tieout.transcripts.types import ToolCall

_CALL_KEYS, _FUNCTION_KEYS = frozenset({"id", "type", "function"}), frozenset({"name", "arguments"})


def _usual_call(call: Item) -> ToolCall | None:
    if call.get("type") != "function" or not call.keys() <= _CALL_KEYS:
        return None
    if type(call.get("id")) in (dict, list):  # It could hold a call, which only the long way notices.
        return None
    function = inside(call.get("function"))
    is_usual = function.keys() == _FUNCTION_KEYS and type(function["arguments"]) is str
    return make_call(call.get("id"), function["name"], function["arguments"]) if is_usual else None


def _reply(response: Any) -> list[Any] | None:
    """Further choices are alternatives. A call in one is reported unless a later request repeats it."""
    choices = response.get("choices") if type(response) is dict else None
    if type(choices) is not list or not choices:
        return None
    choice = inside(choices[0])
    if "message" not in choice and type(choice.get("text")) is str:  # The older Completions API.
        return [{"role": "assistant", "content": choice["text"]}]
    message = inside(choice, "message")
    return [message and {"role": "assistant", "finish_reason": choice.get("finish_reason")} | message]


def _is_chunk(record: Item) -> bool:
    if record.get("object") == "chat.completion.chunk":
        return True
    choices = record.get("choices")
    return type(choices) is list and any("delta" in inside(choice) for choice in choices)


def _stream(chunks: list[Item]) -> list[Any]:
    messages: dict[str, Item] = {}
    for chunk in chunks:
        for choice in objects(chunk.get("choices"), "choices"):
            fresh = {"role": "assistant", "created": chunk.get("created")}
            message = messages.setdefault(f"{chunk.get('id')} {choice.get('index')}", fresh)
            _add(message, inside(choice, "delta"))
            if whole := inside(choice, "message"):  # A call in it is reported unless the deltas hold it too.
                message["message"] = whole
            message["finish_reason"] = choice.get("finish_reason") or message.get("finish_reason")
    return [_joined(message) for message in messages.values()]


class _Fragments(list[str]):
    """Text that arrives in pieces, joined once at the end."""


def _add(whole: Item, delta: Item) -> None:
    for key, value in delta.items():
        if key == "tool_calls" and value is not None:
            for fragment in objects(value, key):
                _add(_call_for(whole.setdefault(key, []), fragment), fragment)
        elif type(value) is dict and type(whole.setdefault(key, {})) is dict:
            _add(whole[key], value)
        elif type(value) is str and key in ("content", "refusal", "arguments", "input"):
            if type(whole.get(key)) is not _Fragments:
                whole[key] = _Fragments()
            whole[key].append(value)
        elif key == "name" and type(value) is str and type(old := whole.get(key)) is str:
            whole[key] = value if value.startswith(old) else old + value  # It is repeated, or it goes on.
        elif type(value) is list and type(whole.setdefault(key, [])) is list:
            whole[key] += value
        elif value or value == 0:
            whole[key] = value


def _call_for(calls: list[Item], fragment: Item) -> Item:
    """Some providers give every call the same index, so a new id starts a new call too."""
    for call in reversed(calls):
        if call.get("index") == fragment.get("index"):
            if _goes_on(call, fragment):
                return call
            break
    calls.append({})
    return calls[-1]


def _goes_on(call: Item, fragment: Item) -> bool:
    if fragment.get("id") and call.get("id"):
        return bool(fragment["id"] == call["id"])
    old, new = inside(call, "function"), inside(fragment, "function")
    if not (old.get("name") and new.get("name")):
        return True
    if old["name"] == new["name"]:
        return type(old.get("arguments")) is not dict
    return bool(call.get("id")) and not _joined(old.get("arguments"))  # The name comes in pieces.


def _joined(value: Any) -> Any:
    if type(value) is dict:
        return {key: _joined(item) for key, item in value.items()}
    if type(value) is _Fragments:
        return "".join(value)
    return [_joined(item) for item in value] if type(value) is list else value


FORMAT = LogFormat(
    parts={"text": text_part, "refusal": text_part},
    harmless=frozenset({"image_url", "input_audio", "file"}),
    usual_call=_usual_call,
    reply=_reply,
    is_chunk=_is_chunk,
    stream=_stream,
)
