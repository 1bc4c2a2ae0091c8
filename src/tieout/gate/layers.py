"""The code that decides: it takes values, and reads no clock, file or network."""

from tieout.gate.case import Case
from tieout.gate.decision import Decision, Finding, GateVerdict, Layer, strictest
from tieout.gate.policy import Policy

#: Recorded with each decision. Raise it in a release that changes any rule's answer to the same inputs.
RULES_VERSION = 2

_ORDER = {layer: place for place, layer in enumerate(Layer)}
_NOT_GATED = Finding(
    Layer.POLICY,
    "not-gated",
    GateVerdict.REVIEW,
    "This call was not checked: it ran without passing through the gate.",
    source="",
    unchecked=True,
)


def decide(policy: Policy, case: Case) -> Decision:
    """Every kind of rule runs, and the strictest finding is the verdict."""
    if case.action.unchecked:
        return Decision(GateVerdict.REVIEW, (), (_NOT_GATED,), policy.digest)
    findings: list[Finding] = []
    for kind in policy.rule_kinds:
        findings += kind.check(case)
    if len(findings) > 1:
        errors = [finding for finding in findings if finding.rule == "engine-error"]
        for repeated in errors[1:]:  # Each kind that asked Rego reports that it gave no answer.
            findings.remove(repeated)
        findings.sort(key=_place)
    statements = None
    if case.action.is_reply:
        statements = next(filter(None, (kind.statements(case) for kind in policy.rule_kinds)), None)
    return Decision(strictest(findings), policy.layers, tuple(findings), policy.digest, statements=statements)


def _place(finding: Finding) -> tuple[bool, bool, int, str, str]:
    is_review = finding.verdict is GateVerdict.REVIEW
    return finding.shadow, is_review, _ORDER[finding.layer], finding.rule, finding.message
