"""What `[replies]` remembers of a conversation: every text and call, numbered, and a way to search them.

The latest entries are searched as they are. Older ones are indexed by their ids and by the verbs that tell
of acts, so that a short conversation pays for no index and a search in a long one takes no longer.
"""

import re
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.gate.memory import Memory
from tieout.lazy import lazy
from tieout.prose.verbs import PAST
from tieout.transcripts.results import CallOutcome

#: Past either, the older half of the latest entries is indexed.
_MOST_LATEST, _MOST_LATEST_CHARACTERS = 96, 400_000
_CALLS_OF_A_TOOL, _MOST_TOOLS, _PLACES_OF_A_WORD, _DESCRIPTION = 24, 256, 4, 200
_NUMBER = attrgetter("number")
_WORD = re.compile(r"[^\W_]+")
_DIGITS = re.compile(r"\d+")
_ESCAPE = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}")

Author = Literal["system", "user", "agent", "tool"]


class JournalEntry(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """A text, or a call with its result as the `text`."""

    number: int
    author: Author
    text: str = ""
    tool: str = ""
    args: dict[str, Any] | None = None
    """None for a text, and for a call whose arguments were not recorded."""
    outcome: CallOutcome = CallOutcome.SUCCEEDED

    @lazy
    def args_text(self) -> str:
        """The arguments as JSON."""
        return json_text.dumps(self.args).decode() if self.args else ""

    @lazy
    def searched(self) -> str:
        """Its text and arguments in lower case."""
        return f"{self.text}\n{self.args_text if self.args else ''}".lower()


class _Head(msgspec.Struct, frozen=True, omit_defaults=True):
    count: int = 0
    indexed: int = 0
    """The entries below this number are in the index."""
    characters: int = 0
    """Of the entries that are not."""
    turn: int = -1
    """The number of the customer's latest message."""
    calls: dict[str, tuple[int, ...]] = {}
    """The numbers of each tool's latest calls."""
    has_dropped_calls: bool = False


class Journal:
    """One conversation's entries, for the length of one step."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._head = memory.get("head", _Head) or _Head()

    @property
    def turn(self) -> int:
        """The number of the customer's latest message, or -1 if none was seen."""
        return self._head.turn

    @property
    def calls(self) -> Mapping[str, tuple[int, ...]]:
        """The numbers of each tool's latest calls."""
        return self._head.calls

    def lists_every_call_of(self, tool: str) -> bool:
        """Whether `calls` has all the calls of this tool."""
        return not self._head.has_dropped_calls and len(self.calls.get(tool, ())) < _CALLS_OF_A_TOOL

    @lazy
    def descriptions(self) -> dict[str, str]:
        """What the log says that each tool does."""
        return self._memory.get("tools", dict[str, str]) or {}

    def describe(self, descriptions: Mapping[str, str]) -> None:
        """Note the tools that the agent was offered."""
        given = {name: text[:_DESCRIPTION] for name, text in descriptions.items()}
        self._memory.put("tools", self.descriptions | given)

    def add_text(self, author: Author, text: str) -> None:
        """Note what someone wrote."""
        head = self._head
        self._append(JournalEntry(head.count, author, text), head.count if author == "user" else head.turn)

    def add_call(self, call_number: int, tool: str, args: dict[str, Any] | None) -> JournalEntry:
        """Note a call whose outcome is not known yet."""
        head = self._head
        entry = JournalEntry(head.count, "tool", "", tool, args, CallOutcome.UNKNOWN)
        calls = dict(head.calls)
        calls[tool] = (*calls.pop(tool, ()), entry.number)[-_CALLS_OF_A_TOOL:]
        if has_dropped := len(calls) > _MOST_TOOLS:
            del calls[next(iter(calls))]
        self._head = replace(head, calls=calls, has_dropped_calls=head.has_dropped_calls or has_dropped)
        self._memory.put(f"call {call_number}", entry.number)
        self._append(entry, head.turn)
        return entry

    def started(self, call_number: int) -> JournalEntry | None:
        """The entry that `add_call` made."""
        number = self._memory.get(f"call {call_number}", int)
        return None if number is None else self._memory.get(str(number), JournalEntry)

    def add_result(self, call: JournalEntry, text: str, outcome: CallOutcome) -> None:
        """Note how a call ended."""
        entry = JournalEntry(call.number, "tool", text, call.tool, call.args, outcome)
        self._memory.put(str(entry.number), entry)
        if entry.number < self._head.indexed:
            self._index([entry])
        else:
            self._save(replace(self._head, characters=self._head.characters + len(text)))

    def entries(self, numbers: Iterable[int]) -> list[JournalEntry]:
        """Those with these numbers, oldest first."""
        found = self._memory.get_many(list(map(str, numbers)), JournalEntry)
        return sorted(found.values(), key=_NUMBER)

    @lazy
    def latest(self) -> list[JournalEntry]:
        """The entries that are not indexed, oldest first."""
        return self.entries(range(self._head.indexed, self._head.count))

    def holding(self, name: str) -> list[JournalEntry]:
        """The entries that have this id or verb whole, in any case, oldest first."""
        name = name.lower()
        return [
            entry for entry in self.near(name) if name in entry.searched and has_whole(entry.searched, name)
        ]

    def ending_in(self, digits: str) -> list[JournalEntry]:
        """The entries with a number that ends in these four digits."""
        having = (entry for entry in self.near(digits) if digits in entry.searched)
        return [
            one for one in having if any(not rest[:1].isdigit() for rest in one.searched.split(digits)[1:])
        ]

    def near(self, name: str) -> list[JournalEntry]:
        """The entries in which to look for a name: the latest, and older ones that have a part of it."""
        if not self._head.indexed:
            return self.latest
        keys = [f"word {word}" for word in {name, name[-4:], *_WORD.findall(name), *_DIGITS.findall(name)}]
        places = self._memory.get_many(keys, tuple[int, ...])
        return [*self.entries({number for numbers in places.values() for number in numbers}), *self.latest]

    def _append(self, entry: JournalEntry, turn: int) -> None:
        head = self._head
        self._memory.put(str(entry.number), entry)
        size = head.characters + len(entry.text)
        self._save(_Head(head.count + 1, head.indexed, size, turn, head.calls, head.has_dropped_calls))

    def _save(self, head: _Head) -> None:
        if head.count - head.indexed > _MOST_LATEST or head.characters > _MOST_LATEST_CHARACTERS:
            entries = self.entries(range(head.indexed, head.count))
            half = len(entries) // 2 if head.characters <= _MOST_LATEST_CHARACTERS else len(entries)
            self._index(entries[:half])
            size = sum(len(entry.text) for entry in entries[half:])
            head = replace(head, indexed=head.indexed + half, characters=size)
        self._head = head
        self._memory.put("head", head)

    def _index(self, entries: list[JournalEntry]) -> None:
        """A word keeps its latest places. The agent's texts vouch for nothing, so they take none."""
        places: dict[str, list[int]] = {}
        for entry in entries:
            for word in _indexed_words(entry) if entry.author != "agent" else ():
                places.setdefault(f"word {word}", []).append(entry.number)
        known = self._memory.get_many(places, tuple[int, ...])
        for key, numbers in places.items():
            every = (*known.get(key, ()), *numbers)
            self._memory.put(key, (every[0], *every[1:][-_PLACES_OF_A_WORD:]))


_JOINED = re.compile(r"(?<![^\W_])[^\W_]++(?:[_.@+-][^\W_]++)++")
_CODE = re.compile(r"\b[A-Z]{5,8}\b")


def _indexed_words(entry: JournalEntry) -> set[str]:
    text = _ESCAPE.sub(" ", entry.searched)
    words = {word for word in set(_WORD.findall(text)) if word in PAST or not word.isalpha()}
    joined = {word for word in _JOINED.findall(text) if "@" in word or any(map(str.isdigit, word))}
    codes = {code.lower() for code in _CODE.findall(f"{entry.text} {entry.args_text}")}
    return {word for word in words | joined if len(word) <= 100} | codes | {word[-4:] for word in words}


def has_whole(text: str, name: str) -> bool:
    """Whether `name` stands in the text with no letter or digit against it, other than an escape's."""
    at = text.find(name)
    while at >= 0:
        end = at + len(name)
        starts = not at or not text[at - 1].isalnum() or _ends_escape(text, at)
        if starts and not text[end : end + 1].isalnum():
            return True
        at = text.find(name, at + 1)
    return False


def _ends_escape(text: str, end: int) -> bool:
    before = text[max(0, end - 6) : end]
    return before[-2:-1] in ("\\", "%") or before[-3:-2] == "%" or before.startswith("\\u")
