"""From claim to verdict. The steps are numbered as in docs/reconcile.md."""

from collections.abc import Callable, Iterable

import msgspec
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.errors import EvidenceError, InputError, UnavailableError
from tieout.evidence import claims, entries
from tieout.evidence.entries import Kind
from tieout.evidence.verdicts import STATUS_OF, Evidence, Refusal, Status
from tieout.scoring.result import RULES_VERSION, Score
from tieout.store import ledger, reconciliations, requests
from tieout.store.reconciliations import Reconciliation
from tieout.store.requests import RequestKind, RequestStatus
from tieout.values import timestamps
from tieout.views.verdict import Verdict, from_evidence
from tieout.workspace.access import key_rotation
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.reconcile import admission, examination
from tieout.workspace.reconcile.admission import Admitted, Expected, Rejected, Signed
from tieout.workspace.reconcile.examination import Examined, Outcome, Unverified
from tieout.workspace.runtime import Runtime

MAX_BATCH = 10_000


#: Told of each new verdict before its commit, so that what it writes is stored with it or not at all.
Conclude = Callable[[Recording, Verdict], None]


def reconcile(
    runtime: Runtime, envelope: object, expected: Expected | None = None, conclude: Conclude | None = None
) -> Verdict:
    return reconcile_many(runtime, [envelope], expected, conclude)[0]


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

    with runtime.reading() as view:
        # 1. Verify the signed bytes, then parse.
        opened = [admission.authenticate(envelope, view.registry, expected) for envelope in submitted]
        signed = {number: claim for number, claim in enumerate(opened) if isinstance(claim, Signed)}
        claim_ids = {claim.claim.id for claim in signed.values()}
        earlier = reconciliations.latest(view.db, claim_ids)

        # 2. Answer repeats from the ledger, and turn away what may not be heard.
        answered: dict[int, Verdict] = {}
        outcomes: dict[int, Outcome] = {
            n: claim for n, claim in enumerate(opened) if isinstance(claim, Rejected)
        }
        admitted: dict[int, tuple[Signed, Admitted]] = {}
        latest_time = runtime.latest_time(view.head)
        for number, claim in signed.items():
            standing = admission.admit(claim, view.registry, earlier.get(claim.identity), now, latest_time)
            if isinstance(standing, Reconciliation):
                answered[number] = stored_verdict(view.db, standing.entry)
            elif isinstance(standing, Rejected):
                outcomes[number] = standing
            else:
                admitted[number] = claim, standing

    # 3 and 4. Read and score, with no lock held.
    outcomes |= examination.examine(runtime, admitted)

    # 5 to 7. Attest, act on the result, and commit it all at once.
    if outcomes:
        with runtime.recording() as recording:
            if recording.next_index != view.head.size:
                earlier = reconciliations.latest(recording.db, claim_ids)
            rows = []
            for number, outcome in sorted(outcomes.items()):
                if number not in admitted:
                    assert isinstance(outcome, Rejected)
                    answered[number] = _refuse(recording, outcome, signed.get(number))
                    continue
                # Step 2 again, now under the lock: a twin or a suspension may have come first.
                claim = signed[number]
                standing = admission.admit(
                    claim, recording.registry, earlier.get(claim.identity), now, recording.latest_time
                )
                if isinstance(standing, Reconciliation):
                    recording.flush()
                    answered[number] = stored_verdict(recording.db, standing.entry)
                    continue
                answered[number], row = _record(recording, claim, standing, outcome)
                if row:
                    earlier[claim.identity] = row
                    rows.append(row)
            reconciliations.insert(recording.db, rows)
            if conclude:
                for number in sorted(outcomes):
                    conclude(recording, answered[number])

    for number, claim in signed.items():
        answered[number].warnings.extend(key_rotation.overdue(view.registry, claim.key, now))
    return [answered[number] for number in range(len(submitted))]


def stored_verdict(db: Connection, index: int) -> Verdict:
    entry = ledger.get(db, index)
    statement = entries.stored_statement(entry)
    if statement.kind is not Kind.VERDICT:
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
        _judge(recording, signed, received, outcome)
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


def _judge(recording: Recording, signed: Signed, received: str, examined: Examined) -> Verdict:
    agent, result = signed.claim.agent, examined.result
    status, request = STATUS_OF[result.classification], None
    if status is Status.SUSPENSION_PENDING_APPROVAL:
        pending = requests.find(
            recording.db, status=RequestStatus.PENDING, agent=agent, kind=RequestKind.SUSPENSION
        )
        request = pending[0].id if pending else requests.id_for(recording.next_index)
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
        index = recording.append(
            Kind.VERDICT, evidence, summary, agent=agent, status=status, about=signed.payload
        )
    except (EvidenceError, UnavailableError, InputError) as error:
        return _refuse(recording, Unverified(f"not attested: {error}"), signed)

    # 6. A CERTIFIED entry is itself the new snapshot. A CATASTROPHIC one opens or joins a request.
    if request == requests.id_for(index):
        recording.open_request(index, RequestKind.SUSPENSION, agent, summary)
    return from_evidence(evidence, result, signed.claim.id, index, recording.time)


def _refuse(recording: Recording, outcome: Rejected | Unverified, signed: Signed | None) -> Verdict:
    rejected = isinstance(outcome, Rejected)
    kind, status = (Kind.REJECTION, Status.REJECTED) if rejected else (Kind.UNVERIFIED, Status.UNVERIFIED)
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
