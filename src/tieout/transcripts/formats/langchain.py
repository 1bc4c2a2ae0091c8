"""LangChain's messages: as objects, and from `model_dump`, `messages_to_dict` and `dumps`."""

from typing import Any

from tieout.transcripts.fields import THREAD_KEYS, Item, first, inside, listed, make_call
from tieout.transcripts.formats.format import LogFormat, Piece, call_part, result_part

_KINDS = ("human", "ai", "system", "tool", "function", "chat")
#: In `additional_kwargs`: the provider's own form of the calls, which may be the only one.
_PROVIDERS_KEYS = ("tool_calls", "function_call")
#: The columns of the tables in which chat histories are kept.
_ROW_KEYS = frozenset({"id", "message", "created_at", "timestamp", *THREAD_KEYS})


def _kind(name: object) -> str:
    return str(name).removesuffix("Chunk").removesuffix("Message").lower()


def is_removal(item: Item) -> bool:
    """Whether this is a `RemoveMessage`, whose id is that of another message."""
    return item.get("type") in ("remove", "RemoveMessage") or "RemoveMessage" in listed(item.get("id"))


def _message(item: Item) -> Item | None:
    if "message" in item and item.keys() <= _ROW_KEYS:
        return _own_message(inside(item, "message"))
    return _own_message(item)


def _own_message(item: Item) -> Item | None:
    if is_removal(item):
        return {"role": "tool", "parts": []}  # It trims the model's context, and undoes nothing.
    if item.get("type") == "constructor" and (path := listed(item.get("id"))):
        item = inside(item, "kwargs") | {"type": path[-1]}
    elif "content" in inside(item, "data") and _kind(item.get("type")) in _KINDS:
        item = item["data"] | {"type": item["type"]}
    elif "additional_kwargs" not in item and not str(item.get("type")).endswith(("Message", "MessageChunk")):
        return None
    # A chunk's `tool_calls` is a guess at how its unfinished arguments will end.
    calls = item.get("tool_call_chunks") or [
        *listed(item.get("tool_calls")),
        *listed(item.get("invalid_tool_calls")),
    ]
    message: Item = item | {"role": item.get("role") or _kind(item.get("type")), "tool_calls": calls}
    extra = inside(item, "additional_kwargs")
    if extra.get("lc_source") == "summarization":  # A model wrote it, although its type is `human`.
        message["handed_over"] = True
    return message if calls else message | {key: extra[key] for key in _PROVIDERS_KEYS if extra.get(key)}


def _server_call(part: Item) -> list[Piece]:
    """OpenTelemetry's part of this type has its arguments under the type's name."""
    return [make_call(part.get("id"), part.get("name"), first(part, "args", "server_tool_call"))]


def _reply(response: Any) -> list[Any] | None:
    """The messages of an `LLMResult`, which has a list of generations for each prompt."""
    if type(response) is not dict or type(prompts := response.get("generations")) is not list:
        return None
    generations = [inside(each) for prompt in prompts for each in listed(prompt)[:1]]
    return [each.get("message") or {"role": "assistant", "content": each.get("text")} for each in generations]


FORMAT = LogFormat(
    parts={
        "tool_call": call_part,
        "invalid_tool_call": call_part,
        "tool_call_chunk": call_part,
        "server_tool_call": _server_call,
        "server_tool_result": result_part,
    },
    harmless=frozenset(
        {"reasoning", "reasoning_content", "image", "audio", "video", "file", "text-plain", "media"}
    ),
    message=_message,
    reply=_reply,
)
