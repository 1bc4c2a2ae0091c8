"""A profile's field rules as a tree, in which each place knows all that applies to it."""

from decimal import Decimal

import msgspec

from tieout.scoring.matching import FieldType, Margin, Tolerance
from tieout.scoring.paths import FieldPath, Step, Wildcard
from tieout.scoring.result import CRITICAL, RULES_VERSION

MEDIUM, IGNORED = 0.5, 0.0
WEIGHT_CLASSES = {"critical": CRITICAL, "high": 0.8, "medium": MEDIUM, "low": 0.3, "ignore": IGNORED}


class FieldRule(msgspec.Struct, frozen=True, kw_only=True):
    """What one line of a profile says. None leaves the option to the rules around it."""

    path: FieldPath
    weight: float | None = None
    type: FieldType | None = None
    relative: Decimal | None = None
    absolute: Decimal | None = None
    seconds: Decimal | None = None
    optional: bool | None = None
    must_match: bool | None = None
    key: tuple[str, ...] | None = None
    unordered: bool | None = None


class Node:
    """The options in force at one place in a claim."""

    __slots__ = (
        "default",
        "demanded",
        "float_tolerance",
        "indexes",
        "item",
        "key",
        "keys",
        "margin",
        "must_match",
        "named",
        "names_leaves",
        "optional",
        "other",
        "requires",
        "tolerance",
        "unordered",
        "weight",
    )

    def __init__(self, default: float) -> None:
        self.default = self.weight = default
        self.tolerance = Tolerance()
        self.float_tolerance = self.tolerance.describe("float")
        self.margin = Margin.within(self.tolerance)
        self.optional = self.must_match = self.unordered = False
        self.key: tuple[str, ...] = ()
        self.named = False  # A rule ends exactly here.
        self.names_leaves = False  # A rule here or above demands every leaf of the record.
        self.requires = False  # Something here or below may be wrong by being left out.
        self.demanded: list[FieldPath] = []  # At the root: the must_match fields that are not optional.
        self.keys: dict[str, Node] = {}
        self.indexes: dict[int, Node] = {}
        self.other = self.item = self  # For keys and items that no rule picks out.

    def _inherit(self, *, into_list: bool) -> "Node":
        child = Node(self.default)
        child.weight, child.tolerance = self.weight, self.tolerance
        child.optional, child.must_match, child.names_leaves = (
            self.optional,
            self.must_match,
            self.names_leaves,
        )
        if not into_list:  # Pairing is spent on the first list that it reaches.
            child.key, child.unordered = self.key, self.unordered
        return child

    def _apply(self, rule: FieldRule, *, has_deeper: bool) -> None:
        self.named = True
        pairs = rule.key is not None or rule.unordered is not None
        if rule.weight is not None:
            self.weight = rule.weight
        elif self.weight == IGNORED and (rule.must_match or not (pairs and has_deeper)):
            self.weight = self.default or MEDIUM  # A field with a rule of its own is not silently skipped.
        if rule.weight or rule.must_match:
            self.names_leaves = True
        if rule.optional is not None:
            self.optional = rule.optional
        if rule.must_match is not None:
            self.must_match = rule.must_match
        if pairs:
            self.key, self.unordered = rule.key or (), bool(rule.unordered)
        old = self.tolerance
        self.tolerance = Tolerance(
            rule.type or old.type,
            old.relative if rule.relative is None else rule.relative,
            old.absolute if rule.relative is None and rule.absolute is None else rule.absolute,
            old.seconds if rule.seconds is None else rule.seconds,
            old.version,
        )


def build(rules: list[FieldRule], default: float, version: int = RULES_VERSION) -> Node:
    """Of two rules as long, the one with fewer wildcards wins, and then the later one."""
    ordered = sorted(rules, key=lambda rule: -sum(isinstance(step, Wildcard) for step in rule.path))
    root = Node(default)
    root.tolerance = Tolerance(version=version)
    _grow(root, ordered, 0)
    if version > 1:
        root.demanded = [rule.path for rule in rules if rule.must_match and not _at(root, rule.path).optional]
    return root


def _at(node: Node, path: FieldPath) -> Node:
    for step in path:
        if isinstance(step, Wildcard):
            node = node.item if step is Wildcard.ITEM else node.other
        else:
            node = node.keys[step] if isinstance(step, str) else node.indexes[step]
    return node


def _grow(node: Node, rules: list[FieldRule], depth: int) -> Node:
    deeper = [rule for rule in rules if len(rule.path) > depth]
    for rule in rules:
        if len(rule.path) == depth:
            node._apply(rule, has_deeper=bool(deeper))
    node.float_tolerance = node.tolerance.describe("float")
    node.margin = Margin.within(node.tolerance)
    node.requires = bool(deeper) or node.named or node.names_leaves
    by_step: dict[Step, list[tuple[int, FieldRule]]] = {}
    for position, rule in enumerate(deeper):
        by_step.setdefault(rule.path[depth], []).append((position, rule))

    def child(step: Step, wildcard: Wildcard) -> Node:
        reaching = dict(by_step.get(wildcard, []) + by_step.get(step, []))
        inherited = node._inherit(into_list=wildcard is Wildcard.ITEM)
        return _grow(inherited, [reaching[position] for position in sorted(reaching)], depth + 1)

    if deeper or node.named:
        node.other = child(Wildcard.KEY, Wildcard.KEY)
    if deeper or node.named or node.key or node.unordered:
        node.item = child(Wildcard.ITEM, Wildcard.ITEM)
    for step in by_step:
        if isinstance(step, str):
            node.keys[step] = child(step, Wildcard.KEY)
        elif isinstance(step, int):
            node.indexes[step] = child(step, Wildcard.ITEM)
    return node
