"""`policy diff` over a workspace: both policies answer each recorded action, from what its entry holds."""

from collections.abc import Iterator
from functools import lru_cache

from tieout.errors import EvidenceError, NotFoundError, TieoutError
from tieout.evidence.entries import Entry
from tieout.evidence.kinds.gate import GATE, Standing
from tieout.gate import layers
from tieout.gate.case import Inputs
from tieout.gate.evaluator import Evaluator
from tieout.gate.policy import Policy
from tieout.replays import changes
from tieout.replays.changes import ActionPlace, PolicyDiff, Undecided
from tieout.store import ledger, policy_names
from tieout.workspace.gate import answers, recompute
from tieout.workspace.gate.entry import RecordedDecision
from tieout.workspace.gate.repeats import DecisionReader
from tieout.workspace.local import LocalWorkspace
from tieout.workspace.runtime import Runtime

_PAGE = 100


def diff_recorded(runtime: Runtime, old: Evaluator, new: Evaluator, since: str | None) -> PolicyDiff:
    """The decisions of other named policies are left out. `since` is a stamp."""
    comparison = _Comparison(runtime, old, new)
    for entry in _decisions(runtime, since):
        comparison.add(entry)
    return comparison.result.finish()


def _decisions(runtime: Runtime, since: str | None) -> Iterator[Entry]:
    """Newest first."""
    workspace, before = LocalWorkspace(runtime), None
    while page := workspace.entries(kind=GATE.name, since=since, before=before, limit=_PAGE):
        with runtime.database.reading() as db:
            found = [ledger.get(db, listing.index) for listing in page]
        yield from found
        before = page[-1].index


class _Comparison:
    def __init__(self, runtime: Runtime, old: Evaluator, new: Evaluator) -> None:
        self._runtime, self._sides = runtime, (old, new)
        self.result = PolicyDiff(old.policy.digest, new.policy.digest)
        with runtime.database.reading() as db:
            self._names = policy_names.by_digest(db)
        self._own_names = {name for side in self._sides for name in self._names.get(side.policy.digest, [])}
        before, after = old.bundle().facts, new.bundle().facts
        self._changed_files = {name for name in before.keys() & after.keys() if before[name] != after[name]}
        self._reader = DecisionReader(self._entry_at)
        self._recorder = lru_cache(maxsize=16)(self._load_recorder)

    def add(self, entry: Entry) -> None:
        result = self.result
        try:
            body = self._reader.read(entry)
        except (EvidenceError, NotFoundError) as error:
            result.undecided.append(Undecided(ActionPlace(entry=entry.index), "unreadable", str(error)))
            return
        action, names = body.action, self._names.get(body.policy)
        place = ActionPlace(changes.describe(action.tool, action.args, action.text), entry.index)
        if names and self._own_names and self._own_names.isdisjoint(names):
            result.other_policies += 1
        elif body.rules > layers.RULES_VERSION:
            result.undecided.append(Undecided(place, "unreadable", "A later version of tieout decided it."))
        elif body.standing is not Standing.ACTIVE or action.unchecked:  # No policy had a say in it.
            result.same += 1
        else:
            result.compare(place, *self._answers(body))

    def _answers(self, body: RecordedDecision) -> Iterator[changes.Answer]:
        """Both get the recorded facts, unless either asks for others. Then both read their own files."""
        recorder = self._recorder(body.policy)
        declared = recorder.settings.facts if recorder else None
        is_stale = self._changed_files or any(side.policy.settings.facts != declared for side in self._sides)
        for side in self._sides:
            facts, lacking = body.facts, set[str]()
            if is_stale:
                facts, lacking = answers.facts_anew(side, body, recorder, self._changed_files)
            yield answers.answer(side.policy, Inputs(body.action, body.past, facts), recorder, lacking)

    def _entry_at(self, index: int) -> Entry:
        with self._runtime.database.reading() as db:
            return ledger.get(db, index)

    def _load_recorder(self, digest: str) -> Policy | None:
        """Without the policy that made an entry, nothing is known of which history the entry holds."""
        for side in self._sides:
            if side.policy.digest == digest:
                return side.policy
        try:
            return recompute.stored_policy(self._runtime, digest)
        except TieoutError:
            return None
