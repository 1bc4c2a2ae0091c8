"""The tree against the recursive definition in RFC 6962, section 2.1."""

from hashlib import sha256

from tieout.evidence import merkle

LEAVES = [merkle.leaf_hash(bytes([number])) for number in range(34)]


def root(leaves):
    if len(leaves) == 1:
        return leaves[0]
    split = max(2**power for power in range(8) if 2**power < len(leaves))
    return sha256(b"\x01" + root(leaves[:split]) + root(leaves[split:])).digest()


def spoiled(proof):
    yield [*proof, bytes(32)]
    for place in range(len(proof)):
        yield [*proof[:place], bytes(32), *proof[place + 1 :]]
        yield [*proof[:place], *proof[place + 1 :]]


def test_every_proof_in_every_small_tree_holds_and_no_spoiled_one_does():
    tree, stored = merkle.Frontier(), {}
    for size, leaf in enumerate(LEAVES, 1):
        stored |= {(height, size - 1): digest for height, digest in enumerate(tree.append(leaf))}
        top = root(LEAVES[:size])
        assert tree.root() == top
        for index in range(size):
            proof = [merkle.span_hash(span, stored) for span in merkle.inclusion_spans(index, size)]
            assert merkle.proves_inclusion(LEAVES[index], index, size, proof, top)
            assert not merkle.proves_inclusion(LEAVES[index], index + 1, size, proof, top)
            assert not any(
                merkle.proves_inclusion(LEAVES[index], index, size, bad, top) for bad in spoiled(proof)
            )

            old_size, old = index + 1, root(LEAVES[: index + 1])
            proof = [merkle.span_hash(span, stored) for span in merkle.consistency_spans(old_size, size)]
            assert merkle.proves_consistency(old_size, old, size, proof, top)
            assert not merkle.proves_consistency(old_size, bytes(32), size, proof, top)
            assert not any(merkle.proves_consistency(old_size, old, size, bad, top) for bad in spoiled(proof))


def test_a_proof_reads_a_logarithmic_number_of_rows():
    size = 2**40 - 1
    for spans in (merkle.inclusion_spans(12345, size), merkle.consistency_spans(12345, size)):
        assert len({subtree for span in spans for subtree in merkle.subtrees(span)}) <= 2 * 40
