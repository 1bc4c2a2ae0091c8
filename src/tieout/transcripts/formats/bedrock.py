"""Amazon Bedrock's Converse API, whose blocks are told by their one key, and its logs of invocations."""

from typing import Any

from tieout.transcripts.fields import Item, as_text, first, inside, listed, read_call, read_result
from tieout.transcripts.formats.format import LogFormat, Piece

_HARMLESS = frozenset(
    {
        *("image", "document", "video", "audio", "searchResult", "citation"),
        *("cachePoint", "reasoningContent", "toolAddition", "toolRemoval"),
    }
)
_FAULTS = ("internalServer", "modelStreamError", "validation", "throttling", "serviceUnavailable")
_EVENTS = frozenset(
    {
        *("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"),
        *("metadata", *(f"{fault}Exception" for fault in _FAULTS)),
    }
)


def _part(block: Item) -> list[Piece] | None:
    if len(block) != 1:
        return None
    [(kind, body)] = block.items()
    if kind == "toolUse":
        return [read_call(inside(body))]
    if kind == "toolResult":
        return [read_result(inside(body) | {"content": _text(inside(body).get("content"))})]
    if kind == "citationsContent":
        return [_text(inside(body).get("content"))]
    if kind == "guardContent":
        return [as_text(inside(body, "text").get("text"))]
    return [] if kind in _HARMLESS else None


def _text(blocks: Any) -> str:
    found = (first(block, "text", "json") if type(block) is dict else block for block in listed(blocks))
    return "\n".join(as_text(value) for value in found if value is not None)


def _reply(response: Any) -> list[Any] | None:
    message = inside(response, "output", "message")
    return [message | {"stop_reason": response.get("stopReason")}] if message else None


def _conversations(record: Item) -> list[Any] | None:
    if "inputBodyJson" not in inside(record, "input"):
        return None
    request, response = dict(record["input"]), dict(inside(record, "output"))
    bodies = {"request": request.pop("inputBodyJson"), "response": response.pop("outputBodyJson", None)}
    if bodies["response"] is None and not record.get("errorCode"):
        raise ValueError("the record lacks the model's response, which Bedrock keeps apart when it is large")
    return [
        record | bodies | {"input": request, "output": response, "metadata": record.get("requestMetadata")}
    ]


def _stream(events: list[Item]) -> list[Any]:
    messages: list[list[list[Item]]] = []
    pieces: dict[str, list[Item]] = {}  # Of the open block at each index. A proxy may use an index twice.
    for event in events:
        [(kind, body)] = event.items()
        index = str(inside(body).get("contentBlockIndex"))
        if kind == "messageStart" or not messages:
            messages.append([])
            pieces = {}
        if kind in ("contentBlockStart", "contentBlockStop"):
            pieces.pop(index, None)
        if kind in ("contentBlockStart", "contentBlockDelta") and body:
            if index not in pieces:
                messages[-1].append(pieces.setdefault(index, []))
            pieces[index].append(inside(body, "start") or inside(body, "delta"))
    return [{"role": "assistant", "content": list(map(_block, blocks))} for blocks in messages if blocks]


def _block(pieces: list[Item]) -> Item:
    if any("text" in piece for piece in pieces):
        return {"text": "".join(str(piece.get("text", "")) for piece in pieces)}
    if "toolResult" in pieces[0]:  # Of a tool that Bedrock runs.
        content = [block for piece in pieces[1:] for block in listed(piece.get("toolResult"))]
        return {"toolResult": inside(pieces[0], "toolResult") | {"content": content}}
    if "toolUse" not in pieces[0]:
        return pieces[0]
    given = [inside(piece, "toolUse").get("input") for piece in pieces[1:]]
    args = None if None in given else "".join(map(str, given))
    return {"toolUse": inside(pieces[0], "toolUse") | {"input": args}}


FORMAT = LogFormat(
    part=_part,
    reply=_reply,
    is_chunk=lambda record: len(record) == 1 and record.keys() <= _EVENTS,
    stream=_stream,
    conversations=_conversations,
)
