"""Anthropic's Messages API, and the `{type, message}` records that its agent SDK writes."""

from typing import Any

from tieout.transcripts.fields import Item, inside, listed, read_result
from tieout.transcripts.formats.format import LogFormat, Piece, call_part, result_part

_SERVER_TOOLS = (
    *("web_search", "web_fetch", "tool_search", "advisor"),
    *("code_execution", "bash_code_execution", "text_editor_code_execution"),
)
#: On a record whose "user" is the agent that started a sub-agent, or the program itself.
_NOT_A_PERSON = ("isSidechain", "parent_tool_use_id", "isMeta", "isCompactSummary")
_EVENTS = (
    *("message_start", "message_delta", "message_stop", "ping"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)


def _server_result(part: Item) -> list[Piece]:
    return [read_result(part, failed=str(inside(part, "content").get("type")).endswith("_error"))]


def _message(record: Item) -> Item | None:
    if record.get("type") not in ("user", "assistant") or not (message := inside(record, "message")):
        return None
    handed_over = any(record.get(key) for key in _NOT_A_PERSON)
    return {
        "role": record["type"],
        "timestamp": record.get("timestamp"),
        "handed_over": handed_over,
    } | message


def _stream(events: list[Item]) -> list[Any]:
    messages: list[list[tuple[Item, list[str]]]] = []
    pieces: dict[str, list[str]] = {}  # Of the latest block at each index. A proxy may use an index twice.
    for event in events:
        kind, index = event["type"], str(event.get("index"))
        if kind == "message_start" or not messages:
            given = listed(inside(event, "message").get("content"))
            messages.append([(block, []) for block in given if type(block) is dict])
            pieces = {}
        if kind == "content_block_start" or (kind == "content_block_delta" and index not in pieces):
            pieces[index] = []
            messages[-1].append((inside(event, "content_block"), pieces[index]))
        if kind == "content_block_delta":
            delta = inside(event, "delta")
            # Of an unknown delta, the mark spoils the arguments, so that the call is reported.
            unknown = "" if delta.get("type") == "citations_delta" else "?"
            pieces[index].append(str(delta.get("text", delta.get("partial_json", unknown))))
    return [
        {"role": "assistant", "content": [_block(start, "".join(rest)) for start, rest in blocks]}
        for blocks in messages
        if blocks
    ]


def _block(start: Item, rest: str) -> Item:
    if start.get("type") == "text":
        return start | {"text": f"{start.get('text', '')}{rest}"}
    return start | {"input": rest} if rest else start


FORMAT = LogFormat(
    parts={
        **dict.fromkeys(("tool_use", "server_tool_use", "mcp_tool_use"), call_part),
        **dict.fromkeys(("tool_result", "mcp_tool_result"), result_part),
        **{f"{tool}_tool_result": _server_result for tool in _SERVER_TOOLS},
    },
    harmless=frozenset(
        {
            *("thinking", "redacted_thinking", "image", "document", "search_result", "container_upload"),
            *("compaction", "fallback", "mcp_tool_listing", "tool_addition", "tool_removal"),
            *("summary", "result", "file-history-snapshot", "queue-operation", "rate_limit_event"),
        }
    ),
    message=_message,
    is_chunk=lambda record: record.get("type") in _EVENTS,
    stream=_stream,
)
