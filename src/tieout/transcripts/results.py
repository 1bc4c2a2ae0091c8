"""Which call a result answers, and how that call ended. The live gate and replay both ask here."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import lru_cache
from typing import TypeVar

from tieout.documents import json_text, json_values
from tieout.errors import InputError
from tieout.transcripts.types import Message, ToolResult

T = TypeVar("T")

#: The index of a message, and of a call within it.
CallPlace = tuple[int, int]
#: Each answered call's result, after the index of the message that holds it.
Answers = dict[CallPlace, tuple[int, ToolResult]]

#: Any mention of a time-out counts, unless it speaks of an argument of that name.
_TIME_OUT = (
    r"timed[ _-]?out|(?<!invalid )(?<!argument )(?<!argument ')(?<!parameter )(?<!parameter ')time-?out"
    r"(?![_a-z]|\W{0,3}(?:must|should|cannot|is|has to|argument|parameter|value|field)\b)"
    r"|time-?out_?(?:error|exception|expired|exceeded)|deadline[ _]?exceeded"
)
_CUT_OFF = (
    r"\b(?:lost|closed|dropped) (?:the )?connection|\bother side closed|\bsocket hang up|\bbroken ?pipe"
    r"|\bconnection[ _]?(?:to [^\n]{1,80}? )?(?:was )?"
    r"(?:error|reset|lost|closed|aborted|dropped|terminated|broken|interrupted)"
    r"|\b(?:server|remote) ?disconnected|\b(?:econnreset|econnaborted|epipe)\b|\bunexpected eof\b(?! while p)"
    r"|\bnetwork[ _]?error|\bfetch failed|\bno response\b|\bremoteprotocolerror|\bincompleteread"
    r"|\bcontext cancell?ed|\b(?:cancelled|abort)error"
)
_SERVER_FAULT = (
    r"\binternal[ _]?(?:server[ _]?)?error|\bserver[ _]?error|\bbad gateway|-32603\b"
    r"|\b(?:http|http ?error|status|(?:status_?|error_?)?code)\W{1,4}50[024]\b"
    r"|^Error executing tool \S+$"  # All that MCP's own server says when a tool crashes.
)
_NO_ANSWER = re.compile(f"{_TIME_OUT}|{_CUT_OFF}|{_SERVER_FAULT}", re.IGNORECASE)
_SEARCHED = 1000  # An error names its cause at the start, and a traceback at the end.
#: A record may have a field called `error` too. A report of an error has no fields but these.
_ERROR_REPORT = frozenset(
    {
        "error",
        "content",
        "output",
        "result",
        "message",
        "code",
        "status",
        "detail",
        "details",
        "success",
        "ok",
    }
)


class CallOutcome(Enum):
    """How a call ended. One whose outcome is unknown keeps its share of every cap, and opens no sequence."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"


def outcome_of(result: ToolResult | None, error_prefix: str | tuple[str, ...]) -> CallOutcome:
    """How a call with this result ended. Without a result, nobody knows."""
    if result is None:
        return CallOutcome.UNKNOWN
    return decide_outcome(result.content, error_prefix, failed=result.is_error, unknown=result.is_unknown)


def decide_outcome(
    content: object, error_prefix: str | tuple[str, ...], *, failed: bool = False, unknown: bool = False
) -> CallOutcome:
    """`content` is what the tool gave, as text or as an object. The flags are the caller's or the format's.

    An error that tells of a time-out, a lost connection or a server's internal fault is an unknown outcome.
    """
    if unknown:
        return CallOutcome.UNKNOWN
    has_prefix = isinstance(content, str) and content.lstrip().startswith(error_prefix)
    if not (failed or has_prefix or _reports_error(content)):
        return CallOutcome.SUCCEEDED
    words = f"{type(content).__name__}: {content}" if isinstance(content, BaseException) else str(content)
    is_open = _tells_of_no_answer(words[:_SEARCHED]) or _tells_of_no_answer(words[-_SEARCHED:])
    return CallOutcome.UNKNOWN if is_open else CallOutcome.FAILED


@lru_cache(maxsize=64)  # Several parts of a replay ask about each result.
def _tells_of_no_answer(error: str) -> bool:
    return _NO_ANSWER.search(error) is not None


def _reports_error(content: object) -> bool:
    """Whether the body of a result says that it is an error, as that of an MCP tool does."""
    try:
        if isinstance(content, str):
            if not (content.lstrip().startswith("{") and 'rror"' in content):
                return False
            content = json_text.loads(content, "result")
        body = json_values.outermost(content)
    except (InputError, ValueError):
        return False
    if type(body) is not dict:
        return False
    if body.get("isError") is True or body.get("is_error") is True:
        return True
    return (
        isinstance(error := body.get("error"), str | dict | bool)
        and bool(error)
        and body.keys() <= _ERROR_REPORT
    )


def answered(result: ToolResult, waiting: Iterable[tuple[int, str, T]]) -> T | None:
    """The call that a result answers, among the unanswered ones that have its id, in the order made.

    Each comes after the number of its message and the name of its tool. Ids repeat, or are absent. So a
    result answers the latest message that used its id, and without an id the tool's name must fit too.
    """
    latest, found = -1, None
    for message, tool, call in waiting:
        if message > latest and (result.call_id or result.name in ("", tool)):
            latest, found = message, call
    return found


def pair_results(messages: Sequence[Message]) -> Answers:
    """Which result answers each call."""
    waiting: dict[str, dict[CallPlace, tuple[int, str, CallPlace]]] = {}
    answers = {}
    for index, message in enumerate(messages):
        for number, call in enumerate(message.calls) if message.calls else ():
            waiting.setdefault(call.id, {})[index, number] = index, call.name, (index, number)
        for result in message.results:
            calls = waiting.get(result.call_id, {})
            if place := answered(result, calls.values()):
                answers[place] = index, result
                del calls[place]
    return answers
