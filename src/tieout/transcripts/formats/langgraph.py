"""LangGraph's states and what it streams: `values`, `updates`, snapshots, checkpoints and threads."""

from typing import Any

from tieout.transcripts.fields import Item, first, first_text, inside, listed
from tieout.transcripts.formats.format import LogFormat
from tieout.transcripts.formats.langchain import is_removal

_STATE_KEYS = ("values", "channel_values")
#: A record with only one of these keys is no update, although a node might have such a name.
_NOT_NODES = frozenset({"request", "response", "body", "input", "output", "params", "error", *_STATE_KEYS})


def _payload(record: Item, mode: str) -> Any:
    """The library's typed stream and its server both name the mode beside the data."""
    is_named = "data" in record and str(first(record, "event", "type")).partition("|")[0] == mode
    return record["data"] if is_named else None


def _message_id(message: Any) -> str | None:
    """The graph gives every message an id."""
    if is_removal(inside(message)):
        return None
    own = inside(message, "kwargs") or inside(message, "data") or inside(message)
    is_langchains = "additional_kwargs" in own or "lc" in inside(message)
    return first_text(own, "id") if is_langchains else None


def _conversations(record: Item) -> list[Any] | None:
    """A state repeats the one before it, as a request does, and so is written as one."""
    if type(streamed := _payload(record, "values")) is dict:
        record = record | {"data": None, "values": streamed}
    key = next((key for key in _STATE_KEYS if type(record.get(key)) is dict), None)
    if key is None:
        first_message = next(iter(listed(record.get("messages"))), None)
        if not _message_id(first_message) or not record.keys().isdisjoint(("request", "response", "output")):
            return None
        return [record | {"messages": None, "request": record}]
    if "messages" not in record[key] and record.keys().isdisjoint(("next", "versions_seen")):
        return None
    holders = (record, inside(record, "config", "configurable"), inside(record, "checkpoint"))
    thread = next(filter(None, (first_text(each, "thread_id") for each in holders)), None)
    about = {"thread_id": thread, "timestamp": first(record, "ts", "updated_at", "created_at")}
    return [record | about | {key: None, "request": {"messages": []} | record[key]}]


def _is_update(record: Item) -> bool:
    if type(_payload(record, "updates")) is dict:
        return True
    if len(record) != 1 or not record.keys().isdisjoint(_NOT_NODES):
        return False
    [(node, update)] = record.items()
    is_empty = node == "__interrupt__" or (update is None and "." in node)  # As a middleware's hook gives.
    return is_empty or "messages" in inside(update) or (node == "tools" and type(update) is list)


def _is_quiet(record: Item) -> bool:
    """The update of a node, such as a router, that changes other parts of the state or nothing."""
    if len(record) != 1 or not record.keys().isdisjoint((*_NOT_NODES, "message")):
        return False
    [update] = record.values()
    return update is None or type(update) is dict


def _stream(updates: list[Item]) -> list[Any]:
    nodes = (node for record in updates for node in inside(_payload(record, "updates") or record).values())
    changes = (change for node in nodes for change in listed(node))
    return [message for change in changes for message in listed(inside(change).get("messages"))]


FORMAT = LogFormat(
    conversations=_conversations,
    is_chunk=_is_update,
    stream=_stream,
    is_quiet=_is_quiet,
    message_id=_message_id,
)
