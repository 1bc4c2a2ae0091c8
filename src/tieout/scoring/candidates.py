"""An index that narrows which recorded items could match a claimed one, so that pairing is not quadratic."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from tieout.documents.json_values import EXACT
from tieout.scoring import matching
from tieout.scoring.rules import Node
from tieout.scoring.sieve import Blocks, bits_of, members
from tieout.values.instants import Zone

Place = tuple[str | int | None, ...]  # Keys, positions, and None for any position in a list.
Leaf = tuple[Place, Any, Node]
Entry = tuple[Any, int]  # A value as its rule reads it, and the item that holds it.

_LAST = float("inf")
_FEW = 3  # So many candidates are tried before all of an item's leaves are used to sift the rest.


def leaves(value: Any, node: Node, place: Place = ()) -> Iterator[Leaf]:
    """The scored leaves of an item. Whatever item matches it has a matching leaf in each place."""
    if type(value) is dict:
        for key in sorted(value):
            yield from leaves(value[key], node.keys.get(key, node.other), (*place, key))
    elif type(value) is list:
        if node.tolerance.version > 1 and not (node.key or node.unordered):
            for index, item in enumerate(value):
                yield from leaves(item, node.indexes.get(index, node.item), (*place, index))
        elif not node.indexes:
            for item in value:
                yield from leaves(item, node.item, (*place, None))
    elif node.weight:
        yield place, value, node


class Candidates:
    """Recorded items, sorted by their value in each place and under each rule."""

    def __init__(self, items: dict[int, Any], node: Node, zone: Zone) -> None:
        self._items, self._node, self._zone = items, node, zone
        self._sieve: _Sieve | None = None
        self._present = dict.fromkeys(items)
        self._columns: dict[Place, dict[str, list[Entry]]] = {}
        self._entries: dict[int, list[tuple[list[Entry], Entry]]] = {}
        for index, item in items.items():
            entries = self._entries[index] = []
            for place, value, leaf in leaves(item, node):
                rule = matching.rule_for(value, leaf.tolerance.type, leaf.tolerance.version)
                column = self._columns.setdefault(place, {}).setdefault(rule, [])
                entry = (self._read(value, rule, leaf), index)
                column.append(entry)
                entries.append((column, entry))
        for columns in self._columns.values():
            for column in columns.values():
                column.sort()

    def remove(self, index: int) -> None:
        """Leave a recorded item out of further searches."""
        del self._present[index]
        if self._sieve:
            self._sieve.present ^= 1 << index
        for column, entry in self._entries[index]:
            del column[bisect_left(column, entry)]

    def restore(self, index: int) -> None:
        """Put back an item that was removed."""
        self._present[index] = None
        if self._sieve:
            self._sieve.present |= 1 << index
        for column, entry in self._entries[index]:
            insort(column, entry)

    def near(self, item: Any) -> Iterator[int]:
        """Every present item that might match, by the leaf that narrows most. Remove none while iterating."""
        best, fewest = None, len(self._present) + 1
        for place, value, leaf in leaves(item, self._node):
            columns = self._columns.get(place, {})
            spans = [(column, self._span(column, value, rule, leaf)) for rule, column in columns.items()]
            count = sum(len(span) for _, span in spans)
            if count < fewest:
                best, fewest = spans, count
            if fewest <= 1:
                break
        found = (
            iter(self._present)
            if best is None
            else (column[position][1] for column, span in best for position in span)
        )
        return (
            found
            if fewest <= _FEW or self._node.tolerance.version == 1
            else self._sifted(item, found, fewest)
        )

    def _sifted(self, item: Any, found: Iterator[int], count: int) -> Iterator[int]:
        tried = list(islice(found, _FEW))
        yield from tried
        self._sieve = self._sieve or _Sieve(Candidates(self._items, self._node, self._zone), self._present)
        kept = self._sieve.near(item)
        if kept.bit_count() * 8 < count:
            yield from (index for index in members(kept) if index not in tried)
        else:  # The order of the column makes for the best first choice.
            flags = kept.to_bytes(self._sieve.size // 8 + 1, "little")
            yield from (index for index in found if flags[index >> 3] >> (index & 7) & 1)

    def _read(self, value: Any, rule: str, leaf: Node) -> Any:
        if value is None or rule == "null":
            return 0 if value is None and rule == "null" else None
        read = matching.read(value, rule, leaf.tolerance, self._zone)
        if rule == "exact" and isinstance(read[1], str):
            return f"text {read[0]}", read[1]  # Keeps NaN's name from being sorted against numbers.
        return read

    def _span(self, column: list[Entry], value: Any, rule: str, leaf: Node) -> range:
        low = high = self._read(value, rule, leaf)
        if low is None:
            return range(0)
        if rule == "timestamp" or leaf.tolerance.applies_to(rule):
            reach = leaf.tolerance.seconds if rule == "timestamp" else _reach(low, leaf.tolerance)
            if reach is None:
                return range(len(column))
            low, high = EXACT.subtract(low, reach), EXACT.add(high, reach)
        return range(bisect_left(column, (low, -1)), bisect_left(column, (high, _LAST)))


class _Sieve:
    """Narrows by every leaf at once, and by the leaves that a claimed item may not leave out."""

    def __init__(self, everything: Candidates, present: Iterable[int]) -> None:
        self._index, self.size = everything, max(everything._items) + 1
        self.present = bits_of(present, self.size)
        self._blocks: dict[tuple[Place, str], Blocks] = {}
        self._narrowing = {
            place for place, by_rule in everything._columns.items() if sum(map(len, by_rule.values())) > _FEW
        }
        demanding: dict[tuple[Place, bool], list[int]] = {}
        for index, item in everything._items.items():
            for place, _, leaf in leaves(item, everything._node):
                is_named = (leaf.named or leaf.names_leaves) and not leaf.optional
                if place in self._narrowing and (is_named or _is_in_a_list(place)):
                    demanding.setdefault((place, is_named), []).append(index)
        self._demanding = {demand: bits_of(indexes, self.size) for demand, indexes in demanding.items()}

    def near(self, item: Any) -> int:
        kept, places = self.present, set()
        for place, value, leaf in leaves(item, self._index._node):
            places.add(place)
            if kept and place in self._narrowing:
                kept &= self._matching(place, value, leaf)
        claimed_lists = {place[:-1] for place in places if _is_in_a_list(place)}
        for (place, is_named), items in self._demanding.items():
            if place not in places and (is_named or place[:-1] in claimed_lists):
                kept &= ~items
        return kept

    def _matching(self, place: Place, value: Any, leaf: Node) -> int:
        found = 0
        for rule, column in self._index._columns[place].items():
            if (place, rule) not in self._blocks:
                self._blocks[place, rule] = Blocks(column, self.size)
            found |= self._blocks[place, rule].covering(self._index._span(column, value, rule, leaf))
        return found


def _is_in_a_list(place: Place) -> bool:
    return bool(place) and not isinstance(place[-1], str)


def _reach(claim: Decimal, tolerance: matching.Tolerance) -> Decimal | None:
    """How far from a claim a matching record can be. A relative limit is a share of the record."""
    if tolerance.absolute is not None:
        return tolerance.absolute
    if tolerance.relative > Decimal("0.5"):
        return None
    # r / (1 - r) <= r * (1 + 2r) for r up to a half.
    return EXACT.multiply(tolerance.limit(claim), EXACT.fma(2, tolerance.relative, 1))
