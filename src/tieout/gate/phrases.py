"""Finding any number of phrases in one pass, whatever their case, form or spacing."""

import html
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from ahocorasick_rs import AhoCorasick

from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.decision import Span

T = TypeVar("T")

# Unicode's default ignorable code points, and the control characters that are not white space.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_DASHES = re.compile("[\u058a\u05be\u1806\u2010-\u2015\u2043\u2212\u2e17\u2e3a\u2e3b\u2e40\u301c\u30a0]")
_WRITTEN_WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Markdown's marks of emphasis and code. An underscore inside a word is part of that word.
_EMPHASIS = re.compile(r"[*`~]|(?<!\w)_++|(?<!_)_++(?!\w)")
# An escape in JSON text, however often that text was encoded again. At the end it may be cut off.
_ESCAPE = re.compile(r"\\++(?:u(?P<code>[0-9a-fA-F]{4})|u[0-9a-fA-F]{0,3}\Z|(?P<space>[bfnrt]))?")
# HTML's tags and comments, and the brackets and targets of Markdown's links. The last may be cut off.
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|</?(?:(?P<block>br|p|div|li|t[dhr]|h[1-6r])\b|[a-z]|\Z)[^<>]*+(?:>|\Z)"
    r"|\]\((?:[^()]|\([^()]*+\))*+(?:\)|\Z)|\]\[[^\[\]]*+(?:\]|\Z)|[\[\]]",
    re.IGNORECASE | re.DOTALL,
)
_ENTITY = re.compile(r"&(?:#\w{1,8};?|\w{1,32};|(?P<cut>#?\w{0,32}\Z))")
_LONGEST_ENTITY = 34


def visible(text: str) -> str:
    """Without invisible characters, and with compatibility forms as their plain letters."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def fold(text: str) -> str:
    """The form in which phrases are matched. It never holds a newline."""
    if not text.isascii():
        text = visible(text)
        text = _DASHES.sub(" ", unicodedata.normalize("NFKC", text.casefold()))
        text = text.encode(errors="replace").decode().replace("’", "'")
        text = text.replace("i\u0307", "i").replace("ı", "i")  # Turkish has an i with and without its dot.
    elif not text.replace("\n", " ").isprintable():
        text = _INVISIBLE.sub("", text)
    return " ".join(text.lower().replace("-", " ").split())


class Phrases(Generic[T]):
    """Phrases, each with a meaning and whether it must stand as whole words."""

    def __init__(self, entries: Iterable[tuple[str, T, bool]]) -> None:
        meanings: dict[str, list[tuple[T, bool]]] = {}
        for phrase, meaning, whole in entries:
            if folded := fold(phrase):
                meanings.setdefault(folded, []).append((meaning, whole))
        self._meanings = list(meanings.values())
        self._automaton = AhoCorasick(list(meanings), store_patterns=False) if meanings else None

    def find(self, folded: str) -> Iterator[tuple[T, int, int]]:
        """The meaning, start and end of each occurrence in folded text."""
        if self._automaton is None:
            return
        for index, start, end in self._automaton.find_matches_as_indexes(folded, overlapping=True):
            alone = _is_boundary(folded, start) and _is_boundary(folded, end)
            for meaning, whole in self._meanings[index]:
                if alone or not whole:
                    yield meaning, start, end


def _is_boundary(text: str, at: int) -> bool:
    return at == 0 or at == len(text) or not (_in_word(text[at - 1]) and _in_word(text[at]))


def _in_word(char: str) -> bool:
    if char.isascii():
        return char.isalnum() or char == "_"
    return unicodedata.category(char)[0] in "LNM" and not _WRITTEN_WITHOUT_SPACES.match(char)


def _fold_as_shown(text: str, *, is_rendered: bool = False) -> str:
    """As `fold`, for the text as its reader will see it: with JSON's escapes read, and without emphasis."""
    if "\\" in text and text.lstrip().startswith(("{", "[", '"')):
        text = _ESCAPE.sub(_unescaped, text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # Joins surrogate pairs.
    if is_rendered:
        text = _MARKUP.sub(lambda mark: " " if mark["block"] else "", text)
        text = _ENTITY.sub(lambda entity: "" if entity["cut"] is not None else html.unescape(entity[0]), text)
    return fold(_EMPHASIS.sub("", text))


def _fold_as_rendered(text: str) -> str:
    """As `_fold_as_shown`, and as a page shows it: without tags and the targets of links."""
    return _fold_as_shown(text, is_rendered=True)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape["code"], 16)) if escape["code"] else " " if escape["space"] else ""


class Wording:
    """An action's text and string arguments, folded, one a line so that no phrase spans two."""

    def __init__(self, action: Action, folding: Callable[[str], str] = fold) -> None:
        self._action, self._fold = action, folding
        self._folded: str | None = None

    @property
    def _fields(self) -> list[tuple[str, str]]:
        return [("text", self._action.text), *arguments.strings(self._action.args, "args", True)]

    @property
    def folded(self) -> str:
        """The text and each string argument as phrases are matched against them, one a line."""
        if self._folded is None:
            self._folded = "\n".join([self._fold(text) for _, text in self._fields])
        return self._folded

    def readings(self) -> Iterator["Wording"]:
        """This wording as written, and as its reader will see it if that may be otherwise."""
        yield self
        folded = self.folded
        if (
            "\\" in folded
            or "*" in folded
            or "`" in folded
            or "~" in folded
            or ("_" in folded and _EMPHASIS.search(folded))
        ):
            yield Wording(self._action, _fold_as_shown)
        if "<" in folded or "&" in folded or "]" in folded or "\\u" in folded:
            yield Wording(self._action, _fold_as_rendered)

    def span(self, start: int, end: int) -> Span:
        """Where a stretch of `folded` stands in what the agent wrote."""
        field, text = self._fields[self.folded.count("\n", 0, start)]
        offset = self.folded.rfind("\n", 0, start) + 1

        def shortest_prefix(folded_length: int) -> int:
            return bisect_left(range(len(text)), folded_length, key=lambda size: len(self._fold(text[:size])))

        first, last = shortest_prefix(start - offset + 1) - 1, shortest_prefix(end - offset)
        if self._fold is not fold and text[max(0, first - 5) : first].startswith("\\u"):
            first -= 5  # The first letter is an escape, which ends here.
        elif self._fold is _fold_as_rendered:  # The same goes for an entity.
            before = _ENTITY.finditer(text, max(0, first - _LONGEST_ENTITY), first + 1)
            first = next((entity.start() for entity in before if entity.end() > first), first)
        while last < len(text) and unicodedata.combining(text[last]):
            last += 1
        return Span(field, first, last, text[first:last])
