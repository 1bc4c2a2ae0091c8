"""Walks a claim and a record together, and gives one comparison for each field that counts."""

import math
from decimal import Decimal
from typing import Any

from tieout.documents import json_text
from tieout.documents.json_values import MAX_DEPTH, TOO_DEEP, outermost, plain
from tieout.scoring import matching, pairing, paths
from tieout.scoring.result import Field, Reason
from tieout.scoring.rules import Node
from tieout.values.instants import Zone, as_utc
from tieout.values.numbers import Quantity

#: How many trial comparisons the pairing of unordered items may take, beyond 20 for each item.
MAX_TRIALS = 200_000

_ABSENT: Any = object()
_LARGE, _SHORT = 1 << 63, 100


class TooAlikeError(ValueError):
    """Pairing a list took more trials than the limit allows."""


class Walk:
    """Inputs are made plain level by level as they are reached. Raises ValueError for one that cannot be."""

    __slots__ = ("fields", "trials", "zone")

    def __init__(self, zone: Zone) -> None:
        self.zone = zone
        self.fields: list[Field] = []
        self.trials = MAX_TRIALS

    def compare(self, claim: Any, record: Any, node: Node, path: str, depth: int) -> None:
        """Add to `fields` one comparison for each scored field at or below `path`."""
        claim, record = outermost(claim), record if type(record) is Quantity else outermost(record)
        kind, other = type(claim), type(record)
        if kind is dict and other is dict:
            self._objects(claim, record, node, path, depth)
        elif kind is list and other is list:
            self._lists(claim, record, node, path, depth)
        elif kind is dict or kind is list or other is dict or other is list:
            self._clash(claim, record, node, path, depth)
        elif node.weight:
            self._leaf(claim, record, node, path)

    def _objects(
        self, claim: dict[str, Any], record: dict[str, Any], node: Node, path: str, depth: int
    ) -> None:
        if depth >= MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if not claim and not record and depth:
            self._empty(claim, node, path)
        append, keys, other, suffix = self.fields.append, node.keys, node.other, paths.key_suffix
        shared = 0
        for key, said in claim.items():
            child = keys.get(key, other)
            here = path + suffix(key) if path else paths.join(path, key)
            found = record.get(key, _ABSENT)
            if found is _ABSENT:
                self.one_sided(said, child, here, depth + 1, Reason.NOT_IN_RECORD)
                continue
            shared += 1
            kind = type(said)
            # Most fields are matching values of one type. This is `_leaf` for them, without its calls.
            if kind is type(found) and child.weight and not child.tolerance.type:
                if kind is str:
                    if "-" not in found if said == found else matching.is_same_wording(said, found):
                        append(Field(here, True, child.weight, said, found, "string", None, child.must_match))
                        continue
                elif kind is float or kind is Decimal:
                    near, far = (said, found) if kind is float else _as_floats(said, found)
                    if child.margin.surely_covers(near, far) or (math.isfinite(far) and said == found):
                        limit = child.float_tolerance
                        append(Field(here, True, child.weight, said, found, "float", limit, child.must_match))
                        continue
                elif kind is int and said == found and -_LARGE < said < _LARGE:
                    append(Field(here, True, child.weight, said, found, "integer", None, child.must_match))
                    continue
                elif kind is bool and said is found:
                    append(Field(here, True, child.weight, said, found, "boolean", None, child.must_match))
                    continue
            self.compare(said, found, child, here, depth + 1)
        if node.requires and shared < len(record):
            for key, found in record.items():
                if key not in claim:
                    self._omitted(found, keys.get(key, other), paths.join(path, key), depth + 1, False)

    def _lists(self, claim: list[Any], record: list[Any], node: Node, path: str, depth: int) -> None:
        if depth >= MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if not claim and not record:
            self._empty(claim, node, path)
        if node.key and self._by_simple_key(claim, record, node, path, depth):
            return
        if node.key or node.unordered:
            claim, record = plain(claim, path), plain(record, path)
        if node.key:
            pairs = pairing.by_key(claim, record, node, self.zone, self._trial(len(claim), path))
        elif node.unordered:
            sides = dict(enumerate(claim)), dict(enumerate(record))
            pairs = pairing.unordered(*sides, node.item, self.zone, self._trial(len(claim), path))
        else:
            pairs = {index: index for index in range(min(len(claim), len(record)))}
        for index, item in enumerate(claim):
            child, here = _item(item, index, node, path)
            if index in pairs:
                self.compare(item, record[pairs[index]], child, here, depth + 1)
            else:
                self.one_sided(item, child, here, depth + 1, Reason.NOT_IN_RECORD)
        if len(pairs) < len(record):
            paired = set(pairs.values())
            for index, item in enumerate(record):
                if index not in paired:
                    self.one_sided(item, *_item(item, index, node, path), depth + 1, Reason.OMITTED)

    def _by_simple_key(self, claim: list[Any], record: list[Any], node: Node, path: str, depth: int) -> bool:
        """The usual keyed list, without the cost of general pairing."""
        partners = pairing.by_identical_key(claim, record, node)
        if partners is None:
            return False
        for item, partner in zip(claim, partners, strict=True):
            self._objects(item, partner, node.item, f"{path}[{_label(node.key[0], item)}]", depth + 1)
        return True

    def _trial(self, items: int, path: str) -> pairing.Agrees:
        self.trials += 20 * items

        def agrees(claim: Any, record: Any, node: Node) -> bool:
            self.trials -= 1
            if self.trials < 0:
                raise TooAlikeError(
                    f"{path}: the items are too alike to pair within the limit; give the list a key"
                )
            kept, self.fields = self.fields, []
            self.compare(claim, record, node, path, 1)
            tried, self.fields = self.fields, kept
            return all(field.match for field in tried)

        return agrees

    def _leaf(self, claim: Any, record: Any, node: Node, path: str) -> None:
        tolerance = node.tolerance
        if type(claim) is type(record) and claim == record:
            # Identical text matches whatever it means, and version 1 looks least into it.
            rule = matching.rule_for(record, tolerance.type, tolerance.version if tolerance.type else 1)
            reason = None
        else:
            rule = matching.rule_for(record, tolerance.type, tolerance.version)
            reason = matching.mismatch(claim, record, rule, tolerance, self.zone)
        instants = None
        if rule == "timestamp" and (said := matching.read(claim, rule, tolerance, self.zone)) is not None:
            first = as_utc(said)
            same = claim == record
            instants = (
                first,
                first if same else as_utc(matching.read(record, rule, tolerance, self.zone)),
            )
        self.fields.append(
            Field(
                path or paths.ROOT,
                reason is None,
                node.weight,
                _shown(claim),
                _shown(record),
                rule,
                node.float_tolerance if rule == "float" else tolerance.describe(rule),
                node.must_match,
                reason,
                instants,
            )
        )

    def _empty(self, value: Any, node: Node, path: str) -> None:
        if node.weight:
            self.fields.append(
                Field(
                    path or paths.ROOT,
                    True,
                    node.weight,
                    value,
                    value,
                    _shape(value, node),
                    None,
                    node.must_match,
                )
            )

    def _clash(self, claim: Any, record: Any, node: Node, path: str, depth: int) -> None:
        """One wrong field. It answers for the leaves that it hides, or a null could dodge `must_match`."""
        kept, self.fields = self.fields, []
        self.one_sided(record, node, path, depth, Reason.OMITTED)
        self.one_sided(claim, node, path, depth, Reason.NOT_IN_RECORD)
        hidden, self.fields = self.fields, kept
        if hidden:
            weight = node.weight or max(field.weight for field in hidden)
            binding = any(field.must_match for field in hidden)
            said, found = _shown(plain(claim, path)), _shown(plain(record, path))
            rule = _shape(record, node)
            kept.append(
                Field(path or paths.ROOT, False, weight, said, found, rule, None, binding, Reason.WRONG_TYPE)
            )

    def one_sided(self, value: Any, node: Node, path: str, depth: int, reason: Reason) -> None:
        """Every leaf of a value that the other side lacks."""
        value = outermost(value)
        if type(value) in (dict, list) and (value or (depth == 0 and type(value) is dict)):
            for item, child, here in _children(value, node, path, depth):
                self.one_sided(item, child, here, depth + 1, reason)
        elif node.weight:
            shown = _shown(value)
            said, found = (None, shown) if reason is Reason.OMITTED else (shown, None)
            self.fields.append(
                Field(
                    path or paths.ROOT,
                    False,
                    node.weight,
                    said,
                    found,
                    "presence",
                    None,
                    node.must_match,
                    reason,
                )
            )

    def _omitted(self, value: Any, node: Node, path: str, depth: int, named: bool) -> None:
        """The leaves that the profile demands of a recorded value that the claim leaves out."""
        if not named and not node.requires:
            return
        named = named or node.named or node.names_leaves
        value = outermost(value)
        if type(value) in (dict, list) and value:
            for item, child, here in _children(value, node, path, depth):
                self._omitted(item, child, here, depth + 1, named)
        elif named and not node.optional:
            self.one_sided(value, node, path, depth, Reason.OMITTED)


