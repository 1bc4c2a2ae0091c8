"""The body of a `gate` entry, and what a workspace adds to a policy's decision. All of it is pure."""

from enum import StrEnum

import msgspec
from msgspec.structs import replace

from tieout.gate.decision import Decision, Finding, GateVerdict, Layer
from tieout.gate.layers import Inputs
from tieout.store.requests import RequestStatus


class Standing(StrEnum):
    ACTIVE = "ACTIVE"
    SUSPENDED = "SUSPENDED"
    UNREGISTERED = "UNREGISTERED"


class Hold(msgspec.Struct, frozen=True, omit_defaults=True):
    """The request that a held call belongs to, as it stood at the decision."""

    request: str
    status: RequestStatus
    reviewer: str | None = None
    reason: str | None = None


class GateEntry(Inputs, frozen=True, kw_only=True):
    """The inputs of a decision, and what came of them."""

    agent: str
    standing: Standing
    conversation: str | None
    policy: str
    hold: Hold | None
    verdict: GateVerdict
    findings: tuple[Finding, ...]
    request: str | None
    """Only in the entry that opens the request."""


_BARRED = {
    Standing.SUSPENDED: ("suspended-agent", "The agent is suspended until a reviewer reinstates it."),
    Standing.UNREGISTERED: (
        "unregistered-agent",
        "The agent is not registered; `tieout agent add` does that.",
    ),
}


def overrule(decision: Decision, standing: Standing, hold: Hold | None) -> Decision:
    """People outrank the policy, even one in shadow mode. But an approval lifts no denial."""
    if standing in _BARRED:
        return _denied(decision, *_BARRED[standing])
    if hold is None or decision.verdict is not GateVerdict.REVIEW:
        return decision
    decision = replace(decision, request=hold.request)
    if hold.status is RequestStatus.REJECTED:
        return _denied(decision, "rejected-call", "A reviewer rejected this call.", hold.reason)
    return replace(decision, verdict=GateVerdict.ALLOW) if hold.status is RequestStatus.APPROVED else decision


def _denied(decision: Decision, rule: str, message: str, detail: str | None = None) -> Decision:
    finding = Finding(Layer.POLICY, rule, GateVerdict.DENY, message, "workspace", detail)
    return replace(decision, verdict=GateVerdict.DENY, findings=(finding, *decision.findings))
