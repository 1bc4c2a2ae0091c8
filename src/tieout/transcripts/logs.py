"""The conversations in log files, whose layout is told from their content."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents import files
from tieout.documents.json_records import Damage, JsonFile, JsonRecord, damage
from tieout.errors import InputError, UnavailableError
from tieout.transcripts import steps, threads
from tieout.transcripts.fields import THREAD_KEYS, first_text
from tieout.transcripts.formats import FORMATS
from tieout.transcripts.messages import MessageReader, plain_message
from tieout.transcripts.pool import Pool
from tieout.transcripts.steps import Step, StepKind
from tieout.transcripts.types import Transcript

__all__ = ["Transcript", "find_logs", "read_log"]

_SUFFIXES = tuple(f".{kind}{zipped}" for kind in ("json", "jsonl", "ndjson") for zipped in ("", ".gz"))
_LONG_LISTS = ("conversations", *(key for each in FORMATS for key in each.long_lists))
_EXPORTS = [each.spans for each in FORMATS if each.spans]
_COLLECTIONS = [each.conversations for each in FORMATS if each.conversations]


def find_logs(paths: Iterable[files.StrPath]) -> list[str]:
    """The files named, and the logs in the folders named, each once. Refuses what is not there."""
    found: dict[object, str] = {}
    for path in map(str, paths):
        if path == files.STDIN:
            found[path] = path
        elif Path(path).is_dir():
            inside = [file for file in sorted(Path(path).rglob("*")) if _is_log(file, Path(path))]
            if not inside:
                raise InputError(f"{path}: holds no .json, .jsonl or .ndjson file, gzipped or not")
            for file in inside:
                found.setdefault(file.resolve(), str(file))
        else:
            if not Path(path).is_fifo():  # Opening a pipe just to look would end it.
                with files.open_binary(path):
                    pass
            found.setdefault(Path(path).resolve(), path)
    return list(found.values())


def _is_log(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return file.name.lower().endswith(_SUFFIXES) and not hidden and file.is_file()


def read_log(path: str, advance: Callable[[int], None] = lambda size: None) -> Iterator[Transcript | Damage]:
    """Stream a file's conversations. One that is damaged keeps its index, so the others keep theirs."""
    name = files.display_name(path)
    index = 0
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(files.open_binary(path))
        except InputError as error:
            yield Damage(name, 1, str(error))
            return
        stack.enter_context(_needing_room(name))
        log = stack.enter_context(closing(_Log(name)))
        for found in log.read(JsonFile(stream, name, streamed=_LONG_LISTS, advance=advance).records()):
            if isinstance(found, Transcript):
                yield msgspec.structs.replace(found, file=name, index=index)
            else:
                yield found.damage if isinstance(found, _Lost) else found
            index += not isinstance(found, Damage)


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


class _Log:
    """One file. A whole conversation is given at once, unless parts of an earlier one are still waiting."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._pool: Pool | None = None
        self._holds_requests = False
        #: Whether the last sound record was a conversation, so that a damaged one probably was too.
        self._is_whole: bool | None = None

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def read(self, records: Iterator[JsonRecord | Damage]) -> Iterator[_Found]:
        held: list[Damage] = []  # Only the first sound record tells whether damage took a whole conversation.
        for record in records:
            found = list(self._take(record)) if isinstance(record, JsonRecord) else []
            held += [record] if isinstance(record, Damage) else []
            if self._is_whole is not None:
                yield from self._in_turn([*(map(_Lost, held) if self._is_whole else held), *found])
                held.clear()
        yield from held
        for group in self._pool.groups() if self._pool else ():
            yield from self._joined(group)

    def _waiting(self) -> Pool:
        self._pool = self._pool or Pool()
        return self._pool

    def _in_turn(self, found: Iterable[_Found | Step]) -> Iterator[_Found]:
        for item in found:
            if isinstance(item, Step):
                self._holds_requests = True
                self._waiting().add_step(item)
            elif self._holds_requests and not isinstance(item, Damage):
                self._waiting().add_alone(item)
            else:
                yield item

    def _take(self, record: JsonRecord) -> Iterator[_Found | Step]:
        value, self._is_whole = record.value, False
        try:
            items = value if type(value) is list and value else [value]
            exports = [None if _holds_messages(item) else _first(_EXPORTS, item) for item in items]
            if None not in exports:
                spans = [
                    msgspec.structs.replace(span, line=record.line) for each in exports for span in each or ()
                ]
                self._waiting().add_spans(spans)
            elif steps.is_chunk(value) or _is_message(value):
                self._waiting().add_loose(record, first_text(value, *THREAD_KEYS))
            else:
                self._is_whole = True
                yield from (self._conversation(part, record.line) for part in _unpack(value))
        except (InputError, ValueError) as error:
            lost = damage(self._name, record.line, str(error))
            yield _Lost(lost) if self._is_whole else lost

    def _conversation(self, value: Any, line: int) -> _Found | Step:
        try:
            step = steps.read_record(value, line)
        except (InputError, ValueError) as error:
            return _Lost(damage(self._name, line, str(error)))
        return threads.whole(step) if step.kind is StepKind.WHOLE else step

    def _joined(self, parts: Iterator[Any]) -> Iterator[_Found]:
        first = next(parts)
        if isinstance(first, Step):
            found = threads.conversation(first, parts)
            if found.messages or found.unread:
                yield found
        elif isinstance(first, JsonRecord):
            yield from self._from_loose(first, parts)
        else:
            yield first

    def _from_loose(self, first: JsonRecord, rest: Iterator[JsonRecord]) -> Iterator[_Found]:
        """A conversation from messages, or chunks of them, that came one to a record."""
        reader, messages = MessageReader(), []
        for are_chunks, run in groupby(chain([first], rest), lambda record: steps.is_chunk(record.value)):
            for records in [list(run)] if are_chunks else ([record] for record in run):
                values = [record.value for record in records]
                try:
                    items = steps.from_chunks(values)
                    messages += [reader.read_one(item) for item in (values if items is None else items)]
                except ValueError as error:
                    yield damage(self._name, records[0].line, str(error))
        if messages:
            thread = first_text(first.value, *THREAD_KEYS)
            yield Transcript(
                line=first.line, messages=messages, id=thread, instructions="\n".join(reader.instructions)
            )


def _first(hooks: Iterable[Callable[[Any], Any]], value: Any) -> Any:
    found = (hook(value) for hook in hooks) if type(value) is dict else ()
    return next((each for each in found if each is not None), None)


def _holds_messages(value: Any) -> bool:
    return type(value) is dict and ("role" in value or "messages" in value)


def _is_message(value: Any) -> bool:
    if type(value) is not dict or any(type(value.get(key)) is list for key in ("messages", "traj")):
        return False
    if "role" in value or "role" in plain_message(value):
        return True
    return type(value.get("type")) is str and steps.message_key(value) is None and "request" not in value


def _unpack(value: Any) -> list[Any]:
    """The conversations in a record."""
    if type(value) is list and steps.is_chunk(next(iter(value), None)):
        return [{"response": value}]
    if type(value) is list and value and not any(map(_is_message, value)):
        return value
    if type(value) is dict and type(many := value.get("conversations")) is list:
        return many
    found: list[Any] | None = _first(_COLLECTIONS, value)
    return [value] if found is None else found