def _as_floats(claim: Decimal, record: Decimal) -> tuple[float, float]:
    """NaN, which settles nothing, unless both are short decimals with a point, and so are already plain."""
    said, found = str(claim), str(record)
    if "." in said and "." in found and "E" not in (both := said + found) and len(both) < _SHORT:
        return float(said), float(found)
    return math.nan, math.nan


def _children(value: Any, node: Node, path: str, depth: int) -> list[tuple[Any, Node, str]]:
    if depth >= MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if type(value) is dict:
        return [(item, node.keys.get(key, node.other), paths.join(path, key)) for key, item in value.items()]
    items = plain(value, path) if node.key else value
    return [(item, *_item(item, index, node, path)) for index, item in enumerate(items)]


def _item(item: Any, index: int, node: Node, path: str) -> tuple[Node, str]:
    """An item's rules and path. A keyed item is named by its key, as in `positions[symbol="AAA"]`."""
    if node.key and type(item) is dict and all(name in item for name in node.key):
        return node.item, f"{path}[{','.join([_label(name, item) for name in node.key])}]"
    in_order = node.indexes and not (node.key or node.unordered)
    return node.indexes.get(index, node.item) if in_order else node.item, f"{path}[{index}]"


def _label(name: str, item: dict[str, Any]) -> str:
    return f"{name}={json_text.dumps(_shown(item[name])).decode()}"


def _shape(value: Any, node: Node) -> str:
    if type(value) in (dict, list):
        return "object" if type(value) is dict else "list"
    return matching.rule_for(value, node.tolerance.type, node.tolerance.version)


def _shown(value: Any) -> Any:
    """JSON has no NaN or infinity, so a result shows them by name."""
    kind = type(value)
    if kind is Quantity:
        return value.text
    if kind is float and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if kind is dict:
        return {key: _shown(item) for key, item in value.items()}
    return [_shown(item) for item in value] if kind is list else value
