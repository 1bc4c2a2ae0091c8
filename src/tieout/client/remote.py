"""A workspace that a server holds."""

import datetime as dt
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tieout.client import wire
from tieout.client.link import Link
from tieout.documents import files, json_text, shapes
from tieout.errors import ConflictError, NotPermittedError
from tieout.evidence import claims, signing, verify_files
from tieout.evidence.dsse import Envelope
from tieout.evidence.keys import Signer, unheld_public_key
from tieout.evidence.kinds.review import Choice, Ruling
from tieout.evidence.public_keys import key_id, public_bytes
from tieout.evidence.trust import SERVICES, Key, KeyState
from tieout.lazy import lazy
from tieout.scoring.profile import Profile
from tieout.values import timestamps
from tieout.views.entries import EntryDetail, Listing
from tieout.views.limits import LimitUse
from tieout.views.registry import Agent, StoredProfile
from tieout.views.requests import Request, RequestDetail, RequestStatus
from tieout.views.verdict import Verdict
from tieout.workspace.access.key_files import check_not_given, check_one_given, removed_on_failure
from tieout.workspace.names import check_reason
from tieout.workspace.workspace import Workspace, as_json

if TYPE_CHECKING:
    from tieout.gate.gate import Gate


def connect(url: str, token: str, *, timeout: float = 60.0, retries: int = 5) -> Workspace:
    """The workspace that `tieout serve` holds at `url`, as far as the token's role allows.

    A call that gets no answer in `timeout` seconds, or finds the server down, is tried `retries` times more.
    No repeat takes effect twice. Nothing is sent until the first call.
    """
    return RemoteWorkspace(Link(url, token, timeout, retries))


