"""What the gate answers."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

import msgspec

from tieout.errors import TieoutError

#: How `Decision.reason` starts for an action that does not go ahead.
DENIED, HELD = "Denied: ", "Held for review"


class GateVerdict(StrEnum):
    """Whether an action may go ahead, must wait for a reviewer, or must not happen."""

    ALLOW = "allow"
    REVIEW = "review"
    DENY = "deny"


class Layer(StrEnum):
    """The part of the gate that a rule belongs to. docs/gate.md describes each."""

    POLICY = "policy"
    HAZARD = "hazard"
    LOGIC = "logic"
    HISTORY = "history"


class Span(msgspec.Struct, frozen=True):
    """The words at fault: characters `start` to `end` of `text`, of an argument such as `args.note`, or
    of an earlier message in the `conversation`.
    """

    field: str
    start: int
    end: int
    text: str


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    """One rule's objection to an action, or the note that a rule could not be applied."""

    layer: Layer
    rule: str
    verdict: GateVerdict
    message: str
    source: str
    """The file and line of the rule, within the policy."""
    detail: str | None = None
    """What this action did to break the rule: the values and the limit."""
    span: Span | None = None
    hazard: str | None = None
    loss: str | None = None
    shadow: bool = False
    """Recorded, but without effect on the verdict."""
    unchecked: bool = False
    """The rule could not be applied, which is not the agent's fault and never a pass."""

    def __str__(self) -> str:
        return (
            f"{self.message} ({self.rule}: {self.detail})" if self.detail else f"{self.message} ({self.rule})"
        )


class StatementCounts(msgspec.Struct, frozen=True):
    """What became of the statements that were found in a reply. Most of any reply holds none."""

    confirmed: int = 0
    contradicted: int = 0
    unchecked: int = 0

    def __str__(self) -> str:
        checked = f"{self.confirmed:,} confirmed, {self.contradicted:,} contradicted"
        return f"{checked}, {self.unchecked:,} not checked"


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """The gate's answer to one action. It is true only if the action is allowed."""

    verdict: GateVerdict
    layers: tuple[Layer, ...]
    findings: tuple[Finding, ...]
    """The strictest first."""
    policy: str
    """The policy's digest."""
    ticket: int | None = None
    """For a call that a conversation let through: what to pass to `record` with the call's result."""
    request: str | None = None
    """With a workspace: the request that holds this action for review, or that decided it."""
    entry: int | None = None
    """With a workspace: the decision's index in the ledger."""
    statements: StatementCounts | None = None
    """For a reply under a policy with [replies]. An allowed reply is one in which no fault was found."""

    @property
    def allowed(self) -> bool:
        """Whether the action may go ahead."""
        return self.verdict is GateVerdict.ALLOW

    @property
    def reason(self) -> str:
        """The verdict and its causes, in words that a model or a person can act on."""
        if self.allowed:
            return f"Approved in request {self.request}." if self.request else "Allowed."
        causes = " ".join(str(finding) for finding in self.findings if not finding.shadow)
        if self.verdict is GateVerdict.DENY:
            return DENIED + causes
        return f"{HELD}{f' as request {self.request}' if self.request else ''}: {causes}"

    def __bool__(self) -> bool:
        """So that `if gate.check(action):` cannot let a denied call through."""
        return self.allowed


WithoutText = Literal[
    "not applied",
    "applied to arguments only",
    "applied to empty text",
    "holds its tools for review",
    "applied without the user's words",
]


class RuleSummary(msgspec.Struct, frozen=True, omit_defaults=True):
    """One rule of a policy, with the file and line where it is written."""

    layer: Layer
    id: str
    source: str
    without_text: WithoutText | None = None
    """What becomes of the rule where the gate sees no words of the conversation. None if nothing changes."""


class Blocked(TieoutError):
    """A guarded tool did not run, because its call was denied or held for review."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.reason


def strictest(findings: Iterable[Finding]) -> GateVerdict:
    """The verdict that these findings add up to. Those in shadow do not count."""
    verdict = GateVerdict.ALLOW
    for finding in findings:
        if not finding.shadow:
            if finding.verdict is GateVerdict.DENY:
                return finding.verdict
            verdict = GateVerdict.REVIEW
    return verdict
