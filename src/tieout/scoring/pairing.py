"""Which claimed item of a list stands for which recorded one. The order given never changes a score."""

from collections import deque
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any

from tieout.scoring import matching
from tieout.scoring.candidates import Candidates, leaves
from tieout.scoring.rules import Node
from tieout.values import instants
from tieout.values.instants import Zone

Pairs = dict[int, int]  # From a claimed item's position to a recorded item's.
Items = dict[int, Any]
Agrees = Callable[[Any, Any, Node], bool]


def by_key(claim: list[Any], record: list[Any], node: Node, zone: Zone, agrees: Agrees) -> Pairs:
    """Pair items whose keys are equal. Where a key repeats, items that match in full pair first."""
    keys = [(name, node.item.keys.get(name, node.item.other)) for name in node.key]
    groups: dict[Hashable, tuple[Items, Items]] = {}
    for index, item in enumerate(record):
        groups.setdefault(_key(item, keys, zone, loosely=False), ({}, {}))[1][index] = item
    strays: Items = {}
    for index, item in enumerate(claim):
        group = groups.get(_key(item, keys, zone, loosely=False))
        (strays if group is None else group[0])[index] = item
    if strays:
        _adopt(strays, list(groups.values()), keys, zone)
    pairs: Pairs = {}
    for key, (claimed, recorded) in groups.items():
        if key is not None and len(claimed) == len(recorded) == 1:
            pairs[next(iter(claimed))] = next(iter(recorded))
        elif claimed:
            whole = unordered(claimed, recorded, node.item, zone, agrees)
            pairs |= whole
            if key is not None:
                taken = set(whole.values())
                left = [index for index in _sorted(claimed) if index not in whole]
                pairs.update(zip(left, (i for i in _sorted(recorded) if i not in taken), strict=False))
    return pairs


def by_identical_key(claim: list[Any], record: list[Any], node: Node) -> list[Any] | None:
    """What `by_key` would pair each claimed item with, if both sides have the same plain keys, once each."""
    name = node.key[0]
    if (
        len(node.key) > 1
        or len(claim) != len(record)
        or node.item.keys.get(name, node.item.other).tolerance.type
    ):
        return None
    for item in (*claim, *record):
        if type(item) is not dict or type(item.get(name)) not in (str, int):
            return None
    recorded = {item[name]: item for item in record}
    # Two spellings of one key would be one key to `by_key`: text by its folded form, or a time.
    folded = set()
    for key in recorded:
        if type(key) is str and "-" in key and instants.kind_of(key):
            return None
        folded.add(matching.fold(key) if type(key) is str else key)
    if len(folded) < len(recorded):
        return None
    partners = [recorded.pop(item[name], None) for item in claim]
    return None if None in partners else partners


def _key(item: Any, keys: list[tuple[str, Node]], zone: Zone, *, loosely: bool) -> Hashable:
    """An item's key as its rules read it, or None if it has none. Loosely, "7" and 7 are one key."""
    parts: list[Hashable] = []
    for name, leaf in keys:
        if type(item) is not dict or name not in item:
            return None
        value, version = item[name], leaf.tolerance.version
        if type(value) in (dict, list):
            parts.append(("whole", _identity(value)))
        elif loosely and (amount := matching.number(value, version)) is not None:
            parts.append(("number", amount))
        else:
            rule = matching.rule_for(value, leaf.tolerance.type, version)
            rule = "string" if loosely and type(value) is bool else rule
            kind = "number" if rule in ("float", "integer", "amount") else rule
            parts.append((kind, matching.read(value, rule, leaf.tolerance, zone)))
    return tuple(parts)


def _adopt(
    strays: Items, groups: list[tuple[Items, Items]], keys: list[tuple[str, Node]], zone: Zone
) -> None:
    """Place claimed items whose key is the record's written as another type."""
    loose: dict[Hashable, list[tuple[Items, Any]]] = {}
    for claimed, recorded in groups:
        sample = next(iter(recorded.values()))
        loose.setdefault(_key(sample, keys, zone, loosely=True), []).append((claimed, sample))
    for index, item in strays.items():
        key = _key(item, keys, zone, loosely=True)
        for claimed, sample in sorted(loose.get(key, ()), key=lambda group: _identity(group[1])):
            if key is not None and all(_same(item[name], sample[name], leaf, zone) for name, leaf in keys):
                claimed[index] = item
                break


