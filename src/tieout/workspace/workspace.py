"""The workspace as programs see it, in this process or over HTTP. Its signatures are the promise."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import msgspec

from tieout.documents import files
from tieout.evidence.keys import Signer
from tieout.evidence.trust import Key
from tieout.scoring.profile import Profile
from tieout.views.entries import EntryDetail, Listing
from tieout.views.limits import LimitUse
from tieout.views.registry import Agent, StoredProfile
from tieout.views.requests import Request, RequestDetail
from tieout.views.verdict import Verdict

if TYPE_CHECKING:
    from tieout.gate.gate import Gate


class Workspace(ABC):
    """Agents, profiles, the ledger and the reviewers' queue. Safe to share between threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def reconcile(self, envelope: object) -> Verdict:
        """Check a signed claim against its system of record. The verdict is durable when this returns."""

    @abstractmethod
    def reconcile_many(self, envelopes: Iterable[object]) -> list[Verdict]:
        """Up to 10,000 claims in one commit. The verdicts are in the order of the claims."""

    @abstractmethod
    def gate(self, policy: files.StrPath) -> "Gate":
        """A gate whose decisions are ledger entries, and whose conversations hold across processes.

        `policy` is a name under [policies] in tieout.toml, or a folder or bundle.
        """

    @abstractmethod
    def limits(self, policy: files.StrPath, *, agent: str | None = None, top: int = 50) -> list[LimitUse]:
        """How much is used of each of a policy's limits that are `per` agent or `per` all.

        Each rule shows its `top` fullest counts. With an `agent`, the counts of other agents are left out.
        """

    @abstractmethod
    def add_agent(
        self, name: str, key_out: files.StrPath | None = None, *, public_key: str | None = None
    ) -> Key:
        """Register an agent, with a new key written to `key_out` or with a key that it already has.

        With neither, nobody holds its key: it can use the gate, and signs no claim until `rotate_key`.
        """

    @abstractmethod
    def add_reviewer(
        self, name: str, key_out: files.StrPath | None = None, *, public_key: str | None = None
    ) -> Key: ...

    @abstractmethod
    def agents(self) -> list[Agent]: ...

    @abstractmethod
    def agent(self, name: str) -> Agent: ...

    @abstractmethod
    def put_profile(self, profile: Profile | files.StrPath) -> StoredProfile:
        """Store a new version. Read the result's `warnings`."""

    @abstractmethod
    def profiles(self) -> list[StoredProfile]:
        """The current version of each."""

    @abstractmethod
    def profile(self, name: str, version: int | None = None) -> StoredProfile: ...

    @abstractmethod
    def profile_history(self, name: str) -> list[StoredProfile]:
        """Oldest first."""

    @abstractmethod
    def requests(self, status: str | None = "pending", *, agent: str | None = None) -> list[Request]:
        """Oldest first. `status` is "pending", "approved", "rejected", or None for all."""

    @abstractmethod
    def request(self, id: str) -> RequestDetail: ...

    @abstractmethod
    def approve(self, id: str, *, reviewer: Signer, reason: str, seen: int | None = None) -> Request:
        """Suspend the agent, or let its held action through.

        `seen` is the last of the request's `entries` that the reviewer saw. If more evidence has joined
        since, nothing is decided and InputError is raised. Without it, the decision covers all of it.
        """

    @abstractmethod
    def reject(self, id: str, *, reviewer: Signer, reason: str, seen: int | None = None) -> Request:
        """Keep the agent active and watched, or refuse its held action. `seen` is as for `approve`."""

    @abstractmethod
    def reinstate(self, agent: str, *, reviewer: Signer, reason: str) -> Agent: ...

    @abstractmethod
    def keys(self) -> list[Key]: ...

    @abstractmethod
    def rotate_key(
        self,
        name: str,
        key_out: files.StrPath | None = None,
        *,
        public_key: str | None = None,
        pending: bool = False,
    ) -> Key:
        """Give an agent, a reviewer, "reconciler" or "attestor" a new key; the old one has a day left."""

    @abstractmethod
    def activate_key(self, id: str) -> Key: ...

    @abstractmethod
    def revoke_key(self, id: str, *, reason: str) -> Key: ...

    @abstractmethod
    def entries(
        self,
        *,
        agent: str | None = None,
        kind: str | None = None,
        status: str | None = None,
        since: str | dt.datetime | None = None,
        until: str | dt.datetime | None = None,
        search: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[Listing]:
        """A page of the ledger, newest first. For the next page, pass the last `index` as `before`."""

    @abstractmethod
    def entry(self, index: int) -> EntryDetail: ...

    @abstractmethod
    def bundle(self, index: int | None = None, *, since: files.StrPath | None = None) -> dict[str, Any]:
        """An entry, by default the newest, with its proof, as JSON data for `tieout.verify`.

        `since`, an earlier checkpoint's text or file, adds the proof that the ledger extends it.
        """

    @abstractmethod
    def trust(self) -> dict[str, Any]:
        """The public keys, as JSON data for `tieout.verify`."""

    @abstractmethod
    def checkpoint(self) -> str:
        """The ledger's size and root, signed. Keep it somewhere else: it exposes later tampering."""

    @abstractmethod
    def export_ledger(self, path: files.StrPath) -> int:
        """Write the ledger as JSON Lines, and give the number of entries."""


def as_json(value: msgspec.Struct) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(value))
    return data
