"""A bundle: one entry with its proofs, verifiable without any other entry."""

from typing import Annotated, Literal

import msgspec

from tieout.errors import EvidenceError, UnavailableError
from tieout.evidence import checkpoints, merkle
from tieout.evidence.entries import Entry
from tieout.evidence.entry_check import Checked, check_entry
from tieout.evidence.trust import Trust

_Hashes = list[Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]]


class Consistency(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Proves that the bundle's checkpoint extends the ledger as it was at `size` entries."""

    size: int
    hashes: _Hashes


class Bundle(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    format: Literal["tieout/bundle/v1"]
    entry: Entry
    checkpoint: str
    inclusion: _Hashes
    consistency: Consistency | None = None


def check_bundle(bundle: Bundle, trust: Trust, held: checkpoints.Checkpoint | None) -> Checked:
    """Steps 1 to 5 of docs/formats.md, then 10 and 11."""
    checked = check_entry(bundle.entry, trust)

    # 10. The entry is in the tree that the checkpoint signs.
    checkpoint = checkpoints.verify(bundle.checkpoint, trust)
    proof = [bytes.fromhex(text) for text in bundle.inclusion]
    if not merkle.proves_inclusion(
        bundle.entry.hash(), bundle.entry.index, checkpoint.size, proof, checkpoint.root
    ):
        raise EvidenceError("its proof does not lead to the checkpoint's root")

    # 11. That tree extends the auditor's checkpoint.
    if held is not None:
        _check_extends(checkpoint, held, bundle.consistency)
    return checked


def _check_extends(
    new: checkpoints.Checkpoint, held: checkpoints.Checkpoint, proof: Consistency | None
) -> None:
    if new.size == held.size:
        hashes = []
    elif proof is not None and proof.size == held.size:
        hashes = [bytes.fromhex(text) for text in proof.hashes]
    else:
        raise UnavailableError(
            f"the bundle has no proof that ties its ledger of {new.size} entries to your checkpoint of "
            f"{held.size}; ask for one made with `tieout ledger bundle --since CHECKPOINT`"
        )
    if not merkle.proves_consistency(held.size, held.root, new.size, hashes, new.root):
        raise EvidenceError("its ledger does not extend your checkpoint: history was rewritten")
