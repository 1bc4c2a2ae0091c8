"""One erasure: the reviewer's signed order and the removal that it orders, in a single commit."""

import msgspec
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.errors import InputError, NotPermittedError, UnavailableError
from tieout.evidence import signing
from tieout.evidence.keys import Signer
from tieout.evidence.kinds.erasure import ERASURE, Erasure, ErasureOrder, Remains, chained
from tieout.evidence.trust import Role
from tieout.gate.state import State
from tieout.store import conversations, erasure, ledger
from tieout.store.registry import Registry
from tieout.values.plurals import counted
from tieout.workspace.erasure.selection import Kept, Selection
from tieout.workspace.erasure.selectors import Selector
from tieout.workspace.ledger import indexing
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.names import check_reason
from tieout.workspace.runtime import Runtime

_PAGE = 100


class Erased(msgspec.Struct, frozen=True):
    """What was erased, or in a dry run what would be."""

    entries: list[int]
    conversations: int
    tasks: int
    kept: list[Kept]
    erasure: int | None = None
    """The entry that records it. There is none for a dry run, or if nothing was found."""
    conversation_ids: list[str] = []
    """Where the entries were found. Other entries of these conversations may be about the same person."""


def erase(runtime: Runtime, selector: Selector, reviewer: Signer, reason: str, *, dry_run: bool) -> Erased:
    reason, selection = check_reason(reason), Selection(selector)
    if selector.containing is not None and selector.matches(reason):
        raise InputError(
            "the reason holds the text that is to be erased, and would put it back in the ledger"
        )
    with runtime.reading() as view:
        _check_reviewer(view.registry, reviewer, runtime.latest_time(view.head))

    # The search takes long, so it holds no lock. What was appended meanwhile is read under the lock.
    while _read_page(runtime, selection):
        pass
    with runtime.reading() as view:
        selection.read_tables(view.db)
        if dry_run:
            selection.complete(view.db, view.registry, runtime.config.settings.policies)
            return _outcome(selection, None)
    indexing.catch_up(runtime)
    with runtime.recording() as recording:
        _check_reviewer(recording.registry, reviewer, recording.latest_time)
        selection.read(ledger.between(recording.db, selection.size, recording.next_index))
        selection.complete(recording.db, recording.registry, runtime.config.settings.policies)
        is_empty = not (selection.entries or selection.conversations or selection.tasks)
        index = None if is_empty else _carry_out(recording, selection, reviewer, reason)

    try:
        runtime.database.compact()  # Also when nothing was found, which finishes a run that was cut short.
    except UnavailableError as error:
        advice = "the tables are erased, but the file may keep the old bytes until you run this again"
        raise UnavailableError(f"{error}; {advice}") from error
    return _outcome(selection, index)


def _read_page(runtime: Runtime, selection: Selection) -> bool:
    """Says whether more may follow."""
    with runtime.database.reading() as db:
        page = ledger.between(db, selection.size, selection.size + _PAGE)
    selection.read(page)
    return len(page) == _PAGE


def _check_reviewer(registry: Registry, reviewer: Signer, time: str) -> None:
    key = registry.trust.keys.get(reviewer.key_id)
    if key is None or key.role is not Role.REVIEWER or key.name != reviewer.name:
        raise NotPermittedError(
            f"this key of {reviewer.name!r:.80} is no reviewer's, and only a reviewer erases"
        )
    if not key.may_sign(time):
        raise NotPermittedError(f"this key of {key.name} is {key.as_of(time).state}")


def _carry_out(recording: Recording, selection: Selection, reviewer: Signer, reason: str) -> int:
    db, index, digest = recording.db, recording.next_index, ""
    # Another erasure may have taken some of them since they were read.
    remains = {at: Remains(index, selection.entries[at]) for at in erasure.not_erased(db, selection.entries)}
    for at, left in remains.items():
        digest = chained(digest, at, left)
    order = ErasureOrder(
        origin=recording.registry.origin,
        index=index,
        reviewer=reviewer.name,
        reason=reason,
        entries=list(remains),
        remains=digest,
    )
    summary = f"{counted(len(remains), 'entry', 'entries')} erased ({reviewer.name}: {reason})"
    indexing.finish(db)  # Or a search that has read an entry could put its words back afterwards.
    recording.append(ERASURE, Erasure(order, signing.sign_erasure(reviewer, order)), summary)
    recording.flush()
    erasure.erase_entries(db, index, {at: json_text.dumps(left.envelope()) for at, left in remains.items()})
    erasure.erase_claim_ids(db, selection.claim_ids)
    erasure.erase_tasks(db, selection.tasks)
    for key in selection.conversations:
        erasure.erase_conversation(db, key, _without_text(db, recording.registry, key).encode())
    return index


def _without_text(db: Connection, registry: Registry, key: str) -> State:
    """A conversation's counters, so that it can go on. Its open calls are dropped, and keep their shares."""
    head = conversations.get(db, key)
    old = State.decode(head.state) if head else State()
    # The names of tools are the agent's text too. A gap holds every call that they would have held.
    gap = "a part of a message that has since been erased" if old.gap or old.blind else None
    agent = old.agent if old.agent in registry.agents else None
    return State(old.recent, serial=old.serial, numbered=old.numbered, agent=agent, gap=gap)


def _outcome(selection: Selection, index: int | None) -> Erased:
    kept = [selection.kept[at] for at in sorted(selection.kept)]
    counts = len(selection.conversations), len(selection.tasks)
    return Erased(sorted(selection.entries), *counts, kept, index, sorted(selection.touched))
