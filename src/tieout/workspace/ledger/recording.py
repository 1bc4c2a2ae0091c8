"""One write transaction: the only way that anything enters the ledger."""

import datetime as dt
from hashlib import sha256
from typing import Any

import msgspec
from sqlalchemy import Connection

from tieout.documents import files, json_text
from tieout.errors import InputError
from tieout.evidence import entries, keys, merkle, signing
from tieout.evidence.entries import Entry
from tieout.evidence.kinds.escalation import FaultLimit
from tieout.evidence.kinds.kind import Body, EntryKind
from tieout.evidence.trust import Role
from tieout.store import ledger, outbox, requests
from tieout.store.registry import Registry
from tieout.values import timestamps
from tieout.views.requests import Request, RequestKind, RequestStatus
from tieout.workspace.access.service_keys import ServiceKeys

MAX_STATEMENT_BYTES = 256 * files.MIB


class Recording:
    """Holds the write lock, so what it reads through `db` and `registry` stays true until it commits."""

    def __init__(
        self,
        db: Connection,
        head: ledger.Head,
        tree: merkle.Frontier,
        registry: Registry,
        service_keys: ServiceKeys,
        now: dt.datetime,
        fault_limit: FaultLimit | None,
    ) -> None:
        self.fault_limit = fault_limit
        self.db, self.tree, self.registry, self.now = db, tree, registry, now
        self.time = timestamps.stamp(now)
        self.latest_time = max(self.time, head.latest_time)
        """For anything that expires: setting the clock back does not bring it to life again."""
        self.last_hash = head.last_hash
        self.has_notices = False
        self.kinds: set[str] = set()
        """The kinds of entry that it has appended."""
        self._service_keys = service_keys
        self._rows: list[dict[str, Any]] = []

    @property
    def next_index(self) -> int:
        return self.tree.size

    def append(
        self,
        kind: EntryKind[Body],
        body: Body,
        summary: str,
        *,
        agent: str | None = None,
        status: str | None = None,
        about: bytes | None = None,
    ) -> int:
        """Sign a body into the next entry, and give its index. Nothing is appended if this raises.

        `summary`, `agent` and `status` are only for finding the entry.
        """
        registry, index = self.registry, self.next_index
        predicate = entries.Predicate(
            registry.origin, index, self.last_hash, self.time, msgspec.Raw(json_text.dumps(body))
        )
        statement = entries.write_statement(kind.name, predicate, about)
        if len(statement) > MAX_STATEMENT_BYTES:
            raise InputError(
                f"the evidence is larger than the limit of {MAX_STATEMENT_BYTES // files.MIB} MiB"
            )
        envelope = keys.seal(self._signer(Role.RECONCILER), entries.PAYLOAD_TYPE, statement)
        if kind.attest:
            envelope = signing.attest(
                envelope, self._signer(Role.ATTESTOR), registry.trust, registry.profiles
            )
        stored = json_text.dumps(envelope)
        entry = Entry(index, kind.name, self.time, self.last_hash, sha256(stored).hexdigest(), envelope)
        leaf = entry.hash()
        self._rows.append(
            ledger.row(entry, stored, self.tree.append(leaf), agent, status and str(status), summary)
        )
        self.last_hash = leaf.hex()
        self.kinds.add(kind.name)
        return index

    def open_request(self, entry: int, kind: RequestKind, agent: str, summary: str) -> Request:
        """Queue a question for the reviewers, whose id `entry` already carries, and tell them of it."""
        summary = ledger.one_line(summary)
        request = Request(
            requests.id_for(entry), kind, agent, RequestStatus.PENDING, summary, self.time, entry
        )
        requests.insert(self.db, request)
        question = f"suspend {agent}?" if kind is RequestKind.SUSPENSION else f"let {agent} act?"
        self.notify(
            entry,
            f"request {request.id}: {question}",
            f"{summary}\nTo decide: tieout review show {request.id}",
        )
        return request

    def notify(self, entry: int, title: str, body: str) -> None:
        outbox.insert(self.db, outbox.Notice(entry, f"tieout {title}", body, due=self.time))
        self.has_notices = True

    def reload_registry(self) -> None:
        self.registry = Registry(self.db)

    def flush(self) -> None:
        """Entries are written together at the end, unless this is called to read them sooner."""
        if self._rows:
            ledger.insert(self.db, self._rows)
            self._rows = []

    def _signer(self, role: Role) -> keys.Signer:
        return self._service_keys.signer(self.registry.active_keys[role])
