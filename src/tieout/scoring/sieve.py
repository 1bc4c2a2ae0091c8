"""Narrows the candidates for an item by all its leaves at once, where no single leaf narrows them enough.

A set of items is an integer with one bit for each, so that a leaf costs a few operations on a long word.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import groupby, pairwise
from operator import itemgetter, or_
from typing import Any

_MOST_BLOCKS = 256


def bits_of(indexes: Iterable[int], size: int) -> int:
    """The set of these items, out of `size`."""
    flags = bytearray(size // 8 + 1)
    for index in indexes:
        flags[index >> 3] |= 1 << (index & 7)
    return int.from_bytes(flags, "little")


def members(bits: int) -> Iterator[int]:
    """The items in a set, lowest first."""
    digits = f"{bits:b}"[::-1]
    index = digits.find("1")
    while index >= 0:
        yield index
        index = digits.find("1", index + 1)


class Blocks:
    """A sorted column of (value, item) entries, cut between unequal values into a bounded number of sets."""

    def __init__(self, column: Sequence[tuple[Any, int]], size: int) -> None:
        least = len(column) // _MOST_BLOCKS + 1
        self._starts, position = [0], 0
        for _, run in groupby(column, itemgetter(0)):
            length = sum(1 for _ in run)
            if position > self._starts[-1] and max(length, position - self._starts[-1]) >= least:
                self._starts.append(position)
            position += length
        self._blocks = [
            bits_of((index for _, index in column[start:end]), size)
            for start, end in pairwise([*self._starts, len(column)])
        ]
        self._union = lru_cache(_MOST_BLOCKS)(lambda first, last: reduce(or_, self._blocks[first:last]))

    def covering(self, span: range) -> int:
        """The items of the entries in `span`, and at most a block of others at each end."""
        if not span:
            return 0
        return self._union(bisect_right(self._starts, span[0]) - 1, bisect_right(self._starts, span[-1]))
