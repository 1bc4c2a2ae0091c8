"""The files of OpenAI's and Anthropic's batches, in which `custom_id` ties a result to its request."""

from typing import Any

from tieout.transcripts.fields import Item, inside
from tieout.transcripts.formats.format import LogFormat

#: How the id starts that stands for a request until its result comes.
_LINK = "batch "
_ENDINGS = ("succeeded", "errored", "canceled", "expired")


def custom_id(response_id: str | None) -> str | None:
    """That of a batch's request, from the id that stands in for its response. None for any other id."""
    return response_id.removeprefix(_LINK) if response_id and response_id.startswith(_LINK) else None


def _conversations(record: Item) -> list[Any] | None:
    """A result is written as going on from its request, so that the two are joined wherever they lie."""
    if "custom_id" not in record or not record.keys().isdisjoint(
        ("request", "messages", "input", "contents")
    ):
        return None
    link, result = f"{_LINK}{record['custom_id']}", inside(record, "result")
    key = next((key for key in ("body", "params") if inside(record, key)), None)
    if result.get("type") in _ENDINGS:
        record = record | {"result": result | {"message": None}, "response": result.get("message")}
    if key:
        record = record | {
            key: None,
            "request": record[key],
            "response": record.get("response") or {"id": link},
        }
    elif "response" in record:
        record = record | {"request": {"previous_response_id": link}}
    return [record | {"id": record["custom_id"]}]


FORMAT = LogFormat(conversations=_conversations)
