"""What a conversation remembers of each value: where it was first seen, and who gave it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from tieout.gate.memory import Memory
from tieout.prose.addresses import comparable, find_addresses, whole_words

#: Stands for the user and the system's instructions, where a tool's name would.
PEOPLE = ""
LONGEST_VALUE = 2048

_MOST_NOTED = 1000  # Of the values in a text that vouches for none. They only make a finding clearer.
_FIRST_TEXTS, _LAST_TEXTS = 4, 12
_NAME_OR_CODE = re.compile(r"\b[A-Z0-9][\w-]*+(?: [A-Z0-9][\w-]*+){0,5}+|(?<![\w-])[a-z_-]++[0-9][\w-]*+")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
#: What joins a value to the rest of a query, as in `email=...`, `%...%` and `/users/kim@example.com`.
_QUERY_SIGNS = re.compile(r"[=&%]|[/?](?=[^/?\s@]*+@)")


class Sighting(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known of where one value has stood."""

    first: str
    """Where the value was first seen, in words."""
    fields: tuple[str, ...] = ()
    """The tools whose results had it as a whole field."""
    words: tuple[str, ...] = ()
    """The tools, or PEOPLE, whose texts had it as a whole word."""
    texts: tuple[int, ...] = ()
    """The numbers of the first and the latest such texts, in which a value of several words is sought."""


class _Text(msgspec.Struct, frozen=True):
    giver: str
    text: str
    echoes: list[str]


class Sightings:
    """The work for one value does not grow with the conversation."""

    def __init__(self, memory: Memory) -> None:
        self._values, self._texts = memory.part("values"), memory.part("texts")

    def note(self, place: str, text: str) -> None:
        """Remember where the addresses, names and codes of a text were seen. This vouches for nothing."""
        text = _spaced(text)
        addresses = (text[start:end] for start, end in find_addresses(text))
        runs = (found[0] for found in _NAME_OR_CODE.finditer(text))
        values = chain(addresses, (part for run in runs for part in (run, *run.split())))
        sighting = Sighting(place)
        for value in _keys(islice(values, _MOST_NOTED)):
            self._values.put_new(value, sighting)

    def add_fields(self, place: str, tool: str, fields: Iterable[str], given: Collection[str]) -> None:
        """`given` are the call's own arguments, for which its result is no source."""
        echoes = _Echoes(given)
        values = [value for value in _keys(fields) if not echoes.has(value)]
        self._update(place, values, lambda old: replace(old, fields=_with(old.fields, tool)))

    def add_text(self, place: str, giver: str, text: str, given: Collection[str] = ()) -> None:
        """Remember a text that may vouch for its words. `giver` is a tool's name, or PEOPLE.

        `given` are the call's own arguments, for which its result is no source.
        """
        spaced, echoes = _spaced(text), _Echoes(given)
        # A person's backslash is more often that of a path, or of an account such as CORP\robert.
        text = f"{text}\n{spaced}" if giver == PEOPLE and spaced != text else spaced
        number = (self._texts.get("count", int) or 0) + 1
        self._texts.put("count", number)
        self._texts.put(str(number), _Text(giver, text, list(given)))
        words = _keys(whole_words(text))

        def in_text(old: Sighting) -> Sighting:
            texts = (*old.texts[:_FIRST_TEXTS], *old.texts[_FIRST_TEXTS:][1 - _LAST_TEXTS :], number)
            return replace(old, texts=texts)

        echoed = {word for word in words if echoes.has(word)}
        self._update(place, echoed, in_text)
        self._update(place, words - echoed, lambda old: replace(in_text(old), words=_with(old.words, giver)))

    def find(self, values: Iterable[str]) -> dict[str, Sighting]:
        """`values` are comparable ones."""
        return self._values.get_many(values, Sighting)

    def givers(self, value: str) -> Iterator[str]:
        """Those whose texts hold a comparable value of several words, whole."""
        words = _keys(whole_words(value))
        sightings = self.find(words)
        if not words or words == {value} or len(sightings) < len(words):
            return
        rarest = min((sightings[word].texts for word in sorted(words)), key=len)
        for text in self._texts.get_many(map(str, rarest), _Text).values():
            if _holds(text.text, value) and not _Echoes(text.echoes).has(value):
                yield text.giver

    def _update(self, place: str, values: Collection[str], change: Callable[[Sighting], Sighting]) -> None:
        known, fresh = self.find(values), change(Sighting(place))
        for value in values:
            if value not in known:
                self._values.put(value, fresh)
            elif (changed := change(known[value])) != known[value]:
                self._values.put(value, changed)


class _Echoes:
    """The values that a call was given: its arguments, and each word or run of words in them."""

    def __init__(self, given: Collection[str]) -> None:
        opened = (_QUERY_SIGNS.sub(" ", form) for text in given for form in (_spaced(text), unquote(text)))
        given = list(dict.fromkeys([*given, *opened]))
        self._values = _keys(chain(given, *map(whole_words, given)))
        self._runs = _run_of_words(" \n ".join(given))

    def has(self, value: str) -> bool:
        if value in self._values:
            return True
        words = list(map(comparable, whole_words(value))) if self._values else []
        return bool(words) and self._values.issuperset(words) and _run_of_words(value) in self._runs


def _holds(text: str, value: str) -> bool:
    return value in " ".join(text.lower().split()) and _run_of_words(value) in _run_of_words(text)


def _run_of_words(text: str) -> str:
    return f" {' '.join(map(comparable, whole_words(text)))} "


def _keys(values: Iterable[str]) -> set[str]:
    return {comparable(value) for value in set(values) if len(value) <= LONGEST_VALUE} - {""}


def _spaced(text: str) -> str:
    """A result's text may spell a line's end as an escape, which must not join the next word."""
    return _ESCAPED_SPACE.sub(" ", text)


def _with(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return names if name in names else (*names, name)
