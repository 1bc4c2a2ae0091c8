"""Finds critical fields that could be wrong while a claim still scores NORMAL."""

from collections.abc import Iterator

from tieout.documents.json_values import exact
from tieout.scoring import paths
from tieout.scoring.profile import Profile
from tieout.scoring.result import CRITICAL, NORMAL_UP_TO
from tieout.scoring.rules import Node


def hidden_by_the_average(profile: Profile) -> list[str]:
    """A warning for each critical field whose error the right fields could outweigh."""
    found: dict[str, str] = {}
    lists = profile.source.lists if profile.source else {}
    for agent in (None, *profile.agent_rules):
        root = profile.tree(agent)
        named = list(_named(root, ""))
        if root.weight:
            why = "a claim can add any number of right fields"
        elif any("*" in path or node.key or node.unordered or path in lists for path, node in named):
            why = "a list can add any number of right fields"
        elif sum(exact(node.weight) for _, node in named) * NORMAL_UP_TO >= CRITICAL:
            why = "the other fields outweigh it"
        else:
            continue
        for path, node in named:
            if node.weight == CRITICAL and not node.must_match:
                found.setdefault(path, why)
        if root.weight == CRITICAL and not root.must_match:
            found.setdefault("every field with the default weight", why)
    return [
        f"{profile.document.name}: {path} is critical, but could be wrong in a claim that scores NORMAL, "
        f"since {why}; add must_match = true"
        for path, why in found.items()
    ]


def _named(node: Node, path: str) -> Iterator[tuple[str, Node]]:
    children = [(paths.join(path, key), child) for key, child in node.keys.items()]
    children += [(f"{path}[{index}]", child) for index, child in node.indexes.items()]
    children += [(f"{path}[*]", node.item), (f"{path}.*".removeprefix("."), node.other)]
    for place, child in children:
        if child is not node:
            if child.named and child.weight:
                yield place, child
            yield from _named(child, place)
