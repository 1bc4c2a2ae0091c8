"""What a workspace adds to a policy's decision: the agent's standing, and the reviewers' word."""

from msgspec.structs import replace

from tieout.evidence.kinds.gate import HeldRequest, Standing
from tieout.gate.decision import Decision, Finding, GateVerdict, Layer
from tieout.views.requests import RequestStatus

_BARRED = {
    Standing.SUSPENDED: ("suspended-agent", "The agent is suspended until a reviewer reinstates it."),
    Standing.UNREGISTERED: (
        "unregistered-agent",
        "The agent is not registered; `tieout agent add` does that.",
    ),
}


def overrule(decision: Decision, standing: Standing, hold: HeldRequest | None) -> Decision:
    """People outrank the policy, even one in shadow mode. But an approval never overrides a denial."""
    if standing in _BARRED:
        return _denied(decision, *_BARRED[standing])
    if hold is None or decision.verdict is not GateVerdict.REVIEW:
        return decision
    decision = replace(decision, request=hold.request)
    if hold.status == RequestStatus.REJECTED:
        return _denied(decision, "rejected-call", "A reviewer rejected this call.", hold.reason)
    return replace(decision, verdict=GateVerdict.ALLOW) if hold.status == RequestStatus.APPROVED else decision


def _denied(decision: Decision, rule: str, message: str, detail: str | None = None) -> Decision:
    finding = Finding(Layer.POLICY, rule, GateVerdict.DENY, message, "workspace", detail)
    return replace(decision, verdict=GateVerdict.DENY, findings=(finding, *decision.findings))
