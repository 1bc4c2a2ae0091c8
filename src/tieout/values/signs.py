"""Finding many short pieces of text in one pass, so that slow patterns are tried only where they stand."""

from collections.abc import Iterable

from ahocorasick_rs import BytesAhoCorasick, Implementation


class Signs:
    """Pieces of ASCII text, other than a question mark. They are found inside words too."""

    def __init__(self, signs: Iterable[str]) -> None:
        self._signs = sorted(set(signs))
        patterns = [sign.encode("ascii") for sign in self._signs]
        self._automaton = BytesAhoCorasick(patterns, implementation=Implementation.DFA)

    def find(self, text: str) -> list[tuple[int, str]]:
        """Each sign in the text after its offset, in the order of their ends. They may overlap."""
        in_ascii = text.encode("ascii", "replace")  # One byte for each character, so the offsets hold.
        found = self._automaton.find_matches_as_indexes(in_ascii, overlapping=True)
        return [(start, self._signs[index]) for index, start, _ in found]
