"""The Merkle tree of RFC 6962, with the proof checks of RFC 9162."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

#: A complete subtree: its height, and the index of its last leaf. The ledger stores its hash with that leaf.
Subtree = tuple[int, int]
#: The leaves from a start up to, and not including, an end.
Span = tuple[int, int]


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """The roots of a tree's complete subtrees, largest first: all that appending needs."""

    def __init__(self, size: int = 0, hashes: Iterable[bytes] = ()) -> None:
        self.size, self.hashes = size, list(hashes)

    def append(self, leaf: bytes) -> list[bytes]:
        """Add a leaf's hash. Gives the hashes of the subtrees that it completes, by height."""
        completed, carries = [leaf], self.size
        while carries & 1:
            completed.append(node_hash(self.hashes.pop(), completed[-1]))
            carries >>= 1
        self.hashes.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        return _fold(self.hashes) if self.hashes else sha256().digest()


def subtrees(span: Span) -> list[Subtree]:
    """The complete subtrees that make up a span which starts at a subtree's edge."""
    start, end = span
    found = []
    while start < end:
        height = (end - start).bit_length() - 1
        start += 1 << height
        found.append((height, start - 1))
    return found


def span_hash(span: Span, stored: Mapping[Subtree, bytes]) -> bytes:
    return _fold([stored[subtree] for subtree in subtrees(span)])


def _fold(hashes: Sequence[bytes]) -> bytes:
    result = hashes[-1]
    for left in reversed(hashes[:-1]):
        result = node_hash(left, result)
    return result


def _middle(start: int, end: int) -> int:
    return start + (1 << ((end - start - 1).bit_length() - 1))


def inclusion_spans(index: int, size: int) -> list[Span]:
    """The spans whose hashes prove that a leaf is in the tree, from the leaf up."""
    spans, start, end = [], 0, size
    while end - start > 1:
        middle = _middle(start, end)
        spans.append((middle, end) if index < middle else (start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return spans[::-1]


def consistency_spans(old_size: int, size: int) -> list[Span]:
    """The spans whose hashes prove that the tree extends its first `old_size` leaves."""
    spans, start, end = [], 0, size
    while 0 < old_size < end:
        middle = _middle(start, end)
        spans.append((middle, end) if old_size <= middle else (start, middle))
        start, end = (start, middle) if old_size <= middle else (middle, end)
    if start:
        spans.append((start, end))
    return spans[::-1]


def proves_inclusion(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    spans = inclusion_spans(index, size)
    if not 0 <= index < size or len(spans) != len(proof):
        return False
    for (start, _), sibling in zip(spans, proof, strict=True):
        leaf = node_hash(leaf, sibling) if start > index else node_hash(sibling, leaf)
    return leaf == root


def proves_consistency(
    old_size: int, old_root: bytes, size: int, proof: Sequence[bytes], root: bytes
) -> bool:
    spans = consistency_spans(old_size, size)
    if not 0 < old_size <= size or len(spans) != len(proof):
        return False
    steps = list(zip(spans, proof, strict=True))
    # The proof starts from the old tree's last subtree, and leaves it out when that is the whole old tree.
    old = new = steps.pop(0)[1] if steps and steps[0][0][1] == old_size else old_root
    for (start, _), sibling in steps:
        if start >= old_size:
            new = node_hash(new, sibling)
        else:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
    return old == old_root and new == root
