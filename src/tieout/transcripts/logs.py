"""The conversations in log files, whose layout is told from their content."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.documents import files
from tieout.documents.json_records import Damage, JsonFile, JsonRecord, damage
from tieout.errors import InputError, UnavailableError
from tieout.transcripts import layouts, singles, steps, threads
from tieout.transcripts.fields import THREAD_KEYS, first_text, inside
from tieout.transcripts.formats import batches
from tieout.transcripts.moments import moment_of, nanoseconds
from tieout.transcripts.paths import ages, before_rotation, find_logs
from tieout.transcripts.pool import PartPool
from tieout.transcripts.singles import Loose
from tieout.transcripts.steps import Step, StepKind
from tieout.transcripts.types import Transcript

__all__ = ["Advance", "Spool", "Transcript", "find_logs", "read_logs"]

Advance = Callable[[int], None]


def read_logs(paths: Sequence[str], advance: Advance = lambda size: None) -> Iterator[Transcript | Damage]:
    """Stream the conversations of these files. One may lie in many, and counts in the file where it starts.

    A conversation that is damaged keeps its index, so the others keep theirs. A log that adds to no
    conversation is damaged.
    """
    with closing(_LogFiles(paths, advance)) as logs:
        yield from logs.read()
        yield from (damage(name, 1, "holds no conversation") for name in logs.unused())


class Spool:
    """The conversations of logs in a temporary file, from which they can be read again and again."""

    def __init__(self, paths: Sequence[str], advance: Advance) -> None:
        self._database = sqlite3.connect("")
        rows = ((pickle.dumps(found),) for found in read_logs(paths, advance))
        with _needing_room(files.display_name(paths[0])):
            self._database.execute("create table found (body)")
            self._database.executemany("insert into found values (?)", rows)

    def close(self) -> None:
        """Delete the temporary file."""
        self._database.close()

    def read(self) -> Iterator[Transcript | Damage]:
        """The conversations and the damage, in the order in which `read_logs` gave them."""
        for (body,) in self._database.execute("select body from found order by rowid"):
            yield pickle.loads(body)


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


class _LogFiles:
    """Files that are read together, and share the pool in which the parts of conversations wait."""

    def __init__(self, paths: Sequence[str], advance: Advance) -> None:
        self._paths, self._advance = paths, advance
        self._names = [files.display_name(path) for path in paths]
        self._counts = [0] * len(paths)
        self._used: set[int] = set()
        self._pool = PartPool(ages(paths))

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
            yield from _LogFile(path, file, self._pool).read(records)

    def _numbered(self, file: int, found: _Found) -> Transcript | Damage:
        self._used.add(file)
        if isinstance(found, Damage):
            return found
        self._counts[file] += 1
        if isinstance(found, _Lost):
            return found.damage
        return replace(found, file=self._names[file], index=self._counts[file] - 1)

    def _joined(self, parts: Iterator[Any]) -> Iterator[tuple[int, _Found]]:
        first, used, ids = next(parts), set[int](), set[str | None]()

        def noted(part: Any) -> Any:
            used.add(part.file)
            ids.add(part.thread)
            return part

        if isinstance(first, Step):
            found = threads.conversation(noted(first), map(noted, parts))
        elif isinstance(first, Loose):
            found, faults = singles.conversation(noted(first), map(noted, parts), files=len(self._paths))
            yield from ((part.file, damage(self._names[part.file], part.line, why)) for part, why in faults)
        else:
            yield first
            return
        if found.messages or found.unread:
            is_told = any(message.is_dialogue or message.calls for message in found.messages)
            thread = next(filter(None, ids), None) if is_told else None
            is_split = thread and self._pool.differs(thread, [type(first).__name__])
            yield first.file, _judged_apart(found, thread) if thread and is_split else found
        if found.messages or found.unread or isinstance(first, Loose):
            self._used |= used


def _judged_apart(found: Transcript, thread: str) -> Transcript:
    apart = f"another record of the conversation {thread[:60]!r}, which was judged apart"
    return replace(found, unread=(*found.unread, apart))


class _LogFile:
    """Reads one file. A whole conversation is given at once, unless parts of an earlier one still wait."""

    def __init__(self, path: str, file: int, pool: PartPool) -> None:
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
            elif steps.is_chunk(value) or layouts.is_message(value) or self._may_be_chunk(value):
                self._add_loose(record)
            else:
                self._is_whole = True
                parts = layouts.conversations_in(value, is_item=record.is_item)
                yield from (self._conversation(part, record.line) for part in parts)
        except (InputError, ValueError) as error:
            lost = damage(self._name, record.line, str(error))
            yield _Lost(lost) if self._is_whole else lost

    def _may_be_chunk(self, value: Any) -> bool:
        return bool(self._first_loose and steps.streams_that_may_hold(value))

    def _add_loose(self, record: JsonRecord) -> None:
        """Messages without the id of a conversation go with the others of their log, rotated or not."""
        value = record.value
        thread = first_text(value, *THREAD_KEYS) or first_text(inside(value, "metadata"), *THREAD_KEYS)
        part = Loose(self._file, record.line, value, thread)
        number = self._pool.add_loose(part, self._file, thread or [ascii(self._written_as)])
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
            return replace(self._with_clash(step), file=self._file)
        found = threads.whole(step)
        is_split = step.thread and self._pool.differs(step.thread, found.messages)
        return _judged_apart(found, step.thread) if step.thread and is_split else found

    def _with_clash(self, step: Step) -> Step:
        """A result names its request by the `custom_id` alone, which two batches may both use."""
        name = batches.custom_id(step.response_id)
        if name is None or not self._pool.differs(["batch", name], [step.inputs]):
            return step
        clash = f"two requests with the custom_id {name[:60]!r}, whose results cannot be told apart"
        return replace(step, about=replace(step.about, unread=(clash,)))
