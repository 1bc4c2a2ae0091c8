"""Which decisions one policy makes otherwise than another, wherever the decisions come from."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from tieout.documents import json_text
from tieout.gate.decision import GateVerdict
from tieout.gate.policy import Policy

_STRICTNESS = [GateVerdict.ALLOW, GateVerdict.REVIEW, GateVerdict.DENY]
_LONGEST_ACTION = 120
#: These settings change what a rule answers, but not what the gate remembers for it.
_ANSWER_ONLY = {"shadow", "review", "rego", "schemas", "facts", "replies"}


class Objection(NamedTuple):
    """A rule that fires on an action."""

    rule: str
    verdict: GateVerdict
    shadow: bool
    detail: str


class Doubt(NamedTuple):
    """A rule that may or may not fire on an action. Equal doubts of two policies have the same answer."""

    rule: str
    reason: str
    worst: GateVerdict
    definition: object


class Answer(NamedTuple):
    """What one policy says to one action, as far as that can be known."""

    objections: list[Objection]
    doubts: list[Doubt]

    @property
    def verdict(self) -> GateVerdict:
        """The verdict if none of the doubtful rules fires."""
        return _strictest(each.verdict for each in self.objections if not each.shadow)

    @property
    def worst(self) -> GateVerdict:
        """The verdict if all of them do."""
        return _strictest([self.verdict, *(doubt.worst for doubt in self.doubts)])


class ActionPlace(msgspec.Struct, frozen=True, omit_defaults=True):
    """An entry of the ledger, or a place in a log. `action` is the call or the words, shortened."""

    action: str = ""
    entry: int | None = None
    file: str | None = None
    transcript: int | None = None
    message: int | None = None
    call: int | None = None

    def __str__(self) -> str:
        if self.file is None:
            return f"entry {self.entry}"
        within = f", conversation {self.transcript}, message {self.message}"
        return self.file if self.transcript is None else self.file + within


class Change(msgspec.Struct, frozen=True):
    """A decision whose verdict would change."""

    place: ActionPlace
    old: GateVerdict
    new: GateVerdict
    rules: dict[str, str]
    """The rules that make the difference, each with what it found."""


class Undecided(msgspec.Struct, frozen=True):
    """A decision that may or may not change."""

    place: ActionPlace
    rule: str
    reason: str


class RuleChange(msgspec.Struct, frozen=True):
    """How many decisions a rule moves from one verdict to another."""

    rule: str
    old: GateVerdict
    new: GateVerdict
    count: int


class PolicyDiff(msgspec.Struct):
    """`old` and `new` are the policies' digests."""

    old: str
    new: str
    same: int = 0
    changes: list[Change] = []
    by_rule: list[RuleChange] = []
    undecided: list[Undecided] = []
    other_findings: dict[str, int] = {}
    """By rule, in how many decisions it fires otherwise while the verdict stays, as a shadow rule does."""
    other_policies: int = 0
    """The recorded decisions that were left out, because they belong to a policy of another name."""

    def compare(self, place: ActionPlace, old: Answer, new: Answer) -> None:
        """Count one decision. It is the same only if no doubt could make it differ."""
        lowest, highest = ([_STRICTNESS.index(v) for v in pair] for pair in _bounds(old, new))
        if max(lowest) > min(highest):
            self.changes.append(Change(place, old.verdict, new.verdict, _causes(old, new)))
        elif old.verdict is new.verdict and (old.doubts == new.doubts or lowest == highest):
            self.same += 1
            for rule in {rule for rule, *_ in _fired(old) ^ _fired(new)}:
                self.other_findings[rule] = self.other_findings.get(rule, 0) + 1
        else:
            doubts = [*new.doubts, *old.doubts]
            doubt = next((each for each in doubts if doubts.count(each) == 1), doubts[0])
            self.undecided.append(Undecided(place, doubt.rule, doubt.reason))

    def finish(self) -> "PolicyDiff":
        """Fill in `by_rule`, the rule with the most changes first."""
        counts = Counter((rule, change.old, change.new) for change in self.changes for rule in change.rules)
        self.by_rule = [RuleChange(*key, count) for key, count in counts.most_common()]
        return self


def describe(tool: str | None, args: object, text: str) -> str:
    """An action in one short line."""
    whole = f"{tool} {json_text.dumps(args).decode()}" if tool else repr(text[:_LONGEST_ACTION])
    return whole if len(whole) <= _LONGEST_ACTION else f"{whole[: _LONGEST_ACTION - 3]}..."


def remembering_settings(policy: Policy) -> dict[str, object]:
    """The settings beside the rules that decide what the gate keeps of a conversation."""
    tables = _ANSWER_ONLY | {steps[0] for steps, _ in policy.listed()}
    return {name: value for name, value in policy.document.data.items() if name not in tables and value != []}


def _bounds(old: Answer, new: Answer) -> list[tuple[GateVerdict, GateVerdict]]:
    return [(old.verdict, new.verdict), (old.worst, new.worst)]


def _strictest(verdicts: Iterable[GateVerdict]) -> GateVerdict:
    return max(verdicts, key=_STRICTNESS.index, default=GateVerdict.ALLOW)


def _fired(answer: Answer) -> set[tuple[str, GateVerdict, bool]]:
    return {(each.rule, each.verdict, each.shadow) for each in answer.objections}


def _causes(old: Answer, new: Answer) -> dict[str, str]:
    """The rules behind the stricter of the two verdicts, which the other policy does not reach."""
    stricter = new if _strictest([old.verdict, new.verdict]) is new.verdict else old
    deciding = (each for each in stricter.objections if each.verdict is stricter.verdict and not each.shadow)
    return {each.rule: each.detail for each in deciding}
