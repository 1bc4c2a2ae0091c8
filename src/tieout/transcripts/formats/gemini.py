"""Google's Gemini API, with the keys of its REST form or of its Python library."""

import re
from typing import Any

from tieout.documents import json_values
from tieout.transcripts.fields import Item, as_text, inside, listed, make_call, read_result
from tieout.transcripts.formats.format import LogFormat, Piece, unknown

_CAPITAL = re.compile("[A-Z]")
_HARMLESS = frozenset(
    {
        *("inline_data", "file_data", "thought", "thought_signature"),
        *("media_resolution", "media_processing", "audio_transcription"),
    }
)
_CALL_KEYS = frozenset({"id", "name", "args", "tool_type", "tool_name"})
#: How Google's agent kit starts the user's message in which it retells another agent's turn.
_RETOLD = "For context:"


def _fields(value: Any) -> Item:
    """With the library's spelling of the keys, and without the many that it leaves empty."""
    return {
        _CAPITAL.sub(lambda capital: f"_{capital[0].lower()}", key): item
        for key, item in inside(json_values.outermost(value)).items()
        if item is not None
    }


def _call(call: Item) -> Piece:
    """A call without arguments has no `args`. But other fields may hold them, as in a streamed call."""
    name = call.get("name") or call.get("tool_name") or str(call.get("tool_type", "")).lower()
    return make_call(call.get("id"), name, call.get("args", {} if call.keys() <= _CALL_KEYS else None))


def _result(result: Item) -> Piece:
    body = result.get("response")
    error = inside(body).get("error")
    if type(body) is dict and len(body) == 1 and body.keys() <= {"result", "output", "error"}:
        [body] = body.values()  # The library wraps what a function returns or raises.
    return read_result({"id": result.get("id"), "name": result.get("name"), "output": body, "error": error})


def _code(code: Item) -> Piece:
    args = {key: value for key, value in code.items() if key != "id"}
    return make_call(code.get("id"), "code_execution", args if "code" in args else None)


def _code_result(result: Item) -> Piece:
    outcome = json_values.outermost(result.get("outcome", "OUTCOME_OK"))
    output = "Deadline exceeded" if outcome == "OUTCOME_DEADLINE_EXCEEDED" else result.get("output")
    return read_result(
        {"id": result.get("id"), "name": "code_execution", "output": output}, failed=outcome != "OUTCOME_OK"
    )


_READERS = {
    "function_call": _call,
    "tool_call": _call,
    "function_response": _result,
    "tool_response": _result,
    "executable_code": _code,
    "code_execution_result": _code_result,
}


def _part(given: Item) -> list[Piece] | None:
    part = _fields(given)
    keys = [key for key in part if key not in _HARMLESS and not key.endswith("_metadata")]
    if "type" in part or (keys and not any(key == "text" or key in _READERS for key in keys)):
        return None
    pieces: list[Piece] = []
    for key in keys:
        if key in _READERS:
            pieces.append(_READERS[key](_fields(part[key])))
        elif key == "text":
            pieces += [] if part.get("thought") else [as_text(part[key])]
        elif type(part[key]) in (dict, list) and part[key] and key != "cache_control":
            pieces.append(unknown("a part with the key", key))
    return pieces


def _message(content: Item) -> Item | None:
    parts = content.get("parts")
    if type(parts) is not list or content.get("role") not in (None, "user") or "type" in content:
        return None
    if parts and str(inside(parts[0]).get("text")).startswith(_RETOLD):
        return content | {"role": "user", "handed_over": True}
    return content | {"role": "user"} if content.keys() <= {"parts", "role"} else None


def _reply(given: Any) -> list[Any] | None:
    if type(given) is not dict or not ("candidates" in given or "parts" in inside(given, "content")):
        return None
    response = _fields(given)
    candidate = _fields(next(iter(listed(response.get("candidates"))), response))  # The agent kit has one.
    content: Item = {"parts": []} | inside(candidate, "content") | {"role": "model"}
    history = listed(response.get("automatic_function_calling_history"))
    return [*history, *searches(candidate), content]


def searches(candidate: Item) -> list[Item]:
    """Search and reading pages leave no part, only notes beside the answer."""
    candidate = _fields(candidate)
    queries = _fields(candidate.get("grounding_metadata")).get("web_search_queries")
    pages = listed(_fields(candidate.get("url_context_metadata")).get("url_metadata"))
    used = {"google_search": {"queries": queries}} if queries else {}
    if pages:
        used["url_context"] = {"urls": [_fields(page).get("retrieved_url") for page in pages]}
    parts = [
        part
        for name, args in used.items()
        for part in ({"function_call": {"name": name, "args": args}}, {"function_response": {"name": name}})
    ]
    return [{"role": "model", "parts": parts}] if parts else []


FORMAT = LogFormat(
    part=_part,
    message=_message,
    reply=_reply,
)
