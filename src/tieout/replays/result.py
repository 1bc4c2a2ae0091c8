"""What a replay found, and what it could not check."""

from collections import Counter
from decimal import Decimal
from typing import Literal

import msgspec
from msgspec.structs import asdict

from tieout.documents.json_records import Damage
from tieout.gate.decision import Finding, GateVerdict, Layer, Span
from tieout.transcripts.types import Transcript


class _InConversation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A field that is given by keyword comes last, after those of every subclass."""

    conversation_id: str | None = None
    """The log's own name for the conversation, if it has one."""


class Place(_InConversation, frozen=True):
    """A message in a log."""

    file: str
    transcript: int
    message: int
    """Both count from zero. For a call or a quote, this is the message that makes the call."""


def place_in(transcript: Transcript, message: int) -> Place:
    """The place of one of a conversation's messages."""
    return Place(transcript.file, transcript.index, message, conversation_id=transcript.id)


class WrongQuote(msgspec.Struct, frozen=True):
    """Amounts are positive from the customer. A quote that names no direction takes the call's."""

    sentence: str
    quoted: Decimal
    moved: Decimal
    preventable: bool
    """The live gate, which knows neither the call's result nor later calls, finds it too."""


class LocatedFinding(Place, frozen=True, omit_defaults=True):
    """A finding of the gate, at its place in a log. `reason` is what the gate calls `message`."""

    layer: Layer
    rule: str
    verdict: GateVerdict
    reason: str
    source: str
    tool: str | None
    call: int | None = None
    """Which of the message's calls, from zero."""
    detail: str | None = None
    span: Span | None = None
    span_message: int | None = None
    """The message that holds the span, if it is an earlier one."""
    quote: WrongQuote | None = None
    hazard: str | None = None
    loss: str | None = None
    shadow: bool = False
    replay_only: bool = False
    """The live gate might not see this: it may not be shown these words, or it has no such rule."""


def locate(
    finding: Finding, place: Place, tool: str | None = None, call: int | None = None
) -> LocatedFinding:
    """A finding about the message at this place, or about one of its calls."""
    return LocatedFinding(
        **asdict(place),
        layer=finding.layer,
        rule=finding.rule,
        verdict=finding.verdict,
        reason=finding.message,
        source=finding.source,
        tool=tool,
        call=call,
        detail=finding.detail,
        span=finding.span,
        hazard=finding.hazard,
        loss=finding.loss,
        shadow=finding.shadow,
    )


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    """What supports a value, and in which message. `working` is the sum, where that is arithmetic."""

    kind: Literal["tool result", "instructions", "customer", "arithmetic"]
    message: int | None = None
    working: str | None = None


class Value(Place, frozen=True):
    """An id or amount, where the agent first used it."""

    kind: Literal["id", "amount"]
    span: Span
    origin: Origin | None


class Counts(msgspec.Struct):
    """How much was read and checked, and what came of the quotes and statements."""

    files: int = 0
    conversations: int = 0
    replies: int = 0
    calls: int = 0
    quotes_matched: int = 0
    quotes_wrong: int = 0
    quotes_not_checked: int = 0
    unchecked: int = 0
    damaged: int = 0
    statements_confirmed: int = 0
    statements_contradicted: int = 0
    statements_unchecked: int = 0


class Replay(msgspec.Struct):
    """What a replay found. It is true only if it passed."""

    verdict: GateVerdict = GateVerdict.ALLOW
    """Deny if the gate would have denied anything; else review if anything lacks a verdict."""
    policy: str = ""
    counts: Counts = msgspec.field(default_factory=Counts)
    findings: list[LocatedFinding] = []
    attempts: list[LocatedFinding] = []
    """Rules broken by calls that the tool itself refused, so that no harm came of them."""
    unchecked: list[LocatedFinding] = []
    damaged: list[Damage] = []
    never_called: list[str] = []
    """Tools that the rules in policy.toml name, and no log holds. A name may be misspelt."""
    unsupported: list[Value] = []
    """Advice, which never changes the verdict."""
    supported: list[Value] = []

    @property
    def passed(self) -> bool:
        """Whether nothing was found, and everything could be checked."""
        return self.verdict is GateVerdict.ALLOW

    def __bool__(self) -> bool:
        return self.passed

    def by_rule(self) -> list["RuleCount"]:
        """The rule with the most findings first."""
        found, tried = (Counter(item.rule for item in items) for items in (self.findings, self.attempts))
        spread = Counter(rule for rule, *_ in {(f.rule, f.file, f.transcript) for f in self.findings})
        first = {item.rule: item for item in reversed(self.findings + self.attempts)}
        rows = [RuleCount(item, found[rule], spread[rule], tried[rule]) for rule, item in first.items()]
        return sorted(rows, key=lambda row: (-row.findings, -row.attempts, row.first.rule))


class RuleCount(msgspec.Struct, frozen=True):
    """How often one rule was broken, and in how many conversations."""

    first: LocatedFinding
    findings: int
    conversations: int
    attempts: int
