"""The public keys that a verifier trusts, each in one role, and envelopes opened with them."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Literal

import msgspec
import nacl.exceptions
import nacl.signing

from tieout.documents import shapes
from tieout.errors import EvidenceError, InputError
from tieout.evidence import dsse
from tieout.evidence.public_keys import key_id, public_bytes

Stamp = Annotated[str, msgspec.Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z\Z")]


class Role(StrEnum):
    AGENT = "agent"
    REVIEWER = "reviewer"
    RECONCILER = "reconciler"
    ATTESTOR = "attestor"


#: The workspace's own two signers.
SERVICES = (Role.RECONCILER, Role.ATTESTOR)


class KeyState(StrEnum):
    PENDING = "pending"
    ACTIVE = "active"
    DEPRECATED = "deprecated"
    ARCHIVED = "archived"
    REVOKED = "revoked"


class Key(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A public key and its holder."""

    id: str
    name: str
    role: Role
    public_key: str
    state: KeyState
    since: Stamp
    """When the key became active, or was added if it is pending."""
    until: Stamp | None = None
    """The last moment at which it may have signed."""

    def as_of(self, time: str) -> "Key":
        """A deprecated key is archived once its grace has passed."""
        if self.state is KeyState.DEPRECATED and self.until is not None and time >= self.until:
            return msgspec.structs.replace(self, state=KeyState.ARCHIVED)
        return self

    def may_sign(self, time: str) -> bool:
        """Whether it may sign something new."""
        return self.as_of(time).state in (KeyState.ACTIVE, KeyState.DEPRECATED)


class TrustFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["tieout/trust/v1"]
    origin: str
    """The ledger's name, which every entry and checkpoint carries."""
    keys: list[Key]


class Trust:
    def __init__(self, origin: str, trusted: Iterable[Key]) -> None:
        self.origin = origin
        self.keys = {key.id: key for key in trusted}
        self._verifiers: dict[str, nacl.signing.VerifyKey] = {}

    @classmethod
    def read(cls, value: object, name: str) -> "Trust":
        """From the JSON data of a trust file."""
        if not isinstance(value, Mapping) or "keys" not in value:
            raise InputError(f"{name}: not a trust file, as `tieout trust export` prints one")
        stored = shapes.convert(value, TrustFile, name)
        seen = set()
        for position, key in enumerate(stored.keys):
            try:
                if key_id(public_bytes(key.public_key)) != key.id:
                    raise InputError("the id does not belong to the public key")
                if key.id in seen:
                    raise InputError("this key is listed twice, and a key has one role")
            except InputError as error:
                raise InputError(f"{name}: keys[{position}]: {error}") from error
            seen.add(key.id)
        return cls(stored.origin, stored.keys)

    def is_signed(self, key: Key, message: bytes, signature: bytes) -> bool:
        if key.id not in self._verifiers:
            self._verifiers[key.id] = nacl.signing.VerifyKey(public_bytes(key.public_key))
        try:
            self._verifiers[key.id].verify(message, signature)
        except (nacl.exceptions.BadSignatureError, ValueError):
            return False
        return True

    def open(
        self, envelope: dsse.Envelope, payload_type: str, roles: Sequence[Role]
    ) -> tuple[bytes, list[Key]]:
        """The payload and its signers, if it has one good signature for each role, in order, and no other."""
        if len(envelope.signatures) != len(roles):
            wanted = " and the ".join(roles)
            raise EvidenceError(f"it has {len(envelope.signatures)} signatures, where the {wanted} must sign")
        payload = dsse.from_base64(envelope.payload)
        message = dsse.signed_bytes(envelope.payload_type, payload)
        signers = []
        for signature, role in zip(envelope.signatures, roles, strict=True):
            key = self.keys.get(signature.keyid)
            if key is None:
                raise EvidenceError(f"it is signed by an unknown {role} key ({signature.keyid[:32]!r})")
            if key.role is not role:
                raise EvidenceError(f"the key of {key.name} is trusted as {key.role}, not as {role}")
            if not self.is_signed(key, message, dsse.from_base64(signature.sig)):
                raise EvidenceError(f"the {role}'s signature does not fit the content")
            signers.append(key)
        if envelope.payload_type != payload_type:
            raise EvidenceError(f"its payload type is not {payload_type}")
        return payload, signers


def check_time(key: Key, time: str) -> None:
    """There is no lower bound, because a clock may have been set back; the ledger's order gives that."""
    if key.until is not None and time > key.until:
        raise EvidenceError(f"the key of {key.name} signed at {time}, after its end at {key.until}")
