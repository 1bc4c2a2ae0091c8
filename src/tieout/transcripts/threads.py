"""One conversation from many model requests, each of which repeats the history so far."""

from collections.abc import Sequence

from tieout.transcripts.messages import Message


def continues(thread: Sequence[Message], request: Sequence[Message]) -> bool:
    """Whether a request repeats the whole thread and goes on from there."""
    said = _spoken(thread)
    return bool(said) and _spoken(request)[: len(said)] == said


def extend(thread: list[Message], request: Sequence[Message]) -> None:
    """Add what is new in a request. Its history may be whole, cut at the front, or left out."""
    known = _spoken(thread)
    places = [index for index, message in enumerate(request) if _gist(message)]
    said = _spoken(request)
    shared = next(size for size in range(min(len(known), len(said)), -1, -1) if _overlap(known, said, size))
    if not shared:  # A retry or an edit starts like the thread, and then parts from it.
        pairs = zip(known, said, strict=False)
        shared = next(
            (index for index, (old, new) in enumerate(pairs) if old != new), min(len(known), len(said))
        )
    fresh = request[places[shared - 1] + 1 :] if shared else request
    instructions = {message.text for message in thread if message.role == "system"}
    thread.extend(
        message for message in fresh if message.role != "system" or message.text not in instructions
    )


def _overlap(known: list[object], said: list[object], size: int) -> bool:
    return not size or (known[-size] == said[0] and known[-size:] == said[:size])


def _spoken(messages: Sequence[Message]) -> list[object]:
    return [gist for message in messages if (gist := _gist(message))]


def _gist(message: Message) -> object:
    """What stays the same when a message is sent again. Instructions and old results get rewritten."""
    if message.role == "system" or not (message.text or message.calls or message.results):
        return None
    calls = [(call.id, call.name) for call in message.calls]
    return message.role, message.text.strip(), calls, [result.call_id for result in message.results]
