"""The one reader that tells JSON from JSON Lines. It gives a file's values one at a time."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO

import msgspec

from tieout.documents import encodings, files, json_text
from tieout.documents.json_values import TOO_DEEP
from tieout.errors import InputError

MAX_RECORD = 64 * files.MIB

_CHUNK = files.MIB // 4
_GZIP_MARK = b"\x1f\x8b"
_LINES_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
_SPACE = re.compile(r"\s*")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_REST_LOST = "the rest of the file was not read"


class JsonRecord(msgspec.Struct, frozen=True):
    """One value of a file, with the line on which it starts."""

    line: int
    value: Any
    is_item: bool = False
    """It is an object with one item of a streamed list, and with only those keys that came before."""


class Damage(msgspec.Struct, frozen=True):
    """A part of a file that could not be read. `message` names file, place and cause."""

    file: str
    line: int
    message: str


class UnparsedLine(msgspec.Struct, frozen=True, gc=False):
    """A line of JSON Lines, for a reader that leaves the parsing until later, or to another process."""

    file: str
    line: int
    text: str

    def parse(self) -> JsonRecord | Damage:
        return _parse(self.text, self.file, self.line)


def damage(name: str, line: int, cause: str) -> Damage:
    """The damage at a line of a file, with a message that names both."""
    return Damage(name, line, f"{name}:{line}: {cause}")


class JsonFile:
    """The records in a stream, each of at most `limit` characters. `advance` hears of the bytes taken.

    A record is a line of JSON Lines, or else the whole document. With `streamed`, a document's top list,
    and its lists under these keys, are read item by item, so that a file of any size takes little memory.
    """

    def __init__(
        self,
        stream: BinaryIO,
        name: str,
        limit: int = MAX_RECORD,
        *,
        streamed: Collection[str] | None = None,
        advance: Callable[[int], None] = lambda size: None,
    ) -> None:
        self.name, self._stream, self._limit = name, stream, limit
        self._streamed, self._advance = streamed, advance
        #: Both are known once the first record has been read.
        self.is_lines, self.start = False, ""

    def records(self) -> Iterator[JsonRecord | Damage]:
        """Each record in turn, with a `Damage` in place of what cannot be read."""
        return (each.parse() if isinstance(each, UnparsedLine) else each for each in self.unparsed())

    def unparsed(self) -> Iterator[JsonRecord | UnparsedLine | Damage]:
        """As `records`, but the lines of JSON Lines are still text."""
        line = 1
        try:
            for record in self._read():
                line = record.line
                yield record
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            cause = "the compressed data is cut off" if isinstance(error, EOFError) else str(error)
            yield damage(self.name, line, f"cannot be read past this place: {cause}")

    def sound_records(self) -> Iterator[JsonRecord]:
        """For a reader that takes all of a file or nothing: damage raises InputError."""
        for record in self.records():
            if isinstance(record, Damage):
                raise InputError(record.message)
            yield record

    def _read(self) -> Iterator[JsonRecord | UnparsedLine | Damage]:
        text = _as_text(io.BufferedReader(_Counted(self._stream, self._advance), _CHUNK))
        head = _first_lines(text, self._limit + 1 if self._streamed is None else 4 * _CHUNK)
        self.start = "".join(line[:200] for line in head)
        is_named_so = self.name.lower().endswith(_LINES_SUFFIXES) and not _opens_document(head)
        self.is_lines = is_named_so or _looks_like_lines(head)
        if self.is_lines:
            yield from _lines(head, text, self.name, self._limit)
        elif self._streamed is not None:
            yield from _Window("".join(head), text, self.name, self._streamed).records()
        else:
            yield self._whole(head, text)

    def _whole(self, parts: list[str], text: io.TextIOWrapper) -> JsonRecord | Damage:
        size = sum(map(len, parts))
        while size <= self._limit and (more := text.read(16 * _CHUNK)):
            parts.append(more)
            size += len(more)
        if size > self._limit:
            return damage(self.name, 1, _too_big(self._limit))
        return _parse("".join(parts), self.name, 1)


@contextmanager
def opened(path: files.StrPath, limit: int) -> Iterator[JsonFile]:
    """A file, or standard input for `-`, as records of at most `limit` characters."""
    with files.open_binary(path) as stream:
        yield JsonFile(stream, files.display_name(path), limit)


def load_all(path: files.StrPath, limit: int) -> tuple[list[tuple[str, Any]], bool]:
    """One JSON value or JSON Lines, each with its place, and whether it is the latter."""
    with opened(path, limit) as file:
        records = list(file.sound_records())
    if not records:
        raise InputError(f"{file.name}: empty, where JSON was expected")
    placed = [(f"{file.name}:{each.line}" if file.is_lines else file.name, each.value) for each in records]
    return placed, file.is_lines


def _too_big(limit: int) -> str:
    return f"one record is larger than the limit of {limit / files.MIB:g} MiB"


class _Counted(io.RawIOBase):
    def __init__(self, stream: BinaryIO, advance: Callable[[int], None]) -> None:
        self._stream, self._advance = stream, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)


def _as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    source: Any = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP_MARK) else stream
    # A stray byte is kept as a surrogate, so that it spoils its own record and no other.
    return io.TextIOWrapper(source, encodings.of_document(source.peek(4)[:4]), "surrogateescape")


def _first_lines(text: io.TextIOWrapper, longest: int) -> list[str]:
    """Up to the second line that is not blank. A long line ends the search, unfinished."""
    head: list[str] = []
    filled = 0
    while filled < 2 and (line := text.readline(longest)):
        head.append(line)
        filled += not line.isspace()
        if not line.endswith("\n"):
            break
    return head


def _opens_document(head: list[str]) -> bool:
    return next((line.strip() for line in head if not line.isspace()), "") in ("[", "{")


def _looks_like_lines(head: list[str]) -> bool:
    filled = [line for line in head if not line.isspace()]
    return len(filled) == 2 and filled[1][0] in "[{" and filled[0].rstrip()[-1] not in "[{,:"


def _lines(head: list[str], text: io.TextIOWrapper, name: str, limit: int) -> Iterator[UnparsedLine | Damage]:
    if head and not head[-1].endswith("\n"):
        head[-1] += text.readline(limit + 1 - len(head[-1]))
    number = 1
    skipping = False
    for line in chain(head, iter(lambda: text.readline(limit + 1), "")):
        ends = line.endswith("\n")
        if skipping:
            skipping = not ends
        elif len(line) > limit:
            skipping = not ends
            yield damage(name, number, _too_big(limit))
        elif not line.isspace():  # Files joined with `cat` keep their byte order marks, which _parse drops.
            yield UnparsedLine(name, number, line.rstrip())
        number += ends


def _parse(text: str, name: str, line: int) -> JsonRecord | Damage:
    try:
        return JsonRecord(line, json_text.loads(text, name, limit=len(text), line=line))
    except InputError as error:
        if stray := _STRAY_BYTE.search(text):
            line += text.count("\n", 0, stray.start())
            byte = ord(stray[0]) - 0xDC00
            return damage(name, line, f"byte 0x{byte:02x} is not valid UTF-8; save the file as UTF-8")
        return Damage(name, line, str(error))


class _BrokenError(Exception):
    """JSON text cannot be picked up again after a fault in its structure."""


class _Window:
    """A window that moves over JSON text of any length."""

    def __init__(self, start: str, rest: io.TextIOWrapper, name: str, streamed: Collection[str]) -> None:
        self._text, self._rest, self._name, self._streamed = start, rest, name, streamed
        self._at, self._line = 0, 1

    def records(self) -> Iterator[JsonRecord | Damage]:
        try:
            while opener := self._peek():
                if opener == "[":
                    for _ in self._members("]"):
                        yield self._value()
                elif opener == "{":
                    yield from self._object()
                else:
                    yield self._value()
        except _BrokenError as error:
            yield damage(self._name, self._line, str(error))

    def _object(self) -> Iterator[JsonRecord | Damage]:
        """The object once for each item of a streamed list, and then whole, with those lists empty."""
        fields: dict[str, Any] = {}
        line, streamed, faults = self._line, [], []
        for _ in self._members("}"):
            key = self._value()
            if isinstance(key, Damage) or type(key.value) is not str or self._peek() != ":":
                raise self._broken("a key in double quotes and a colon were expected")
            self._move(self._at + 1)
            if key.value in self._streamed and self._peek() == "[":
                streamed.append(key.value)
                for _ in self._members("]"):
                    item = self._value()
                    yield item if isinstance(item, Damage) else _within(fields, key.value, item)
            elif isinstance(field := self._value(), Damage):
                faults.append(field)
            elif key.value in fields:
                faults.append(damage(self._name, key.line, f"the key {key.value[:80]!r} is repeated"))
            else:
                fields[key.value] = field.value
        yield faults[0] if faults else JsonRecord(line, fields | {key: [] for key in streamed})

    def _members(self, closer: str) -> Iterator[None]:
        """Stop at each member of the list or object that opens here; the caller takes the member."""
        self._move(self._at + 1)
        if self._peek() != closer:
            yield
            while self._peek() == ",":
                self._move(self._at + 1)
                yield
            if self._peek() != closer:
                raise self._broken(f"a comma or {closer} was expected")
        self._move(self._at + 1)

    def _value(self) -> JsonRecord | Damage:
        self._peek()
        while True:
            try:
                value, end = json_text.value_at(self._text, self._at)
                if end < len(self._text) or not self._fill():  # A number may go on past the window.
                    break
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                if not (unfinished and self._fill()):
                    self._move(len(self._text) if error.msg.startswith("Unterminated") else error.pos)
                    raise self._broken(error.msg.lower().removesuffix(" at")) from error
            except RecursionError as error:
                raise _BrokenError(f"{TOO_DEEP}; {_REST_LOST}") from error
        record: JsonRecord | Damage = JsonRecord(self._line, value)
        if value is json_text.UNSURE:
            record = _parse(self._text[self._at : end], self._name, self._line)
        self._move(end)
        return record

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._move(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_RECORD:
            raise _BrokenError(f"{_too_big(MAX_RECORD)}; {_REST_LOST}")
        more = self._rest.read(max(_CHUNK, held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _broken(self, cause: str) -> _BrokenError:
        if not self._text[self._at :].strip():
            return _BrokenError("not valid JSON: the text is cut off")
        return _BrokenError(f"not valid JSON: {cause}; {_REST_LOST}")


def _within(fields: dict[str, Any], key: str, item: JsonRecord) -> JsonRecord:
    return JsonRecord(item.line, {**fields, key: [item.value]}, is_item=True)
