"""The conversations in log files, whose layout is told from their content."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.documents import files
from tieout.documents.json_records import Damage, JsonFile, JsonRecord, damage
from tieout.errors import InputError, UnavailableError
from tieout.transcripts import layouts, steps, threads
from tieout.transcripts.fields import THREAD_KEYS, first_text
from tieout.transcripts.marks import digest
from tieout.transcripts.messages import MessageReader
from tieout.transcripts.moments import moment_of, nanoseconds
from tieout.transcripts.paths import ages, before_rotation, find_logs
from tieout.transcripts.pool import Pool
from tieout.transcripts.steps import Step, StepKind
from tieout.transcripts.suspects import Search, unexplained
from tieout.transcripts.types import Transcript

__all__ = ["Transcript", "find_logs", "read_log", "read_logs"]

Advance = Callable[[int], None]


def read_log(path: str, advance: Advance = lambda size: None) -> Iterator[Transcript | Damage]:
    """Stream a file's conversations. One that is damaged keeps its index, so the others keep theirs."""
    with closing(_Logs([path], advance)) as logs:
        yield from logs.read()


def read_logs(paths: Sequence[str], advance: Advance = lambda size: None) -> Iterator[Transcript | Damage]:
    """The same for several files. A conversation may lie in many, and counts in the one where it starts.

    A log that adds to no conversation is damaged.
    """
    with closing(_Logs(paths, advance)) as logs:
        yield from logs.read()
        yield from (damage(name, 1, "holds no conversation") for name in logs.unused())


