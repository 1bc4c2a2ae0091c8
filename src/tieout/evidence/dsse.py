"""Dead Simple Signing Envelopes (DSSE v1)."""

import binascii

import msgspec

from tieout.errors import EvidenceError

_FROM_URL_SAFE = str.maketrans("-_", "+/")


class Signature(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    keyid: str = ""
    sig: str


class Envelope(msgspec.Struct, frozen=True, rename={"payload_type": "payloadType"}, gc=False):
    """DSSE has readers ignore unknown fields. The ledger's own copies are held to their digests instead."""

    payload_type: str
    payload: str
    signatures: tuple[Signature, ...]


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """The pre-authentication encoding, which is what a signature covers."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def to_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def from_base64(text: str) -> bytes:
    """Standard or URL-safe, as DSSE demands."""
    try:
        return msgspec.convert(text, bytes)  # Three times as fast, but only for the standard, padded form.
    except (msgspec.ValidationError, UnicodeError):
        return _from_other_base64(text)


def _from_other_base64(text: str) -> bytes:
    try:
        if "-" in text or "_" in text:
            text = text.translate(_FROM_URL_SAFE)
        return binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError as error:
        raise EvidenceError(f"damaged base64: {error}") from error