class RemoteWorkspace(Workspace):
    """Files are read and written here, and private keys are made and used here."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def close(self) -> None:
        self._link.close()

    def reconcile(self, envelope: object) -> Verdict:
        return self._link.call(wire.RECONCILE, _envelope(envelope, 1))

    def reconcile_many(self, envelopes: Iterable[object]) -> list[Verdict]:
        batch = wire.Batch([_envelope(envelope, number) for number, envelope in enumerate(envelopes, 1)])
        return self._link.call(wire.RECONCILE_MANY, batch).verdicts

    def gate(self, policy: files.StrPath) -> "Gate":
        """`policy` is a name under [policies] in the server's tieout.toml."""
        from tieout.client.gate import RemoteGate

        return RemoteGate(self._link, str(policy))

    def limits(self, policy: files.StrPath, *, agent: str | None = None, top: int = 50) -> list[LimitUse]:
        from tieout.client import gate_wire

        return self._link.call(gate_wire.LIMITS, gate_wire.WhichLimits(agent, top), str(policy)).limits

    def add_agent(
        self, name: str, key_out: files.StrPath | None = None, *, public_key: str | None = None
    ) -> Key:
        if key_out is None and public_key is None:
            public_key = unheld_public_key(name)
        return self._new_key(wire.ADD_AGENT, name, key_out, public_key)

    def add_reviewer(
        self, name: str, key_out: files.StrPath | None = None, *, public_key: str | None = None
    ) -> Key:
        return self._new_key(wire.ADD_REVIEWER, name, key_out, public_key)

    def agents(self) -> list[Agent]:
        return self._link.every(wire.AGENTS, wire.Paging())

    def agent(self, name: str) -> Agent:
        return self._link.call(wire.AGENT, wire.Input(), name)

    def put_profile(self, profile: Profile | files.StrPath) -> StoredProfile:
        document = (profile if isinstance(profile, Profile) else Profile.load(profile)).document
        return self._link.call(wire.PUT_PROFILE, wire.NewProfile(document.text, document.name))

    def profiles(self) -> list[StoredProfile]:
        return self._link.every(wire.PROFILES, wire.Paging())

    def profile(self, name: str, version: int | None = None) -> StoredProfile:
        return self._link.call(wire.PROFILE, wire.WhichVersion(version), name)

    def profile_history(self, name: str) -> list[StoredProfile]:
        return self._link.every(wire.PROFILE_HISTORY, wire.Paging(), name)

    def requests(self, status: str | None = "pending", *, agent: str | None = None) -> list[Request]:
        wanted = None if status is None else shapes.convert(status, RequestStatus, "status")
        return self._link.every(wire.REQUESTS, wire.RequestFilter(wanted, agent))

    def request(self, id: str) -> RequestDetail:
        return self._link.call(wire.REQUEST, wire.Input(), id)

    def approve(self, id: str, *, reviewer: Signer, reason: str, seen: int | None = None) -> Request:
        return self._decide(id, Choice.APPROVE, reviewer, reason, seen)

    def reject(self, id: str, *, reviewer: Signer, reason: str, seen: int | None = None) -> Request:
        return self._decide(id, Choice.REJECT, reviewer, reason, seen)

    def reinstate(self, agent: str, *, reviewer: Signer, reason: str) -> Agent:
        request = self.agent(agent).suspended_by
        if request is None:
            raise ConflictError(f"{agent} is not suspended")
        reason = check_reason(reason)
        signed = self._sign(reviewer, request, agent, Choice.REINSTATE, reason)

        def done() -> Agent | None:
            return now if (now := self.agent(agent)).suspended_by != request else None

        return self._link.call(wire.REINSTATE, wire.Reinstatement(request, reason, signed), agent, done=done)

    def keys(self) -> list[Key]:
        return self._link.every(wire.KEYS, wire.Paging())

    def rotate_key(
        self,
        name: str,
        key_out: files.StrPath | None = None,
        *,
        public_key: str | None = None,
        pending: bool = False,
    ) -> Key:
        if name in SERVICES:
            check_not_given(name, key_out)
        if key_out is None and public_key is None:  # The server would make another key for each repeat.
            return self._link.call(wire.ROTATE_KEY, wire.NewKey(name, None, pending), repeatable=False)
        return self._new_key(wire.ROTATE_KEY, name, key_out, public_key, pending=pending)

    def activate_key(self, id: str) -> Key:
        done = self._key_if(id, lambda key: key.state is KeyState.ACTIVE)
        return self._link.call(wire.ACTIVATE_KEY, wire.Input(), id, done=done)

    def revoke_key(self, id: str, *, reason: str) -> Key:
        done = self._key_if(id, lambda key: key.state is KeyState.REVOKED)
        return self._link.call(wire.REVOKE_KEY, wire.Revocation(reason), id, done=done)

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
        since = None if since is None else timestamps.stamp(timestamps.parse(since, "since"))
        until = None if until is None else timestamps.stamp(timestamps.parse(until, "until"))
        cursor = None if before is None else str(before)
        query = wire.EntryFilter(agent, kind, status, since, until, search, cursor=cursor, limit=limit)
        return self._link.call(wire.ENTRIES, query).items

    def entry(self, index: int) -> EntryDetail:
        return self._link.call(wire.ENTRY, wire.Input(), index)

    def bundle(self, index: int | None = None, *, since: files.StrPath | None = None) -> dict[str, Any]:
        earlier = None if since is None else verify_files.read_checkpoint(since)
        return as_json(self._link.call(wire.BUNDLE, wire.WhichBundle(index, earlier)))

    def trust(self) -> dict[str, Any]:
        return as_json(self._link.call(wire.TRUST, wire.Input()))

    def checkpoint(self) -> str:
        return self._link.call(wire.CHECKPOINT, wire.Input()).checkpoint

    def export_ledger(self, path: files.StrPath) -> int:
        count = 0
        with files.write_atomically(path) as stream:
            for piece in self._link.stream(wire.LEDGER):
                stream.write(piece)
                count += piece.count(b"\n")
        return count

    @lazy
    def _caller(self) -> wire.Caller:
        return self._link.call(wire.CALLER, wire.Input())

    def _sign(
        self, reviewer: Signer, request: str, agent: str, choice: Choice, reason: str, seen: int | None = None
    ) -> Envelope:
        token, origin = self._caller.token, self._caller.origin
        if token.name != reviewer.name:
            raise NotPermittedError(
                f"the key is that of {reviewer.name} and the token that of {token.name}; "
                "a decision takes one reviewer's key and token"
            )
        ruling = Ruling(
            origin=origin,
            request=request,
            agent=agent,
            choice=choice,
            reviewer=reviewer.name,
            reason=reason,
            seen=seen,
        )
        return signing.sign_ruling(reviewer, ruling)

    def _decide(self, id: str, choice: Choice, reviewer: Signer, reason: str, seen: int | None) -> Request:
        agent, reason = self.request(id).agent, check_reason(reason)
        approves = choice is Choice.APPROVE
        status = RequestStatus.APPROVED if approves else RequestStatus.REJECTED

        def done() -> Request | None:
            now = msgspec.convert(self.request(id), Request, from_attributes=True)
            return now if (now.status, now.reviewer, now.reason) == (status, reviewer.name, reason) else None

        decided = wire.Decided(reason, self._sign(reviewer, id, agent, choice, reason, seen), seen)
        return self._link.call(wire.APPROVE if approves else wire.REJECT, decided, id, done=done)

    def _new_key(
        self,
        endpoint: wire.Endpoint[Any, Key],
        name: str,
        key_out: files.StrPath | None,
        public_key: str | None,
        **options: bool,
    ) -> Key:
        """The key's file stays if the server may have taken the key."""
        check_one_given(key_out, public_key)
        with removed_on_failure() as written:
            if key_out is not None:
                public_key = Signer.create(name, key_out).public_key
                written.append(Path(key_out))
            done = self._key_if(key_id(public_bytes(str(public_key))), lambda key: key.name == name)
            return self._link.call(endpoint, endpoint.given(name, public_key, **options), done=done)

    def _key_if(self, id: str, test: Callable[[Key], bool]) -> Callable[[], Key | None]:
        return lambda: next((key for key in self.keys() if key.id == id and test(key)), None)


def _envelope(given: object, number: int) -> Envelope | None:
    """What is no envelope travels as null, and is rejected as unsigned."""
    if isinstance(given, bytes | str):
        given = json_text.loads(given, f"envelope {number}", limit=claims.MAX_ENVELOPE_BYTES)
    try:
        return msgspec.convert(given, Envelope)
    except (msgspec.ValidationError, UnicodeError):
        return None
