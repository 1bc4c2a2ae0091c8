"""Steps 3 and 4 of docs/reconcile.md: read the record, and score the claim against it."""

import time
from collections.abc import Mapping

import msgspec

from tieout.errors import InputError, UnavailableError
from tieout.evidence import records
from tieout.evidence.kinds.profile import ProfileText
from tieout.evidence.kinds.verdict import Reading, Snapshot, assess, read_too_late
from tieout.scoring import doubts
from tieout.scoring.result import Score, UncheckedError
from tieout.values import timestamps
from tieout.values.instants import Zone
from tieout.workspace.reconcile import own_records, table_records
from tieout.workspace.reconcile.admission import Admitted, Rejected, Signed
from tieout.workspace.runtime import Runtime

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


class Examined(msgspec.Struct, frozen=True, gc=False):
    profile: ProfileText
    reading: Reading
    snapshot: Snapshot | None
    offsets: dict[str, int]
    result: Score
    warnings: list[str]


class Unverified(msgspec.Struct, frozen=True):
    reason: str


Outcome = Examined | Unverified | Rejected


class _Read(msgspec.Struct, frozen=True, gc=False):
    started: float
    """By `time.monotonic`."""
    reading: Reading
    is_encoding_assumed: bool


def examine(runtime: Runtime, admitted: Mapping[int, tuple[Signed, Admitted]]) -> dict[int, Outcome]:
    """Claims with a wrong field are read again until their profile's `settle` time is up, all together."""
    outcomes: dict[int, Outcome] = {}
    deadlines: dict[int, float] = {}
    waiting, pause = list(admitted), _FIRST_PAUSE
    while waiting:
        # All are read before any is scored, because each step runs much faster many times in a row.
        again, reads = [], {number: _read(runtime, *admitted[number]) for number in waiting}
        for number, read in reads.items():
            if isinstance(read, Unverified):
                outcomes[number] = read
                continue
            signed, admission = admitted[number]
            deadline = deadlines.setdefault(number, read.started + admission.profile.parsed().settle)
            outcome = outcomes[number] = _score(runtime, signed, admission, read)
            if isinstance(outcome, Examined) and outcome.result.score and read.started < deadline:
                again.append(number)
        if waiting := again:
            time.sleep(max(0, min(pause, min(deadlines[number] for number in waiting) - time.monotonic())))
            pause = min(2 * pause, _LONGEST_PAUSE)
    return outcomes


def _read(runtime: Runtime, signed: Signed, admission: Admitted) -> _Read | Unverified:
    """3. Read the record."""
    claim, profile, started = signed.claim, admission.profile.parsed(), time.monotonic()
    assert profile.source is not None  # `profile put` stores none without.
    try:
        found = runtime.connections.read(profile.source, claim.subject)
        record = records.capture(
            table_records.with_claimed_names(found, claim.state, profile.tree(claim.agent))
        )
    except (UnavailableError, InputError) as error:
        return Unverified(str(error))
    reading = Reading(timestamps.stamp(runtime.clock()), record)
    return _Read(started, reading, table_records.is_encoding_assumed(found))


def _score(runtime: Runtime, signed: Signed, admission: Admitted, read: _Read) -> Outcome:
    """4. Score; with the last validated snapshot only if there is a wrong field for it to explain."""
    claim, profile, reading = signed.claim, admission.profile.parsed(), read.reading
    zone, snapshot = Zone(profile.timezone), None
    try:
        result = assess(claim, profile, reading.record, None, zone)
        if result.score:
            with runtime.database.reading() as db:
                snapshot = own_records.last_snapshot(db, claim.profile, claim.subject)
        if snapshot:
            result = assess(claim, profile, reading.record, snapshot, zone)
        doubts.check(result, profile.timezone)
        warnings = table_records.encoding_warnings(result) if read.is_encoding_assumed else []
    except UncheckedError as error:
        return Unverified(str(error))
    except InputError as error:
        return Rejected(str(error))
    if result.score and read_too_late(profile, admission.received, reading):
        return Unverified(
            f"the record differs, but was read more than max_age ({profile.max_age:g} seconds) after the "
            "claim first arrived, and may have moved on; sign a new claim"
        )
    return Examined(admission.profile, reading, snapshot, zone.offsets, result, warnings)
