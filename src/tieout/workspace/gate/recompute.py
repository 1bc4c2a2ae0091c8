"""Making recorded gate decisions again, from each entry's own inputs and the policy that it names."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from tempfile import TemporaryFile
from typing import IO

import msgspec

from tieout.documents import files, json_records, json_text
from tieout.documents.toml_text import TomlDocument
from tieout.errors import EvidenceError, InputError, NotFoundError, UnavailableError
from tieout.evidence.entries import Entry
from tieout.evidence.kinds.gate import GATE
from tieout.evidence.verification import Line
from tieout.gate import layers
from tieout.gate.bundle import SETTINGS, PolicyBundle
from tieout.gate.case import Case
from tieout.gate.decision import Decision
from tieout.gate.policy import Policy
from tieout.store import ledger, policies
from tieout.workspace.gate.entry import RecordedDecision
from tieout.workspace.gate.repeats import DecisionReader
from tieout.workspace.gate.standing import overrule
from tieout.workspace.ledger.recording import MAX_STATEMENT_BYTES
from tieout.workspace.runtime import Runtime

_PAGE = 500


class ChangedDecision(msgspec.Struct, frozen=True):
    entry: int
    recorded: str
    recomputed: str


class Recomputation(msgspec.Struct):
    same: int = 0
    different: list[ChangedDecision] = []
    unchecked: dict[str, int] = {}
    """How many decisions name each policy that was not at hand."""
    earlier_rules: list[ChangedDecision] = []
    """Decided under an earlier version of the gate's rules, which answered otherwise: no pass, no fault."""
    incomplete: list[int] = []
    """Entries that rest on a message in an earlier entry which was not at hand."""


def recompute(
    found: Iterable[tuple[int, RecordedDecision | None]], policy_of: Callable[[str], Policy | None]
) -> Recomputation:
    """Verdicts and rules must agree. Wording is not compared, so a later version may improve it."""
    result, policy_of = Recomputation(), lru_cache(maxsize=16)(policy_of)
    for index, body in found:
        if body is None:
            result.incomplete.append(index)
            continue
        if body.rules > layers.RULES_VERSION:
            raise UnavailableError(
                f"entry {index} was decided under version {body.rules} of the gate's rules, "
                "which this version of tieout lacks; upgrade it"
            )
        if (policy := policy_of(body.policy)) is None:
            result.unchecked[body.policy] = result.unchecked.get(body.policy, 0) + 1
            continue
        decision = layers.decide(policy, Case(body))
        decision = overrule(decision, body.standing, body.hold)
        if _outcome(body) == _outcome(decision):
            result.same += 1
        else:
            changed = result.different if body.rules == layers.RULES_VERSION else result.earlier_rules
            changed.append(ChangedDecision(index, _outcome(body), _outcome(decision)))
    return result


def _outcome(decision: Decision | RecordedDecision) -> str:
    rules = sorted(f"{f.rule} {'would ' * f.shadow}{f.verdict} at {f.source}" for f in decision.findings)
    return f"{decision.verdict} ({', '.join(rules)})" if rules else str(decision.verdict)


def stored_policy(runtime: Runtime, digest: str) -> Policy | None:
    with runtime.database.reading() as db:
        packed = policies.get(db, digest)
    if packed is None:
        return None
    bundle = PolicyBundle.unpack(packed, digest)
    if bundle.contents.digest() != digest:
        raise EvidenceError(f"the stored policy {digest} has been altered")
    return Policy(bundle.contents, TomlDocument(bundle.contents.settings, SETTINGS), bundle.compiled)


def stored_decisions(
    runtime: Runtime, indexes: Sequence[int]
) -> Iterator[tuple[int, RecordedDecision | None]]:
    """Those at `indexes`, or all if there are none, each after its index. An incomplete one is None."""
    with runtime.reading() as view:
        reader = DecisionReader(partial(ledger.get, view.db))
        yield from _decisions((ledger.get(view.db, index) for index in indexes), reader)
        for start in () if indexes else range(0, view.head.size, _PAGE):
            yield from _decisions(ledger.between(view.db, start, start + _PAGE), reader)


def exported_decisions(
    path: files.StrPath, indexes: Sequence[int]
) -> Iterator[tuple[int, RecordedDecision | None]]:
    """The same from the file that `ledger export` wrote. Signatures are `verify`'s to check."""
    with TemporaryFile() as spool:
        earlier = _Spool(spool)
        found = (earlier.keep(entry) for entry in _exported(path) if entry.kind == GATE.name)
        wanted = (entry for entry in found if not indexes or entry.index in indexes)
        yield from _decisions(wanted, DecisionReader(earlier.get))


class _Spool:
    """The entries read so far, on disk, as an export may be larger than memory and may come from a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: dict[int, int] = {}

    def keep(self, entry: Line) -> Line:
        self._offsets[entry.index] = self._file.seek(0, os.SEEK_END)
        self._file.write(json_text.dumps(entry) + b"\n")
        return entry

    def get(self, index: int) -> Line:
        if index not in self._offsets:
            raise NotFoundError(f"the export has no entry {index}")
        self._file.seek(self._offsets[index])
        return msgspec.json.decode(self._file.readline(), type=Line)


def _decisions(
    found: Iterable[Entry], reader: DecisionReader
) -> Iterator[tuple[int, RecordedDecision | None]]:
    for entry in found:
        if entry.kind == GATE.name:
            try:
                yield entry.index, reader.read(entry)
            except NotFoundError:
                yield entry.index, None


def _exported(path: files.StrPath) -> Iterator[Line]:
    with json_records.opened(path, 2 * MAX_STATEMENT_BYTES) as file:
        for record in file.sound_records():
            try:
                yield msgspec.convert(record.value, Line)
            except msgspec.ValidationError as error:
                place = f"{file.name}:{record.line}"
                raise InputError(f"{place}: not a line of an exported ledger: {error}") from error
