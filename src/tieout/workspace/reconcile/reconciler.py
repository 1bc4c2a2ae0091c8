"""From claim to verdict. The steps are numbered as in docs/reconcile.md."""

import datetime as dt
from collections.abc import Callable, Iterable

import msgspec
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.errors import ErasedError, EvidenceError, InputError, UnavailableError
from tieout.evidence import claims, entries
from tieout.evidence.kinds.refusal import REJECTION, UNVERIFIED, Refusal
from tieout.evidence.kinds.verdict import STATUS_OF, VERDICT, Evidence, Status, logged_fault
from tieout.scoring.result import RULES_VERSION, Score
from tieout.store import ledger, reconciliations, requests
from tieout.store.reconciliations import ClaimKey, Reconciliation
from tieout.values import timestamps
from tieout.views.requests import RequestKind
from tieout.views.verdict import Verdict, from_evidence
from tieout.workspace import offenders
from tieout.workspace.access import key_rotation
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.reconcile import admission, examination
from tieout.workspace.reconcile.admission import Admitted, Expected, Rejected, Signed
from tieout.workspace.reconcile.examination import Examined, Outcome, Unverified
from tieout.workspace.runtime import Runtime, View

MAX_BATCH = 10_000

_Earlier = dict[ClaimKey, Reconciliation]


#: Told of each new verdict before its commit, so that what it writes is stored with it or not at all.
Conclude = Callable[[Recording, Verdict], None]


def reconcile(
    runtime: Runtime, envelope: object, expected: Expected | None = None, conclude: Conclude | None = None
) -> Verdict:
    return reconcile_many(runtime, [envelope], expected, conclude)[0]


class _Case(msgspec.Struct, gc=False):
    """One claim of a batch. Each step fills in what it has found."""

    signed: Signed | None = None
    admitted: Admitted | None = None
    outcome: Outcome | None = None
    verdict: Verdict | None = None


def reconcile_many(
    runtime: Runtime,
    envelopes: Iterable[object],
    expected: Expected | None = None,
    conclude: Conclude | None = None,
) -> list[Verdict]:
    submitted = [_as_data(envelope, number) for number, envelope in enumerate(envelopes, 1)]
    if len(submitted) > MAX_BATCH:
        raise InputError(f"a batch has at most {MAX_BATCH:,} claims, and this has {len(submitted):,}")
    now = expected.received if expected and expected.received else runtime.clock()

    with runtime.glancing() as view:
        # 1. Verify the signed bytes, then parse.
        cases = [_authenticate(envelope, view, expected) for envelope in submitted]

        # 2. Answer repeats from the ledger, and turn away what may not be heard.
        earlier = _earlier(view.db, cases)
        _admit(cases, view, earlier, now, runtime.latest_time(view.head))

    # 3 and 4. Read each record and score the claim against it, with no lock held.
    _examine(runtime, cases)

    # 5 to 7. Attest, act on the result, and commit it all at once.
    if undecided := [case for case in cases if case.verdict is None]:
        with runtime.recording() as recording:
            if recording.next_index != view.head.size:
                earlier = _earlier(recording.db, undecided)
            _record_all(recording, undecided, earlier, now)
            if conclude:
                for case in undecided:
                    conclude(recording, _verdict(case))

    _warn_of_old_keys(cases, view, now)
    return [_verdict(case) for case in cases]


def _authenticate(envelope: object, view: View, expected: Expected | None) -> _Case:
    opened = admission.authenticate(envelope, view.registry, expected)
    return _Case(signed=opened) if isinstance(opened, Signed) else _Case(outcome=opened)


def _earlier(db: Connection, cases: list[_Case]) -> _Earlier:
    return reconciliations.latest(db, {case.signed.claim.id for case in cases if case.signed})


def _admit(cases: list[_Case], view: View, earlier: _Earlier, now: dt.datetime, latest_time: str) -> None:
    for case in cases:
        if case.signed is None:
            continue
        standing = admission.admit(
            case.signed, view.registry, earlier.get(case.signed.identity), now, latest_time
        )
        if isinstance(standing, Reconciliation):
            try:
                case.verdict = stored_verdict(view.db, standing.entry)
            except ErasedError:  # The erasure came after `earlier` was read.
                case.outcome = admission.id_erased(case.signed.claim)
        elif isinstance(standing, Rejected):
            case.outcome = standing
        else:
            case.admitted = standing


def _examine(runtime: Runtime, cases: list[_Case]) -> None:
    heard = {n: (case.signed, case.admitted) for n, case in enumerate(cases) if case.signed and case.admitted}
    for number, outcome in examination.examine(runtime, heard).items():
        cases[number].outcome = outcome


def _record_all(recording: Recording, cases: list[_Case], earlier: _Earlier, now: dt.datetime) -> None:
    rows = []
    for case in cases:
        signed, outcome = case.signed, case.outcome
        if signed is None or case.admitted is None:
            assert isinstance(outcome, Rejected)
            case.verdict = _refuse(recording, outcome, signed)
            continue
        # Step 2 again, now under the lock: the same claim or a suspension may have come first.
        standing = admission.admit(
            signed, recording.registry, earlier.get(signed.identity), now, recording.latest_time
        )
        if isinstance(standing, Reconciliation):
            recording.flush()
            case.verdict = stored_verdict(recording.db, standing.entry)
            continue
        assert outcome is not None
        case.verdict, row = _record(recording, signed, standing, outcome)
        if row:
            earlier[signed.identity] = row
            rows.append(row)
    reconciliations.insert(recording.db, rows)


