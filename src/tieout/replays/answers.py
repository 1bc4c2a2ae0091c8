"""Which result answers which call."""

from collections.abc import Sequence

from tieout.transcripts.messages import Message, ToolResult

#: The index of a message, and of a call within it.
CallPlace = tuple[int, int]


def pair_results(messages: Sequence[Message]) -> dict[CallPlace, tuple[int, ToolResult]]:
    """Each answered call's result, after the index of the message that holds it.

    Ids repeat, or are absent. So a result answers the latest message that used its id, in that message's
    order, and without an id the tool's name must fit too.
    """
    waiting: dict[str, list[list[CallPlace]]] = {}
    answers = {}
    for index, message in enumerate(messages):
        for number, call in enumerate(message.calls):
            batches = waiting.setdefault(call.id, [])
            if not batches or batches[-1][0][0] != index:
                batches.append([])
            batches[-1].append((index, number))
        for result in message.results:
            if not (batches := waiting.get(result.call_id, [])):
                continue
            for at, number in batches[-1]:
                if result.call_id or result.name in ("", messages[at].calls[number].name):
                    answers[at, number] = index, result
                    batches[-1].remove((at, number))
                    break
            if not batches[-1]:
                batches.pop()
    return answers


def has_failed(result: ToolResult, error_prefix: str | tuple[str, ...]) -> bool:
    return result.is_error or result.content.lstrip().startswith(error_prefix)
