"""A `gate` entry's body, read with the gate's own types."""

from tieout.evidence.kinds.gate import HeldRequest, Repeat, Standing
from tieout.gate.case import Inputs
from tieout.gate.decision import Finding, GateVerdict


class RecordedDecision(Inputs, frozen=True, kw_only=True):
    """The inputs of a decision and what came of them, as `evidence.kinds.gate.GateEntry` stores them."""

    agent: str
    standing: Standing
    conversation: str | None
    policy: str
    hold: HeldRequest | None
    verdict: GateVerdict
    findings: tuple[Finding, ...]
    rules: int = 1
    repeats: tuple[Repeat, ...] = ()
    """Until `repeats.DecisionReader` has restored them, these texts in `past` are empty."""
