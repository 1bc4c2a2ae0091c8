"""An index that narrows which recorded items could match a claimed one, so that pairing is not quadratic."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tieout.documents.json_values import EXACT
from tieout.scoring import matching
from tieout.scoring.rules import Node
from tieout.values.instants import Zone

Place = tuple[str | None, ...]  # Keys, and None for any position in a list.
Leaf = tuple[Place, Any, Node]
Entry = tuple[Any, int]  # A value as its rule reads it, and the item that holds it.

_LAST = float("inf")


def leaves(value: Any, node: Node, place: Place = ()) -> Iterator[Leaf]:
    """The scored leaves of an item. Whatever item matches it has a matching leaf in each place."""
    if type(value) is dict:
        for key in sorted(value):
            yield from leaves(value[key], node.keys.get(key, node.other), (*place, key))
    elif type(value) is list:
        if not node.indexes:
            for item in value:
                yield from leaves(item, node.item, (*place, None))
    elif node.weight:
        yield place, value, node


class Candidates:
    """Recorded items, sorted by their value in each place and under each rule."""

    def __init__(self, items: dict[int, Any], node: Node, zone: Zone) -> None:
        self._node, self._zone = node, zone
        self._present = dict.fromkeys(items)
        self._columns: dict[Place, dict[str, list[Entry]]] = {}
        self._entries: dict[int, list[tuple[list[Entry], Entry]]] = {}
        for index, item in items.items():
            entries = self._entries[index] = []
            for place, value, leaf in leaves(item, node):
                rule = matching.rule_for(value, leaf.tolerance.type)
                column = self._columns.setdefault(place, {}).setdefault(rule, [])
                entry = (self._read(value, rule, leaf), index)
                column.append(entry)
                entries.append((column, entry))
        for columns in self._columns.values():
            for column in columns.values():
                column.sort()

    def remove(self, index: int) -> None:
        del self._present[index]
        for column, entry in self._entries[index]:
            del column[bisect_left(column, entry)]

    def restore(self, index: int) -> None:
        self._present[index] = None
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
        if best is None:
            return iter(self._present)
        return (column[position][1] for column, span in best for position in span)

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
        if rule in ("float", "timestamp"):
            reach = leaf.tolerance.seconds if rule == "timestamp" else _reach(low, leaf.tolerance)
            if reach is None:
                return range(len(column))
            low, high = EXACT.subtract(low, reach), EXACT.add(high, reach)
        return range(bisect_left(column, (low, -1)), bisect_left(column, (high, _LAST)))


def _reach(claim: Decimal, tolerance: matching.Tolerance) -> Decimal | None:
    """How far from a claim a matching record can be. A relative limit is a share of the record."""
    if tolerance.absolute is not None:
        return tolerance.absolute
    if tolerance.relative > Decimal("0.5"):
        return None
    # r / (1 - r) <= r * (1 + 2r) for r up to a half.
    return EXACT.multiply(tolerance.limit(claim), EXACT.fma(2, tolerance.relative, 1))
