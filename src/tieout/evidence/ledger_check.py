"""Verifies a ledger entry by entry, in flat memory. The steps are numbered as in docs/formats.md."""

from tieout.errors import EvidenceError
from tieout.evidence import checkpoints, kinds
from tieout.evidence.entries import NO_PREVIOUS, Entry
from tieout.evidence.entry_check import Checked, check_entry
from tieout.evidence.kinds import erasure
from tieout.evidence.kinds.kind import Awaited, LedgerState
from tieout.evidence.merkle import Frontier
from tieout.evidence.trust import Key, Trust


class LedgerCheck:
    """`held` is a checkpoint that the auditor already had, which this ledger must extend."""

    def __init__(self, trust: Trust, held: checkpoints.Checkpoint | None = None) -> None:
        self.trust, self.held = trust, held
        self.tree = Frontier()
        self.erased = 0
        self.used: dict[str, Key] = {}
        self._previous, self._time = NO_PREVIOUS, ""
        self._state = LedgerState()

    def add(self, entry: Entry, checked: Checked | None = None) -> None:
        """`checked` is what `check_entry` gave for this entry, if it has been called already."""
        # 6. The entry is the next link of the chain.
        if entry.index != self.tree.size:
            raise EvidenceError(f"entry {entry.index} stands in its place: one is missing, repeated or moved")
        if entry.previous != self._previous:
            raise EvidenceError("it does not link to the entry before it")
        if entry.is_erased:
            self._follow_erased(entry)
        else:
            self._follow(entry, checked or check_entry(entry, self.trust))

        # 8. The tree passes through the auditor's checkpoint.
        leaf = entry.hash()
        if self.held and self.tree.size + 1 == self.held.size:
            trial = Frontier(self.tree.size, self.tree.hashes)
            trial.append(leaf)
            if trial.root() != self.held.root:
                raise RewrittenError(f"the first {self.held.size} entries are not those of your checkpoint")
        self.tree.append(leaf)
        self._previous, self._time = leaf.hex(), entry.time

    def finish(self, closing: str | None) -> None:
        # 9. Nothing is missing from the end.
        if self.held and self.held.size > self.tree.size:
            raise EvidenceError(f"your checkpoint has {self.held.size} entries: the tail was deleted")
        if closing is None:
            raise EvidenceError("the export is cut off: its last line has no closing checkpoint")
        checkpoint = checkpoints.verify(closing, self.trust)
        if (checkpoint.size, checkpoint.root) != (self.tree.size, self.tree.root()):
            raise EvidenceError("the closing checkpoint is not of these entries")
        self._check_in_force(checkpoint.signer, self._time)
        if self._state.awaited:
            raise UnexplainedError(min(awaited.entries[0] for awaited in self._state.awaited.values()))

    def _follow(self, entry: Entry, checked: Checked) -> None:
        # 7. It follows from the entries before it.
        if checked.kind.follow:
            checked.kind.follow(checked.body, self._state)
        if checked.kind.fault and (fault := checked.kind.fault(checked.body)):
            self._state.note(fault, entry.digest)
        for key in checked.keys:
            self._check_in_force(key, entry.time)
            self.used[key.id] = key

    def _follow_erased(self, entry: Entry) -> None:
        """What remains of it is taken on trust only until its erasure comes, whose reviewer signed that."""
        kind, remains = kinds.BY_NAME.get(entry.kind), erasure.remains_of(entry)
        if kind is None or kind.erasable is None:
            raise EvidenceError(f"its content is gone, and no {entry.kind[:40]} entry may be erased")
        if kind.erasable.follow:
            kind.erasable.follow(remains.trace, self._state)
        awaited = self._state.awaited.setdefault(remains.erasure, Awaited())
        awaited.entries.append(entry.index)
        awaited.digest = erasure.chained(awaited.digest, entry.index, remains)
        awaited.requests.update(filter(None, [remains.trace.request]))
        self.erased += 1

    def _check_in_force(self, key: Key, time: str) -> None:
        recorded = self._state.keys.get(key.id)
        if recorded is None or (recorded.name, recorded.role) != (key.name, key.role):
            raise EvidenceError(f"no earlier entry gives {key.name} this key")
        if not recorded.may_sign(time):
            raise EvidenceError(f"the key of {key.name} was {recorded.as_of(time).state} when it signed")


class RewrittenError(EvidenceError):
    """The entries hold together, but are not the ones that the auditor saw: any of them may be false."""


class UnexplainedError(EvidenceError):
    """An earlier entry lacks its content, and the ledger has ended without its erasure."""

    def __init__(self, index: int) -> None:
        super().__init__("its content is gone, and no erasure names it")
        self.index = index
