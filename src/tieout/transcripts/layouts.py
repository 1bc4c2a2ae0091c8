"""What one record of a log holds: spans, one message, or conversations."""

from collections.abc import Callable, Iterable
from typing import Any

from tieout.transcripts import steps
from tieout.transcripts.fields import Item
from tieout.transcripts.formats import FORMATS
from tieout.transcripts.formats.format import TraceSpan
from tieout.transcripts.messages import plain_message
from tieout.transcripts.suspects import Search, unexplained
from tieout.transcripts.types import Transcript

LONG_LISTS = ("conversations", *(key for each in FORMATS for key in each.long_lists))

_EXPORTS = [(each.spans, each.envelope) for each in FORMATS if each.spans]
_COLLECTIONS = [each.conversations for each in FORMATS if each.conversations]
_ENVELOPES = [each.envelope for each in FORMATS if each.envelope and each.conversations]


def spans_in(value: Any) -> list[TraceSpan] | None:
    """The spans of a trace's export, or of a list of exports. None if the record is neither."""
    spans: list[TraceSpan] = []
    for item in value if type(value) is list and value else [value]:
        found = None if type(item) is not dict or "role" in item or "messages" in item else _exported(item)
        if found is None:
            return None
        spans += found
    return spans


def _exported(record: Item) -> list[TraceSpan] | None:
    """What looks like a call outside the spans becomes one more span, since it may be a copy of theirs."""
    for read, envelope in _EXPORTS:
        if (spans := read(record)) is not None:
            rest = envelope(record) if envelope else record
            if not Search().within(rest, ""):
                return spans
            last = spans[-1] if spans else TraceSpan(trace="None")
            return [
                *spans,
                TraceSpan(trace=last.trace, name="(the export)", start=last.start, attributes={"": rest}),
            ]
    return None


def is_message(value: Any) -> bool:
    """Whether a record is one message, or an item that stands in a message's place."""
    if type(value) is not dict or any(type(value.get(key)) is list for key in ("messages", "traj")):
        return False
    if "role" in value or "role" in plain_message(value):
        return True
    is_typed = type(value.get("type")) is str and steps.message_key(value) is None and "request" not in value
    return is_typed and _first(_COLLECTIONS, value) is None


def conversations_in(value: Any, *, is_item: bool = False) -> list[Any]:
    """The records of single conversations or requests in a record. A Transcript among them is a report.

    `is_item` says that the record has one item of a long list, whose other keys come again at its end.
    """
    if type(value) is list and steps.is_chunk(next(iter(value), None)):
        return [{"response": value}]
    if type(value) is list and value and not any(map(is_message, value)):
        return _unwrapped(value)
    if type(value) is not dict or not any(type(value.get(key)) is list for key in LONG_LISTS):
        return _unwrapped([value])
    found = [*_unwrapped(value["conversations"])] if type(value.get("conversations")) is list else []
    found += _first(_COLLECTIONS, value) or []
    return found if is_item else [*found, *_beside_lists(value)]


def _unwrapped(records: list[Any]) -> list[Any]:
    found = ((record, _first(_COLLECTIONS, record)) for record in records)
    return [each for record, inner in found for each in ([record] if inner is None else inner)]


def _beside_lists(record: Item) -> list[Any]:
    """One more conversation, or a report of what looks like a call."""
    rest = {
        key: value for key, value in (_first(_ENVELOPES, record) or record).items() if key not in LONG_LISTS
    }
    if rest.get(steps.message_key(rest) or ""):
        return [rest]
    unread = unexplained(Search().under(rest), ())
    return [Transcript(line=0, messages=[], unread=tuple(unread))] if unread else []


def _first(hooks: Iterable[Callable[[Any], Any]], value: Any) -> Any:
    found = (hook(value) for hook in hooks) if type(value) is dict else ()
    return next((each for each in found if each is not None), None)
