"""Finding many short pieces of text in one pass, so that slow patterns are tried only where they stand."""

import re
from collections.abc import Iterable

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

_DIGIT = re.compile(r"\d")


def has_digit(text: str) -> bool:
    """Of any script. In ASCII text, ten searches for one character are far quicker than one for a set."""
    return any(map(text.__contains__, "0123456789")) or not (text.isascii() or _DIGIT.search(text) is None)


def lower_in_place(text: str) -> str:
    """In lower case, with each character at the same offset."""
    return text.replace("İ", "I").lower()  # The one letter that grows in lower case.


class Signs:
    """Pieces of ASCII text, other than a question mark. They are found inside words too.

    A few signs are found several times as fast if those that overlap an earlier one may be left out.
    """

    def __init__(self, signs: Iterable[str], *, overlapping: bool = False) -> None:
        self._signs, self._overlapping = sorted(set(signs)), overlapping
        patterns = [sign.encode("ascii") for sign in self._signs]
        kind = MatchKind.Standard if overlapping else MatchKind.LeftmostFirst
        self._automaton = BytesAhoCorasick(patterns, matchkind=kind, implementation=Implementation.DFA)

    def find(self, text: str) -> list[tuple[int, str]]:
        """Each sign in the text after its offset, in the order of their ends."""
        in_ascii = text.encode("ascii", "replace")  # One byte for each character, so the offsets hold.
        found = self._automaton.find_matches_as_indexes(in_ascii, overlapping=self._overlapping)
        return [(start, self._signs[index]) for index, start, _ in found] if found else []
