"""The files of OpenAI's and Anthropic's batches, in which `custom_id` ties a result to its request."""

from typing import Any

from tieout.transcripts.fields import Item, inside
from tieout.transcripts.formats.format import Format

_ENDINGS = ("succeeded", "errored", "canceled", "expired")


def _conversations(record: Item) -> list[Any] | None:
    """A result is written as going on from its request, so that the two are joined wherever they lie."""
    if "custom_id" not in record:
        return None
    link, result = f"batch {record['custom_id']}", inside(record, "result")
    key = next((key for key in ("body", "params", "request") if inside(record, key)), None)
    if result.get("type") in _ENDINGS:
        record = record | {"result": result | {"message": None}, "response": result.get("message")}
    if key is None and "response" in record:
        return [record | {"request": {"previous_response_id": link}, "id": record["custom_id"]}]
    if key is None:
        return None
    response = record.get("response") or {"id": link}
    return [record | {key: None} | {"request": record[key], "response": response, "id": record["custom_id"]}]


FORMAT = Format(conversations=_conversations)