def _warn_of_old_keys(cases: list[_Case], view: View, now: dt.datetime) -> None:
    used = {case.signed.key.id: case.signed.key for case in cases if case.signed}
    overdue = {key.id: key_rotation.overdue(view.registry, key, now) for key in used.values()}
    for case in cases:
        if case.signed:
            _verdict(case).warnings.extend(overdue[case.signed.key.id])


def _verdict(case: _Case) -> Verdict:
    assert case.verdict is not None
    return case.verdict


def stored_verdict(db: Connection, index: int) -> Verdict:
    entry = ledger.get(db, index)
    statement = entries.stored_statement(entry)
    if entry.kind != VERDICT.name:
        raise InputError(f"entry {index} is a {entry.kind}, not a verdict")
    evidence = statement.body(Evidence)
    result = entries.decode(evidence.result, Score)
    return from_evidence(evidence, result, claims.stored(evidence.claim).id, index, entry.time)


def _as_data(envelope: object, number: int) -> object:
    if isinstance(envelope, bytes | str):
        return json_text.loads(envelope, f"envelope {number}", limit=claims.MAX_ENVELOPE_BYTES)
    return envelope


def _record(
    recording: Recording, signed: Signed, standing: Admitted | Rejected, outcome: Outcome
) -> tuple[Verdict, Reconciliation | None]:
    """A rejected claim leaves no row, so that it never counts against the agent or uses up its id."""
    if isinstance(standing, Rejected):
        return _refuse(recording, standing, signed), None
    if isinstance(outcome, Rejected):
        return _refuse(recording, outcome, signed), None
    claim, received = signed.claim, timestamps.stamp(standing.received)
    verdict = (
        _attest(recording, signed, received, outcome)
        if isinstance(outcome, Examined)
        else _refuse(recording, outcome, signed)
    )
    return verdict, Reconciliation(
        entry=verdict.entry,
        time=verdict.time,
        agent=claim.agent,
        claim_id=claim.id,
        claim_digest=signed.digest,
        received=received,
        status=verdict.status.value,
        profile=claim.profile,
        profile_version=standing.profile.version,
        subject_digest=claims.subject_digest(claim.subject),
        score=verdict.score,
        request=verdict.request,
    )


def _attest(recording: Recording, signed: Signed, received: str, examined: Examined) -> Verdict:
    agent, result = signed.claim.agent, examined.result
    status, request = STATUS_OF[result.classification], None
    if status is Status.SUSPENSION_PENDING_APPROVAL:
        request = requests.pending_suspension(recording.db, agent) or requests.id_for(recording.next_index)
    evidence = Evidence(
        agent=agent,
        status=status,
        request=request,
        claim=signed.envelope,
        received=received,
        profile=examined.profile,
        reading=examined.reading,
        snapshot=examined.snapshot,
        offsets=examined.offsets,
        rules=RULES_VERSION,
        result=msgspec.Raw(json_text.dumps(result)),
    )
    summary = f"{examined.profile.name} v{examined.profile.version}: {result.summary()}"

    # 5. The attestor recomputes all of it before it signs.
    try:
        index = recording.append(VERDICT, evidence, summary, agent=agent, status=status, about=signed.payload)
    except (EvidenceError, UnavailableError, InputError) as error:
        return _refuse(recording, Unverified(f"not attested: {error}"), signed)

    # 6. A CERTIFIED entry is itself the new snapshot. A CATASTROPHIC one opens or joins a request.
    if request == requests.id_for(index):
        recording.open_request(index, RequestKind.SUSPENSION, agent, summary)
    offenders.count_fault(recording, logged_fault(evidence))
    verdict = from_evidence(evidence, result, signed.claim.id, index, recording.time)
    verdict.warnings.extend(examined.warnings)
    return verdict


def _refuse(recording: Recording, outcome: Rejected | Unverified, signed: Signed | None) -> Verdict:
    rejected = isinstance(outcome, Rejected)
    kind, status = (REJECTION, Status.REJECTED) if rejected else (UNVERIFIED, Status.UNVERIFIED)
    reason = ledger.one_line(outcome.reason)
    agent, claim_id = signed.identity if signed else (None, None)
    # Anyone can send a rejected claim again and again, so only its digest is kept, as the subject.
    kept = signed.envelope if signed and not rejected else None
    body = Refusal(reason=reason, agent=agent, claim_id=claim_id, claim=kept)
    index = recording.append(
        kind, body, reason, agent=agent, status=status, about=signed.payload if signed else None
    )
    profile = signed.claim.profile if signed else None
    return Verdict(
        status=status,
        reason=reason,
        agent=agent,
        claim_id=claim_id,
        profile=profile,
        entry=index,
        time=recording.time,
    )