def _same(claim: Any, record: Any, leaf: Node, zone: Zone) -> bool:
    if type(record) in (dict, list):
        return True  # Their loose keys are equal only when they are identical.
    rule = matching.rule_for(record, leaf.tolerance.type, leaf.tolerance.version)
    return matching.mismatch(claim, record, rule, leaf.tolerance, zone) is None


def unordered(claim: Items, record: Items, node: Node, zone: Zone, agrees: Agrees) -> Pairs:
    """A maximum matching of items that agree in every field.

    Identical items pair first, then the rest greedily from the lowest value up. Tolerances are not
    transitive, so that can strand an item; augmenting paths then undo such choices.
    """
    names = {index: _identity(item) for index, item in claim.items()}
    record_names = {index: _identity(item) for index, item in record.items()}
    # Positions stand in for items from here on, so renumber the record in an order of its own.
    order = sorted(record, key=record_names.__getitem__)
    recorded = {rank: record[index] for rank, index in enumerate(order)}
    twins: dict[str, deque[int]] = {}
    for rank, index in enumerate(order):
        twins.setdefault(record_names[index], deque()).append(rank)
    owner: dict[int, int] = {}
    left = []
    for index in claim:
        if twins.get(names[index]):
            owner[twins[names[index]].popleft()] = index
        else:
            left.append(index)

    def fits(index: int, rank: int) -> bool:
        return agrees(claim[index], recorded[rank], node)

    if left and len(owner) < len(recorded):
        free = Candidates({rank: item for rank, item in recorded.items() if rank not in owner}, node, zone)
        left.sort(key=lambda index: (_magnitudes(claim[index], node, zone), names[index]))
        stranded: list[int] = []
        for index in left:
            # Identical items are neighbours here, and what fitted none before fits none now.
            is_hopeless = stranded and names[stranded[-1]] == names[index]
            near = () if is_hopeless else free.near(claim[index])
            found = next((rank for rank in near if fits(index, rank)), None)
            if found is None:
                stranded.append(index)
            else:
                owner[found] = index
                free.remove(found)
        if stranded and 0 < len(owner) < len(recorded):
            unvisited, hopeless = Candidates(recorded, node, zone), None
            for index in stranded:
                if names[index] != hopeless and not _augment(index, claim, owner, unvisited, fits):
                    hopeless = names[index]
    return {index: order[rank] for rank, index in owner.items()}


def _augment(
    start: int, claim: Items, owner: dict[int, int], unvisited: Candidates, fits: Callable[[int, int], bool]
) -> bool:
    """Pair one more item by moving others along, if any chain of moves allows it.

    What a failed search visited can never lead to a free item, so it stays out of the index.
    """
    reached_from: dict[int, int] = {}
    held: dict[int, int] = {}
    queue = deque([start])
    while queue:
        index = queue.popleft()
        for rank in [rank for rank in dict.fromkeys(unvisited.near(claim[index])) if fits(index, rank)]:
            reached_from[rank] = index
            unvisited.remove(rank)
            if rank in owner:
                held[owner[rank]] = rank
                queue.append(owner[rank])
                continue
            step: int | None = rank
            while step is not None:
                owner[step] = reached_from[step]
                step = held.get(owner[step])
            for visited in reached_from:
                unvisited.restore(visited)
            return True
    return False


def _magnitudes(item: Any, node: Node, zone: Zone) -> list[Decimal]:
    version = node.tolerance.version
    read = (matching.instant(value, zone, epoch=True, version=version) for _, value, _ in leaves(item, node))
    return [amount for amount in read if amount is not None]


def _sorted(items: Items) -> list[int]:
    return sorted(items, key=lambda index: _identity(items[index]))


def _identity(value: Any) -> str:
    """Text that is equal for items written alike, whatever the order of their keys."""
    if type(value) is dict:
        return "{" + ",".join([f"{key!r}:{_identity(value[key])}" for key in sorted(value)]) + "}"
    if type(value) is list:
        return "[" + ",".join(map(_identity, value)) + "]"
    if type(value) is float:
        value = Decimal(repr(value))  # As it is read back from evidence.
    return repr(value) if type(value) is str else str(value)
