"""Ed25519 public keys, and the ids that they go by."""

import hashlib

from tieout.errors import EvidenceError, InputError
from tieout.evidence import dsse

KEY_BYTES = 32


def key_id(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:32]


def public_bytes(text: str) -> bytes:
    try:
        raw = dsse.from_base64(text.strip())
    except EvidenceError:
        raw = b""
    if len(raw) != KEY_BYTES:
        raise InputError("a public key is the 32 bytes of an Ed25519 key, in base64")
    return raw
