"""Which call a result answers, and whether it is a failure. The live gate and replay both ask here."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tieout.transcripts.messages import Message, ToolResult

T = TypeVar("T")

#: The index of a message, and of a call within it.
CallPlace = tuple[int, int]


def has_failed(content: object, flagged: bool, error_prefix: str | tuple[str, ...]) -> bool:
    """`flagged` is the format's own mark of an error."""
    return flagged or (isinstance(content, str) and content.lstrip().startswith(error_prefix))


def answered(result: ToolResult, waiting: Iterable[tuple[int, str, T]]) -> T | None:
    """The call that a result answers, among the unanswered ones that have its id, in the order made.

    Each comes after the number of its message and the name of its tool. Ids repeat, or are absent. So a
    result answers the latest message that used its id, and without an id the tool's name must fit too.
    """
    fitting = (call for call in waiting if result.call_id or result.name in ("", call[1]))
    latest = max(fitting, key=lambda call: call[0], default=None)
    return None if latest is None else latest[2]


def pair_results(messages: Sequence[Message]) -> dict[CallPlace, tuple[int, ToolResult]]:
    """Each answered call's result, after the index of the message that holds it."""
    waiting: dict[str, dict[CallPlace, str]] = {}
    answers = {}
    for index, message in enumerate(messages):
        for number, call in enumerate(message.calls):
            waiting.setdefault(call.id, {})[index, number] = call.name
        for result in message.results:
            calls = waiting.get(result.call_id, {})
            if place := answered(result, ((place[0], name, place) for place, name in calls.items())):
                answers[place] = index, result
                del calls[place]
    return answers
