"""Finding what a selector covers, with whatever repeats it, less what must stay."""

from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection

from tieout.errors import EvidenceError
from tieout.evidence import claims, entries, kinds
from tieout.evidence.dsse import Envelope
from tieout.evidence.entries import Entry
from tieout.evidence.kinds.escalation import ESCALATION
from tieout.evidence.kinds.gate import GATE, GateEntry
from tieout.evidence.kinds.kind import Trace
from tieout.evidence.kinds.review import REVIEW
from tieout.evidence.kinds.task import TASK
from tieout.store import conversations, erasure, ledger, requests, tasks
from tieout.store.registry import Registry
from tieout.views.requests import RequestKind, RequestStatus
from tieout.workspace.erasure.selectors import Selector
from tieout.workspace.ledger.search import evidence_of


class Kept(msgspec.Struct, frozen=True):
    """An entry that was selected and cannot be erased."""

    entry: int
    reason: str


class Selection:
    """`read` looks at entries, and needs no lock. `complete` then settles what goes, under the lock."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self.size = 0
        """How many entries have been read."""
        self.entries: dict[int, Trace] = {}
        self.kept: dict[int, Kept] = {}
        self.tasks: set[str] = set()
        self.conversations: set[str] = set()
        self.claim_ids: set[int] = set()
        """The entries whose claim's id is itself to be erased."""
        self.touched: set[str] = set()
        """The ids of the conversations in which an entry was selected."""
        self._entries_of_tasks: dict[str, list[int]] = {}
        self._escalations: dict[int, list[int]] = {}

    def read(self, page: Iterable[Entry]) -> None:
        for entry in page:
            self.size = entry.index + 1
            if not entry.is_erased and self._may_matter(entry):
                self._look_at(entry)

    def read_tables(self, db: Connection) -> None:
        """Stored conversations and tasks also hold text that never entered the ledger."""
        selector = self._selector
        if selector.before is not None:
            self.conversations.update(erasure.conversations_before(db, selector.before))
        elif selector.conversation is None:
            for key, part in erasure.conversation_parts(db):
                if key not in self.conversations and selector.matches(entries.decode(part, object)):
                    self.conversations.add(key)
        for task_id, document in erasure.task_documents(db):
            task = entries.decode(document, dict)
            if selector.matches(task, task["updated"]) or task["verdict_entry"] in self.entries:
                self.tasks.add(task_id)

    def complete(self, db: Connection, registry: Registry, policies: Iterable[str]) -> None:
        spaces = {*erasure.spaces(db), *policies}
        ids = self.touched if self._selector.subject else filter(None, [self._selector.conversation])
        for conversation in ids:
            self.conversations.update(conversations.keys_of(db, conversation, spaces, registry.agents))
        self.conversations = erasure.with_content(db, self.conversations)
        self._add_tasks(db)
        self._add_repetitions(db)
        self._spare_pending(db)

    def _may_matter(self, entry: Entry) -> bool:
        before = self._selector.before
        return before is None or entry.time < before or entry.kind in (TASK.name, ESCALATION.name)

    def _look_at(self, entry: Entry) -> None:
        try:
            body = entries.stored_statement(entry).body(dict)
        except EvidenceError as error:
            self.kept[entry.index] = Kept(entry.index, f"it is damaged, so it could not be searched: {error}")
            return
        if entry.kind == TASK.name:
            self._entries_of_tasks.setdefault(body["task"], []).append(entry.index)
        elif entry.kind == ESCALATION.name:
            self._escalations[entry.index] = [fault["index"] for fault in body["faults"]]
        if self._selector.matches(body, entry.time):
            self._select(entry, body)

    def _select(self, entry: Entry, body: dict[str, Any]) -> None:
        is_text_sought = self._selector.containing is not None
        if kinds.BY_NAME[entry.kind].erasable is None:
            if is_text_sought or self._selector.subject:
                self.kept[entry.index] = Kept(entry.index, f"no {entry.kind} entry can be erased")
        elif entry.kind == TASK.name:
            if self._selector.before is None:  # By age, a task goes whole once its last change is due.
                self.tasks.add(body["task"])
        elif entry.kind != REVIEW.name or is_text_sought:  # A ruling goes with its call, or for its words.
            self._add(entry)
            if isinstance(conversation := body.get("conversation"), str):
                self.touched.add(conversation)
            if is_text_sought and body.get("claim") and self._selector.matches(_claim_id(body["claim"])):
                self.claim_ids.add(entry.index)

    def _add(self, entry: Entry) -> None:
        kind = kinds.BY_NAME[entry.kind]
        if kind.erasable and not entry.is_erased:
            self.entries[entry.index] = kind.erasable.trace(entries.stored_statement(entry).body(kind.body))

    def _add_tasks(self, db: Connection) -> None:
        for task_id in sorted(self.tasks):
            row, indexes = tasks.look_up(db, task_id), self._entries_of_tasks.get(task_id, [])
            if row and not row.task.ended:
                self.tasks.remove(task_id)
                self.kept |= {index: Kept(index, f"task {task_id} has not ended") for index in indexes}
            else:
                self.entries |= dict.fromkeys(indexes, Trace())

    def _add_repetitions(self, db: Connection) -> None:
        """An escalation holds its faults whole, and the ruling on a held call speaks of that call."""
        for index, faults in self._escalations.items():
            if not self.entries.keys().isdisjoint(faults):
                self._add(ledger.get(db, index))
        for request in requests.find(db, status=None, kind=RequestKind.ACTION):
            if request.entry in self.entries and request.decided_entry is not None:
                self._add(ledger.get(db, request.decided_entry))

    def _spare_pending(self, db: Connection) -> None:
        for request in requests.find(db, status=RequestStatus.PENDING):
            for index in self.entries.keys() & {*evidence_of(db, request), *_quoted_by(db, request.entry)}:
                self.kept[index] = Kept(index, f"it is evidence for request {request.id}, which is pending")
                del self.entries[index]
                self.claim_ids.discard(index)


def _quoted_by(db: Connection, index: int) -> list[int]:
    """The earlier entries that hold the words which a decision rested on."""
    entry = ledger.get(db, index)
    if entry.kind != GATE.name:
        return []
    return [repeat.entry for repeat in entries.stored_statement(entry).body(GateEntry).repeats or ()]


def _claim_id(envelope: object) -> str:
    return claims.stored(msgspec.convert(envelope, Envelope)).id
