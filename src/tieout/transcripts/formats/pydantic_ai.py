"""pydantic-ai's `ModelRequest` and `ModelResponse`, as objects or from `all_messages_json`."""

from msgspec.structs import replace

from tieout.documents import json_values
from tieout.transcripts.fields import Item, as_text, inside, listed, read_call, read_result
from tieout.transcripts.formats.format import Instruction, LogFormat, Piece, unknown

_HARMLESS = frozenset(
    {
        *("thinking", "compaction", "file", "retry-feedback", "capability", "capability-load-delta"),
        *("instruction-delta", "instruction-digest", "instruction-baseline"),
        *("tool-availability-delta", "model-settings-delta"),
    }
)


def _message(item: Item) -> Item | None:
    if item.get("kind") not in ("request", "response") or "parts" not in item:
        return None
    if item["kind"] == "response":
        return item | {"role": "assistant"}
    instructions = [
        {"part_kind": "instruction", "content": text} for text in listed(item.get("instructions"))
    ]
    return item | {"role": "user", "parts": [*instructions, *listed(json_values.outermost(item["parts"]))]}


def _part(part: Item) -> list[Piece] | None:
    kind = part.get("part_kind")
    if type(kind) is not str:
        return None
    if kind in ("tool-call", "builtin-tool-call"):  # `args` is null for a call without arguments.
        return [read_call(part | {"args": {}} if part.get("args", "") is None else part)]
    if kind in ("tool-return", "builtin-tool-return"):
        outcome = part.get("outcome", "success")
        return [replace(read_result(part, failed=outcome != "success"), is_unknown=outcome == "interrupted")]
    if kind == "retry-prompt":  # Without a tool, it is the framework's complaint about the answer.
        return [read_result(part, failed=True)] if part.get("tool_name") else []
    if kind in ("system-prompt", "instruction"):
        return [Instruction(as_text(part.get("content")))]
    if kind in ("text", "user-prompt", "speech"):
        return list(_words(part.get("content", part.get("transcript"))))
    return [] if kind in _HARMLESS else [unknown("a part of kind", kind)]


def _words(content: object) -> list[str]:
    """A prompt may be a list of texts, pictures and files."""
    items = map(json_values.outermost, listed(json_values.outermost(content)))
    texts = (item.get("content") if inside(item).get("kind") == "text-content" else item for item in items)
    return [text for text in texts if type(text) is str]


FORMAT = LogFormat(part=_part, message=_message)
