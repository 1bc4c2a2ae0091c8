"""Ledger entries, and the signed in-toto statement in each.

A statement names its own place in the ledger, so nobody without the keys can drop or move an entry and
mend the chain afterwards.
"""

from collections.abc import Hashable
from functools import cache
from hashlib import sha256
from typing import Any, Literal, TypeVar, cast

import msgspec

from tieout.documents import json_text
from tieout.documents.json_values import parse_decimal
from tieout.errors import ErasedError, EvidenceError
from tieout.evidence import merkle
from tieout.evidence.dsse import Envelope, from_base64
from tieout.evidence.trust import Stamp

T = TypeVar("T")

PAYLOAD_TYPE = "application/vnd.in-toto+json"
#: The payload type of what stands in place of an erased entry's envelope.
ERASED_TYPE = "application/vnd.tieout.erased.v1+json"
NO_PREVIOUS = "0" * 64


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    index: int
    kind: str
    time: str
    previous: str
    """The hash of the entry before it."""
    digest: str
    """SHA-256 of the envelope as compact JSON."""
    envelope: Envelope

    @property
    def is_erased(self) -> bool:
        return self.envelope.payload_type == ERASED_TYPE

    def hash(self) -> bytes:
        """Links the chain, and is the entry's leaf in the tree."""
        text = f"tieout/entry/v1\n{self.index}\n{self.kind}\n{self.time}\n{self.previous}\n{self.digest}\n"
        return merkle.leaf_hash(text.encode())


class Predicate(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    origin: str
    index: int
    previous: str
    time: Stamp
    body: msgspec.Raw


class Subject(msgspec.Struct, frozen=True, gc=False):
    name: str
    digest: dict[str, str]


class Statement(msgspec.Struct, frozen=True, rename={"layout": "_type", "predicate_type": "predicateType"}):
    layout: Literal["https://in-toto.io/Statement/v1"]
    subject: tuple[Subject]
    predicate_type: str
    predicate: Predicate

    def body(self, kind: type[T]) -> T:
        return decode(self.predicate.body, kind)


def predicate_type(kind: str) -> str:
    return f"urn:tieout:{kind}:v1"


def write_statement(kind: str, predicate: Predicate, about: bytes | None = None) -> bytes:
    """`about` is the signed claim that the entry answers; other entries are about their own body."""
    name, content = ("body", memoryview(predicate.body)) if about is None else ("claim", memoryview(about))
    subject = Subject(name, {"sha256": sha256(content).hexdigest()})
    return json_text.dumps(
        Statement("https://in-toto.io/Statement/v1", (subject,), predicate_type(kind), predicate)
    )


def stored_statement(entry: Entry) -> Statement:
    """The statement of an entry from the workspace's own database, without checking its signatures."""
    if entry.is_erased:
        raise ErasedError(f"the content of entry {entry.index} was erased")
    return decode(from_base64(entry.envelope.payload), Statement)


def envelope_digest(envelope: Envelope) -> str:
    return sha256(json_text.dumps(envelope)).hexdigest()


def decode(data: bytes | msgspec.Raw, kind: type[T]) -> T:
    """JSON that tieout itself wrote, as a struct, with untyped numbers kept exact."""
    try:
        value: T = _decoder(cast(Hashable, kind)).decode(data)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise EvidenceError(f"malformed: {str(error)[:200]}") from error
    return value


@cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(kind, float_hook=parse_decimal)
