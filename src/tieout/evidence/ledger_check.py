"""Verifies a ledger entry by entry, in flat memory. The steps are numbered as in docs/formats.md."""

import msgspec

from tieout.errors import EvidenceError
from tieout.evidence import checkpoints
from tieout.evidence.entries import NO_PREVIOUS, Entry, Kind
from tieout.evidence.entry_check import Checked, check_entry
from tieout.evidence.merkle import Frontier
from tieout.evidence.reviews import Choice, Ruling
from tieout.evidence.trust import Key, KeyState, Role, Trust
from tieout.evidence.verdicts import Evidence, ProfileText


class KeyChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of a `key` entry: each key that it touches, as it stands afterwards."""

    keys: list[Key]
    reason: str | None = None


class _Hold(msgspec.Struct):
    """What matters here of a `gate` entry: whether it asks the reviewers."""

    agent: str | None = None
    request: str | None = None


class LedgerCheck:
    """`held` is a checkpoint that the auditor already had, which this ledger must extend."""

    def __init__(self, trust: Trust, held: checkpoints.Checkpoint | None = None) -> None:
        self.trust, self.held = trust, held
        self.tree = Frontier()
        self.used: dict[str, Key] = {}
        self._previous, self._time = NO_PREVIOUS, ""
        self._keys: dict[str, Key] = {}
        self._profiles: dict[str, ProfileText] = {}
        self._holds: dict[str, str | None] = {}  # From an open request for an action to its agent.
        self._accused: dict[str, str] = {}  # From an agent to its open suspension request.
        self._suspended: dict[str, str] = {}

    def add(self, entry: Entry) -> None:
        # 6. The entry is the next link of the chain.
        if entry.index != self.tree.size:
            raise EvidenceError(f"entry {entry.index} stands in its place: one is missing, repeated or moved")
        if entry.previous != self._previous:
            raise EvidenceError("it does not link to the entry before it")
        checked = check_entry(entry, self.trust)

        # 7. It follows from the entries before it.
        self._follow(checked)
        for key in checked.keys:
            self._check_in_force(key, entry.time)
            self.used[key.id] = key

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

    def _check_in_force(self, key: Key, time: str) -> None:
        recorded = self._keys.get(key.id)
        if recorded is None or (recorded.name, recorded.role) != (key.name, key.role):
            raise EvidenceError(f"no earlier entry gives {key.name} this key")
        if not recorded.may_sign(time):
            raise EvidenceError(f"the key of {key.name} was {recorded.as_of(time).state} when it signed")

    def _follow(self, checked: Checked) -> None:
        statement = checked.statement
        if checked.evidence:
            self._follow_verdict(checked.evidence)
        elif checked.review:
            self._follow_ruling(checked.review.ruling)
        elif statement.kind is Kind.KEY:
            for key in statement.body(KeyChange).keys:
                if key.id in self._keys and self._keys[key.id].state is KeyState.REVOKED:
                    raise EvidenceError(f"it changes a revoked key of {key.name}")
                self._keys[key.id] = key
        elif statement.kind is Kind.PROFILE:
            profile = statement.body(ProfileText)
            last = self._profiles.get(profile.name)
            if profile.version != (last.version if last else 0) + 1:
                raise EvidenceError(f"version {profile.version} of the profile {profile.name} is out of turn")
            self._profiles[profile.name] = profile
        elif statement.kind is Kind.GATE and (hold := statement.body(_Hold)).request:
            self._holds[hold.request] = hold.agent

    def _follow_verdict(self, evidence: Evidence) -> None:
        if evidence.profile != self._profiles.get(evidence.profile.name):
            raise EvidenceError(
                f"it was scored under another profile {evidence.profile.name} than the stored one"
            )
        if evidence.agent in self._suspended:
            raise EvidenceError(f"{evidence.agent} was suspended, and its claim was not rejected")
        if (
            evidence.request
            and self._accused.setdefault(evidence.agent, evidence.request) != evidence.request
        ):
            raise EvidenceError(f"{evidence.agent} already had a pending request")

    def _follow_ruling(self, ruling: Ruling) -> None:
        if not any(key.name == ruling.reviewer and key.role is Role.REVIEWER for key in self._keys.values()):
            raise EvidenceError(f"no earlier entry makes {ruling.reviewer} a reviewer")
        if ruling.choice is Choice.REINSTATE:
            if self._suspended.pop(ruling.agent, None) != ruling.request:
                raise EvidenceError(f"{ruling.agent} was not suspended by request {ruling.request}")
        elif self._accused.get(ruling.agent) == ruling.request:
            del self._accused[ruling.agent]
            if ruling.choice is Choice.APPROVE:
                self._suspended[ruling.agent] = ruling.request
        elif self._holds.pop(ruling.request, None) != ruling.agent:
            raise EvidenceError(f"it decides request {ruling.request}, which was not pending")


class RewrittenError(EvidenceError):
    """The entries hold together, but are not the ones that the auditor saw: any of them may be false."""
