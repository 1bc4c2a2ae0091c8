"""Checkpoints: the attestor's word on the ledger's size and root (c2sp.org/tlog-checkpoint, signed-note)."""

import re
from hashlib import sha256

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence import dsse
from tieout.evidence.public_keys import public_bytes
from tieout.evidence.trust import Key, KeyState, Role, Trust

_ED25519 = b"\x01"
_NOTE = re.compile(
    r"(?P<text>(?P<origin>[^\n]+)\n(?P<size>0|[1-9][0-9]{0,18})\n(?P<root>[A-Za-z0-9+/]{43}=)\n(?:[^\n]+\n)*)"
    r"\n(?P<signatures>(?:— \S+ [A-Za-z0-9+/=]+\n){1,100})"
)


class Checkpoint(msgspec.Struct, frozen=True):
    size: int
    root: bytes
    signer: Key


def stated_size(note: str) -> int:
    """The size that a checkpoint states, unverified."""
    return int(_parse(note)["size"])


def verify(note: str, trust: Trust) -> Checkpoint:
    """Signatures by others, such as witnesses, are passed over."""
    found = _parse(note)
    if found["origin"] != trust.origin:
        raise EvidenceError(f"the checkpoint is of another ledger, {found['origin'][:80]!r}")
    attestors = [
        key for key in trust.keys.values() if key.role is Role.ATTESTOR and key.state is not KeyState.PENDING
    ]
    for line in found["signatures"].splitlines():
        _, name, encoded = line.split(" ")
        signature = dsse.from_base64(encoded)
        for key in attestors:
            if name == trust.origin and signature[:4] == key_hash(name, key.public_key):
                canonical = dsse.to_base64(signature) == encoded
                if not canonical or not trust.is_signed(key, found["text"].encode(), signature[4:]):
                    raise EvidenceError("the checkpoint's signature does not fit its text")
                return Checkpoint(int(found["size"]), dsse.from_base64(found["root"]), key)
    raise EvidenceError("the checkpoint is not signed by a trusted attestor key")


def verifier_key(origin: str, public_key: str) -> str:
    """An attestor's key as signed-note libraries and witnesses take it."""
    encoded = dsse.to_base64(_ED25519 + public_bytes(public_key))
    return f"{origin}+{key_hash(origin, public_key).hex()}+{encoded}"


def _parse(note: str) -> re.Match[str]:
    found = _NOTE.fullmatch(note)
    if not found:
        raise EvidenceError("not a checkpoint as `tieout ledger checkpoint` prints one")
    return found


def key_hash(name: str, public_key: str) -> bytes:
    return sha256(name.encode() + b"\n" + _ED25519 + public_bytes(public_key)).digest()[:4]
