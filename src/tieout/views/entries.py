"""The ledger's entries, as they are listed and opened."""

from typing import Any

import msgspec

from tieout.views.verdict import Verdict

MAX_PAGE = 1000


class Listing(msgspec.Struct, frozen=True):
    """A line about an entry, for finding it. It is not signed: the entry is the evidence."""

    index: int
    kind: str
    time: str
    agent: str | None
    status: str | None
    summary: str


class Signatory(msgspec.Struct, frozen=True):
    """Who signed an entry, with the id and the state of their key."""

    name: str
    role: str
    key: str
    state: str


class EntryDetail(msgspec.Struct, frozen=True, kw_only=True):
    """An entry opened for reading, and checked as it is opened."""

    index: int
    kind: str
    time: str
    fault: str | None
    """Why it does not verify, or None if it does."""
    signatures: list[Signatory]
    body: Any
    subject: dict[str, Any] | None = None
    verdict: Verdict | None = None
    conversation: str | None = None
    sentence: str | None = None
    """For a verdict: where the agent made the claim and in which words, if the claim says."""
    erased_by: int | None = None
    """The erasure that removed its content. Such an entry has no body and no signatures."""
