"""Signing: a holder's name and Ed25519 key, and the file that keeps them."""

import datetime as dt
import os
from hashlib import sha256
from itertools import count
from typing import Any, Literal, Protocol

import msgspec
import nacl.bindings
import nacl.exceptions
import nacl.signing

from tieout.documents import files, json_text, shapes
from tieout.errors import EvidenceError, InputError, UnavailableError
from tieout.evidence import claims, dsse
from tieout.evidence.public_keys import KEY_BYTES, key_id, public_bytes
from tieout.values import timestamps


class PrivateKey(Protocol):
    """All that tieout asks of a key, so that a key service can hold it."""

    def sign(self, message: bytes, /) -> bytes:
        """The 64-byte Ed25519 signature of the message."""


class _LocalKey:
    def __init__(self, seed: bytes) -> None:
        self.public, self._secret = nacl.bindings.crypto_sign_seed_keypair(seed)

    def sign(self, message: bytes, /) -> bytes:
        return nacl.bindings.crypto_sign(message, self._secret)[: nacl.bindings.crypto_sign_BYTES]


class _KeyFile(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal["tieout/key/v1"]
    name: str
    public_key: str
    private_key: str


class Signer:
    """Signs as one agent or reviewer.

    `Signer.load(path)` reads a key file. For a key service, pass the base64 public key and any object with
    `sign(message: bytes) -> bytes`.
    """

    def __init__(self, name: str, public_key: str, key: PrivateKey) -> None:
        raw = public_bytes(public_key)
        self.name, self.public_key, self.key_id = name, dsse.to_base64(raw), key_id(raw)
        self._key = key

    def __repr__(self) -> str:
        return f"Signer({self.name!r}, key {self.key_id})"

    @classmethod
    def load(cls, path: files.StrPath) -> "Signer":
        name = files.display_name(path)
        data = files.read_bytes(path, files.MIB)
        try:
            stored = shapes.convert(json_text.loads(data, name), _KeyFile, name)
            signer = _from_seed(stored.name, dsse.from_base64(stored.private_key))
        except (InputError, EvidenceError, ValueError):
            # The parser's own message could quote the private key.
            raise InputError(f"{name}: not a tieout key file, as --key-out writes one") from None
        if signer.public_key != stored.public_key:
            raise InputError(f"{name}: damaged: its private key does not belong to its public key")
        return signer

    @classmethod
    def create(cls, name: str, path: files.StrPath) -> "Signer":
        """Make a new key in a file that only its owner can read. An existing file is never replaced."""
        signer, key_file = generate(name)
        save(key_file, path)
        return signer

    def sign(
        self, claim: object, *, id: str | None = None, time: dt.datetime | None = None
    ) -> dict[str, Any]:
        """Sign `{"profile": ..., "subject": {...}, "state": {...}}`, and give the envelope as JSON data.

        The claim gets a random id and the present time, unless you give them. It may also name the
        `conversation` in which it was made, and the `sentence` that it came from.
        """
        moment = timestamps.utc_now() if time is None else timestamps.parse(time)
        payload = claims.encode(claim, self.name, os.urandom(16).hex() if id is None else id, moment)
        signature = self._signature(dsse.signed_bytes(claims.PAYLOAD_TYPE, payload))
        return {
            "payloadType": claims.PAYLOAD_TYPE,
            "payload": dsse.to_base64(payload),
            "signatures": [{"keyid": self.key_id, "sig": dsse.to_base64(signature)}],
        }

    def _signature(self, message: bytes) -> bytes:
        if type(self._key) is _LocalKey:
            return self._key.sign(message)
        # A bad signature in an append-only ledger could never be taken out, so check a service's answer.
        try:
            signature = bytes(self._key.sign(message))
            nacl.signing.VerifyKey(public_bytes(self.public_key)).verify(message, signature)
        except Exception as error:
            raise UnavailableError(
                f"the key service did not sign for {self.name}: {type(error).__name__}"
            ) from error
        return signature


def generate(name: str) -> tuple[Signer, bytes]:
    """A new key, and the content of its file."""
    seed = os.urandom(KEY_BYTES)
    signer = _from_seed(name, seed)
    stored = _KeyFile("tieout/key/v1", name, signer.public_key, dsse.to_base64(seed))
    return signer, json_text.dumps_pretty(stored)


def unheld_public_key(name: str) -> str:
    """The key of an agent that signs nothing, since the ledger knows every agent by a key.

    It is a digest of the name, so anyone can recognise it, and nobody can know a private key for it.
    """
    texts = (f"tieout/unheld-key/v1 {number} {name}" for number in count())
    digests = (sha256(text.encode(errors="replace")).digest() for text in texts)
    return dsse.to_base64(next(filter(_is_on_curve, digests)))


def _is_on_curve(point: bytes) -> bool:
    """libsodium's own test of a point answers differently from one version to another. Its sum does not."""
    try:
        nacl.bindings.crypto_core_ed25519_add(point, point)
    except nacl.exceptions.RuntimeError:
        return False
    return True


def save(key_file: bytes, path: files.StrPath) -> None:
    if path == files.STDIN:
        raise InputError("a private key is written to a file, never to standard output")
    with files.write_atomically(path, private=True, replace=False) as stream:
        stream.write(key_file)


def sign_bytes(signer: Signer, message: bytes) -> bytes:
    return signer._signature(message)


def seal(signer: Signer, payload_type: str, payload: bytes) -> dsse.Envelope:
    signature = _envelope_signature(signer, payload_type, payload)
    return dsse.Envelope(payload_type, dsse.to_base64(payload), (signature,))


def countersign(signer: Signer, envelope: dsse.Envelope, payload: bytes) -> dsse.Envelope:
    """Add a signature over `payload`, the envelope's own as the signer has read it."""
    signature = _envelope_signature(signer, envelope.payload_type, payload)
    return dsse.Envelope(envelope.payload_type, envelope.payload, (*envelope.signatures, signature))


def _envelope_signature(signer: Signer, payload_type: str, payload: bytes) -> dsse.Signature:
    signature = sign_bytes(signer, dsse.signed_bytes(payload_type, payload))
    return dsse.Signature(keyid=signer.key_id, sig=dsse.to_base64(signature))


def _from_seed(name: str, seed: bytes) -> Signer:
    key = _LocalKey(seed)
    return Signer(name, dsse.to_base64(key.public), key)