@contextmanager
def _needing_room(name: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnavailableError(
            f"{name}: cannot keep its parts in a temporary file ({error}); set TMPDIR to a folder with room"
        ) from error


class _Lost(msgspec.Struct, frozen=True):
    """Damage that stands in the place of a whole conversation."""

    damage: Damage


_Found = Transcript | _Lost | Damage


class _Loose(msgspec.Struct, frozen=True):
    """A message, or a chunk of one, that is a record of its own."""

    file: int
    line: int
    value: Any


class _Logs:
    """Files that are read together, and share the pool in which the parts of conversations wait."""

    def __init__(self, paths: Sequence[str], advance: Advance) -> None:
        self._paths, self._advance = paths, advance
        self._names = [files.display_name(path) for path in paths]
        self._counts = [0] * len(paths)
        self._used: set[int] = set()
        self._pool = Pool(ages(paths))

    def close(self) -> None:
        self._pool.close()

    def unused(self) -> list[str]:
        used = self._used | self._pool.files_in_traces
        return [name for file, name in enumerate(self._names) if file not in used]

    def read(self) -> Iterator[Transcript | Damage]:
        for file, name in enumerate(self._names):
            with _needing_room(name):
                yield from (self._numbered(file, found) for found in self._read_file(file))
        with _needing_room(self._names[-1] if self._names else ""):
            for parts in self._pool.groups():
                yield from (self._numbered(*found) for found in self._joined(parts))

    def _read_file(self, file: int) -> Iterator[_Found]:
        path, name = self._paths[file], self._names[file]
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(files.open_binary(path))
            except InputError as error:
                yield Damage(name, 1, str(error))
                return
            records = JsonFile(stream, name, streamed=layouts.LONG_LISTS, advance=self._advance).records()
            yield from _Log(path, file, self._pool).read(records)

    def _numbered(self, file: int, found: _Found) -> Transcript | Damage:
        self._used.add(file)
        if isinstance(found, Damage):
            return found
        self._counts[file] += 1
        if isinstance(found, _Lost):
            return found.damage
        return replace(found, file=self._names[file], index=self._counts[file] - 1)

    def _joined(self, parts: Iterator[Any]) -> Iterator[tuple[int, _Found]]:
        first, used = next(parts), set[int]()

        def noted(part: Any) -> Any:
            used.add(part.file)
            return part

        if isinstance(first, Step):
            found = threads.conversation(first, map(noted, parts))
            if found.messages or found.unread:
                yield first.file, found
                self._used |= used
        elif isinstance(first, _Loose):
            yield from self._from_loose(first, map(noted, parts))
            self._used |= used
        else:
            yield first

    def _from_loose(self, first: _Loose, rest: Iterator[_Loose]) -> Iterator[tuple[int, _Found]]:
        """A conversation from messages, or chunks of them, that came one to a record."""
        reader, messages, suspects = MessageReader(), [], []
        parts = chain([first], rest) if len(self._paths) == 1 else _without_overlap(chain([first], rest))
        for are_chunks, run in groupby(parts, lambda part: steps.is_chunk(part.value)):
            for batch in [list(run)] if are_chunks else ([part] for part in run):
                values = [part.value for part in batch]
                try:
                    items = (steps.from_chunks(values) or []) if are_chunks else values
                    messages += [reader.read_one(item) for item in items]
                except ValueError as error:
                    yield batch[0].file, damage(self._names[batch[0].file], batch[0].line, str(error))
                    continue
                if are_chunks:
                    suspects += Search(set(map(id, items)), is_strict=True).within(values, "a stream")
        unread = tuple(unexplained(suspects, (call for message in messages for call in message.calls)))
        if messages or unread:
            thread, prompt = first_text(first.value, *THREAD_KEYS), "\n".join(reader.instructions)
            found = Transcript(
                line=first.line, messages=messages, id=thread, instructions=prompt, unread=unread
            )
            yield first.file, found


def _without_overlap(parts: Iterable[_Loose]) -> Iterator[_Loose]:
    """A file may repeat another's messages. Only one with an id or a time is surely the same message."""
    seen_in: dict[bytes, int] = {}
    for part in parts:
        value = part.value
        is_particular = (first_text(value, "uuid", "id") or moment_of(value)) and not steps.is_chunk(value)
        if not is_particular or seen_in.setdefault(digest(value), part.file) == part.file:
            yield part


class _Log:
    """One file. A whole conversation is given at once, unless parts of an earlier one are still waiting."""

    def __init__(self, path: str, file: int, pool: Pool) -> None:
        self._name, self._file, self._pool = files.display_name(path), file, pool
        self._written_as = before_rotation(path)[0]
        self._must_wait = not pool.is_empty
        self._holds_requests = False
        self._first_loose = self._start = 0
        #: Whether the last sound record was a conversation, so that a damaged one probably was too.
        self._is_whole: bool | None = None

    def read(self, records: Iterator[JsonRecord | Damage]) -> Iterator[_Found]:
        held: list[Damage] = []  # Only the first sound record tells whether damage took a whole conversation.
        for record in records:
            found = list(self._take(record)) if isinstance(record, JsonRecord) else []
            held += [record] if isinstance(record, Damage) else []
            if self._is_whole is not None:
                yield from self._in_turn([*(map(_Lost, held) if self._is_whole else held), *found])
                held.clear()
        yield from held
        if self._start:
            self._pool.date_loose(self._first_loose, self._file, self._start)

    def _in_turn(self, found: Iterable[_Found | Step]) -> Iterator[_Found]:
        for item in found:
            if isinstance(item, Step):
                self._holds_requests = True
                self._pool.add_step(item)
            elif (self._holds_requests or self._must_wait) and not isinstance(item, Damage):
                self._pool.add_alone((self._file, item), self._file, is_in_turn=self._holds_requests)
            else:
                yield item

    def _take(self, record: JsonRecord) -> Iterator[_Found | Step]:
        value, self._is_whole = record.value, False
        try:
            if (spans := layouts.spans_in(value)) is not None:
                self._pool.add_spans(replace(span, line=record.line, file=self._file) for span in spans)
            elif steps.is_chunk(value) or layouts.is_message(value):
                self._add_loose(record)
            else:
                self._is_whole = True
                parts = layouts.conversations_in(value, is_item=record.is_item)
                yield from (self._conversation(part, record.line) for part in parts)
        except (InputError, ValueError) as error:
            lost = damage(self._name, record.line, str(error))
            yield _Lost(lost) if self._is_whole else lost

    def _add_loose(self, record: JsonRecord) -> None:
        """Messages without the id of a conversation go with the others of their log, rotated or not."""
        conversation = first_text(record.value, *THREAD_KEYS) or [ascii(self._written_as)]
        number = self._pool.add_loose(_Loose(self._file, record.line, record.value), self._file, conversation)
        self._first_loose = self._first_loose or number
        self._start = self._start or nanoseconds(moment_of(record.value))

    def _conversation(self, value: Any, line: int) -> _Found | Step:
        if isinstance(value, Transcript):
            return replace(value, line=line)
        try:
            step = steps.read_record(value, line)
        except (InputError, ValueError) as error:
            return _Lost(damage(self._name, line, str(error)))
        if step.kind is not StepKind.WHOLE:
            return replace(step, file=self._file)
        found = threads.whole(step)
        if step.thread and self._pool.differs(step.thread, digest(found.messages)):
            apart = f"another record of the conversation {step.thread[:60]!r}, which was judged apart"
            return replace(found, unread=(*found.unread, apart))
        return found
