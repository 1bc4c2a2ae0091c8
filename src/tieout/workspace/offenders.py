"""Repeat offenders: enough faults within a time put a question to the reviewers. Only they suspend."""

import datetime as dt
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from sqlalchemy import Connection

from tieout.errors import EvidenceError, TieoutError
from tieout.evidence import entries
from tieout.evidence.entries import Entry
from tieout.evidence.kinds.escalation import ESCALATION, Escalation, FaultLimit, verified_fault
from tieout.evidence.kinds.kind import Fault, FaultKind
from tieout.store import faults, ledger, requests
from tieout.values import durations, timestamps
from tieout.values.plurals import counted
from tieout.views.requests import Request, RequestKind
from tieout.workspace.ledger.recording import Recording

_NOUNS = {
    FaultKind.FALSE_REPLY: ("false reply", "false replies"),
    FaultKind.DENIAL: ("denial", "denials"),
    FaultKind.LOGGED: ("LOGGED verdict", "LOGGED verdicts"),
}


def count_fault(recording: Recording, fault: Fault | None) -> None:
    """Call this with the fault, if any, of an entry that was just appended."""
    limit = recording.fault_limit
    if fault is None or limit is None or fault.kind not in limit.count:
        return
    recording.flush()
    found = list(islice(_uncounted(recording, fault.agent, limit), limit.faults))
    if len(found) < limit.faults:
        return
    try:
        _escalate(recording, fault.agent, limit, found[::-1])
    except TieoutError as error:  # The fault itself must still be recorded. The next one tries again.
        logging.getLogger("tieout").warning("no request was opened for %s: %s", fault.agent, error)


def evidence(db: Connection, request: Request) -> list[int]:
    """The escalations that opened or joined a suspension request, and the faults that they hold."""
    found = []
    for index in faults.escalations(db, request.agent, request.entry, request.decided_entry):
        escalation = ledger.get(db, index)
        held = () if escalation.is_erased else entries.stored_statement(escalation).body(Escalation).faults
        found += [*(entry.index for entry in held), index]
    return found


def _uncounted(recording: Recording, agent: str, limit: FaultLimit) -> Iterator[tuple[Entry, FaultKind]]:
    """Newest first. An entry that does not verify is no evidence against anyone."""
    since = timestamps.stamp(recording.now - dt.timedelta(seconds=limit.seconds))
    for index in faults.candidates(recording.db, agent, since):
        entry = ledger.get(recording.db, index)
        with suppress(EvidenceError):
            fault = verified_fault(entry, recording.registry.trust)
            if fault and fault.kind in limit.count:
                yield entry, fault.kind


def _escalate(
    recording: Recording, agent: str, limit: FaultLimit, found: list[tuple[Entry, FaultKind]]
) -> None:
    request = requests.pending_suspension(recording.db, agent) or requests.id_for(recording.next_index)
    body = Escalation(agent=agent, request=request, limit=limit, faults=tuple(entry for entry, _ in found))
    kinds = ", ".join(counted(count, *_NOUNS[kind]) for kind, count in Counter(k for _, k in found).items())
    summary = f"{counted(limit.faults, 'fault')} within {durations.in_words(limit.seconds)}: {kinds}"
    index = recording.append(ESCALATION, body, summary, agent=agent, status="escalated")
    if request == requests.id_for(index):
        recording.open_request(index, RequestKind.SUSPENSION, agent, summary)
