"""OpenAI's Responses API, whose items the OpenAI Agents SDK keeps too."""

from typing import Any

from tieout.transcripts.fields import Item, first, inside, make_call, read_call, read_result
from tieout.transcripts.formats.format import LogFormat, Piece, Restated, call_part, result_part, text_part

#: For each built-in tool, the fields that hold its arguments. One that is an object gives its own fields.
_ARGUMENTS = {
    "apply_patch_call": ("operation",),
    "clock_call": (),
    "code_interpreter_call": ("code",),
    "computer_call": ("action", "actions"),
    "file_search_call": ("queries",),
    "image_generation_call": ("revised_prompt", "action"),
    "local_shell_call": ("action",),
    "program": ("code",),
    "shell_call": ("action",),
    "tool_search_call": ("arguments",),
    "video_metadata_call": ("file_id", "video_id"),
    "video_read_call": ("file_id", "video_id", "start_seconds", "end_seconds"),
    "web_search_call": ("action",),
}
#: These hold their own result. The others are answered by a later item.
_SELF_ANSWERED = ("code_interpreter_call", "file_search_call", "image_generation_call", "web_search_call")
_OUTPUTS = (*(f"{kind}_output" for kind in _ARGUMENTS), "tool_search_output")


def _built_in(item: Item) -> list[Piece]:
    kind = item["type"]
    args: Item = {}
    for key in _ARGUMENTS[kind]:
        if (value := item.get(key)) is not None:
            args |= value if type(value) is dict else {key: value}
    is_recorded = args or not _ARGUMENTS[kind] or first(item, *_ARGUMENTS[kind]) is not None
    call = make_call(first(item, "call_id", "id"), kind.removesuffix("_call"), args if is_recorded else None)
    if kind not in _SELF_ANSWERED or item.get("status") not in ("completed", "failed"):
        return [call]
    output = first(item, "results", "outputs")  # An image's `result` is the picture itself.
    return [call, read_result({"id": call.id, "output": output, "status": item["status"]})]


def _mcp_call(item: Item) -> list[Piece]:
    """A call that needed approval was already made, as the request for it."""
    approved = item.get("approval_request_id")
    call = read_call(item | {"id": approved} if approved else item)
    output = {"output": item.get("error") or item.get("output"), "error": item.get("error")}
    result = read_result(output | {"id": call.id, "name": call.name, "status": item.get("status")})
    is_over = item.get("status") in (None, "completed", "failed")
    return [Restated(call) if approved else call, *([result] if is_over else [])]


def _approval(item: Item) -> list[Piece]:
    refusal = {"id": item.get("approval_request_id"), "output": item.get("reason")}
    return [] if item.get("approve") else [read_result(refusal, failed=True)]


def _reply(response: Any) -> list[Any] | None:
    output = response.get("output") if type(response) is dict else None
    return output if type(output) is list else None


def _stream(events: list[Item]) -> list[Any]:
    """A response's last event repeats all its items. Where the stream broke off, the items so far count."""
    items: list[Any] = []
    current: dict[str, Item] = {}
    for event in events:
        kind, item = event["type"], inside(event, "item")
        place = str(first(item | event, "output_index", "item_id", "id", "call_id"))
        if kind in ("response.output_item.added", "response.output_item.done"):
            is_whole = kind.endswith("done") or item.get("type") in ("message", "reasoning")
            current[place] = item if is_whole else item | _UNFINISHED
        elif kind.startswith("response.function_call_arguments."):
            current.setdefault(place, {"type": kind})  # Without its item, it is reported as unknown.
        elif kind in _ENDS:
            items += _with_omitted(_reply(event.get("response")) or [], list(current.values()))
            current = {}
    return [*items, *current.values()]


def _with_omitted(final: list[Any], streamed: list[Item]) -> list[Any]:
    """A proxy may leave a call that it streamed out of the last event."""
    ids = {str(inside(item).get("call_id")) for item in final}
    omitted = [item for item in streamed if item.get("call_id") and str(item["call_id"]) not in ids]
    return [*final, *omitted] if final else streamed


_ENDS = tuple(f"response.{end}" for end in ("created", "completed", "incomplete", "failed", "done"))
_UNFINISHED = dict.fromkeys(("arguments", "input", "action", "operation", "code", "queries"))

FORMAT = LogFormat(
    parts={
        "input_text": text_part,
        "output_text": text_part,
        "function_call": call_part,
        "custom_tool_call": call_part,
        "function_call_result": result_part,  # In the Agents SDK for JavaScript.
        "mcp_approval_request": call_part,
        "mcp_approval_response": _approval,
        "mcp_call": _mcp_call,
        **dict.fromkeys(("function_call_output", "custom_tool_call_output", *_OUTPUTS), result_part),
        **dict.fromkeys(_ARGUMENTS, _built_in),
    },
    harmless=frozenset(
        {
            *("input_image", "input_file", "input_video", "output_audio"),
            *("reasoning", "reasoning_text", "summary_text", "reasoning_deadline", "current_time_reminder"),
            *(
                "mcp_list_tools",
                "additional_tools",
                "configuration_update",
                "compaction",
                "compaction_trigger",
            ),
        }
    ),
    reply=_reply,
    is_chunk=lambda record: type(kind := record.get("type")) is str and kind.startswith("response."),
    stream=_stream,
)
