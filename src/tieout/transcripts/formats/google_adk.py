"""The events of Google's Agent Development Kit, one by one or in their session."""

from typing import Any

from tieout.transcripts.fields import Item, inside, listed
from tieout.transcripts.formats.format import LogFormat
from tieout.transcripts.formats.gemini import searches


def _is_event(item: Any) -> bool:
    keys = inside(item).keys()
    return "author" in keys and not keys.isdisjoint(("invocation_id", "invocationId", "actions"))


def _message(event: Item) -> Item | None:
    """A partial event is followed by the whole. What an agent writes as a user is still the agent's text."""
    if not _is_event(event):
        return None
    content, is_user = inside(event, "content"), event["author"] == "user"
    parts = [] if event.get("partial") else listed(content.get("parts"))
    used = [part for message in searches(event) for part in message["parts"]]
    role = content.get("role") or ("user" if is_user else "model")
    return {
        "role": role,
        "parts": [*used, *parts],
        "timestamp": event.get("timestamp"),
        "handed_over": not is_user,
    }


def _conversations(record: Item) -> list[Any] | None:
    events = record.get("events")
    is_session = not record.keys().isdisjoint(("app_name", "appName")) or any(map(_is_event, listed(events)))
    if type(events) is not list or not is_session or "messages" in record:
        return None
    return [record | {"messages": events, "events": None}]


FORMAT = LogFormat(message=_message, conversations=_conversations)
