"""One conversation from messages, or chunks of them, that came one to a record."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.transcripts import steps
from tieout.transcripts.fields import first_text
from tieout.transcripts.marks import digest
from tieout.transcripts.messages import MessageReader
from tieout.transcripts.moments import moment_of
from tieout.transcripts.suspects import Search, Suspect, unexplained
from tieout.transcripts.types import Message, Transcript


class Loose(msgspec.Struct, frozen=True):
    """A message, or a chunk of one, that is a record of its own."""

    file: int
    line: int
    value: Any
    thread: str | None


def conversation(
    first: Loose, rest: Iterable[Loose], *, files: int
) -> tuple[Transcript, list[tuple[Loose, str]]]:
    """The conversation, and the parts that could not be read, each with the reason.

    `files` is the number of logs that are read together.
    """
    told, faults = _MessagesSoFar(), []
    parts = told.with_messages(_once(chain([first], rest), files))
    for are_chunks, run in groupby(parts, _is_chunk):
        for batch in [list(run)] if are_chunks else ([part] for part in run):
            try:
                told.add([part.value for part in batch], are_chunks=are_chunks)
            except ValueError as error:
                faults.append((batch[0], str(error)))
    faults += [(part, steps.NO_LAYOUT) for part in told.settle_quiet()]
    return told.transcript(first), sorted(faults, key=lambda fault: (fault[0].file, fault[0].line))


def _is_chunk(part: Loose) -> bool:
    return steps.is_chunk(part.value)


def _once(parts: Iterable[Loose], files: int) -> Iterator[Loose]:
    """A message with a time or an id may be in two files, and one with a `uuid` twice in the same file too.

    A session that is resumed writes its records again, with other notes beside the message.
    """
    seen_in: dict[bytes, object] = {}
    for number, part in enumerate(parts):
        value = part.value
        if uuid := "message" in value and first_text(value, "uuid"):
            is_new = seen_in.setdefault(digest([uuid, value["message"]]), number) == number
        elif files > 1 and (first_text(value, "uuid", "id") or moment_of(value)) and not _is_chunk(part):
            is_new = seen_in.setdefault(digest(value), part.file) == part.file
        else:
            is_new = True
        if is_new:
            yield part


class _MessagesSoFar:
    """The messages of one conversation, as its records are added one by one."""

    def __init__(self) -> None:
        self._reader = MessageReader()
        self._messages: list[Message] = []
        self._suspects: list[Suspect] = []
        #: For each id of a message, where its versions stand.
        self._places: dict[str, list[int]] = {}
        self._answered_at: dict[str, int] = {}
        self._quiet: list[Loose] = []
        self._first_chunks: list[Any] = []

    def with_messages(self, parts: Iterable[Loose]) -> Iterator[Loose]:
        """Set aside what can only be a chunk without messages, until it is known whether a stream is here."""
        for part in parts:
            if steps.streams_that_may_hold(part.value) and not _is_chunk(part):
                self._quiet.append(part)
            else:
                yield part

    def settle_quiet(self) -> Iterator[Loose]:
        """Search those that belong to a stream for calls, and give the others."""
        for part in self._quiet:
            tests = steps.streams_that_may_hold(part.value)
            if any(knows(chunk) for knows in tests for chunk in self._first_chunks):
                self._suspects += Search().under(part.value)
            else:
                yield part

    def add(self, values: list[Any], *, are_chunks: bool) -> None:
        """Raises ValueError, and then adds nothing."""
        items = (steps.from_chunks(values) or []) if are_chunks else values
        for item, message in [(item, self._reader.read_one(item)) for item in items]:
            key = steps.message_id(item)
            places = self._places.setdefault(key, []) if key else []
            if new := self._revised(places, message) if are_chunks and places else message:
                places.append(len(self._messages))
                self._answered_at.update((result.call_id, places[-1]) for result in new.results)
                self._messages.append(new)
        if are_chunks:
            self._first_chunks = self._first_chunks or values[:1]
            self._suspects += Search(set(map(id, items)), is_strict=True).within(values, "a stream")

    def _revised(self, places: list[int], message: Message) -> Message | None:
        """Take a later version of a message, and give what of it must stand apart.

        Calls that still wait are replaced, as by a reviewer's edit. What was said or has run is not undone.
        """
        old, *_ = versions = [self._messages[place] for place in places]
        if message in versions:
            return None
        if old.calls and all(self._answered_at.get(call.id, -1) < places[0] for call in old.calls):
            self._messages[places[0]] = replace(
                message, text=old.text or message.text, unread=old.unread or message.unread
            )
            return None
        calls = tuple(call for call in message.calls if not any(call in each.calls for each in versions))
        answered = {result.call_id for each in versions for result in each.results}
        results = tuple(result for result in message.results if result.call_id not in answered)
        text = message.text if message.role == "assistant" and message.text != old.text else ""
        is_news = calls or results or text or message.unread
        return replace(message, text=text, calls=calls, results=results) if is_news else None

    def transcript(self, first: Loose) -> Transcript:
        calls = (call for message in self._messages for call in message.calls)
        return Transcript(
            line=first.line,
            messages=self._messages,
            id=first.thread,
            instructions="\n".join(self._reader.instructions),
            unread=tuple(unexplained(self._suspects, calls)),
        )
