"""A call that names a record which could not be had is held for review."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.rules.kind import RuleKind

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


class MissingFacts(RuleKind):
    """It has no table of its own: it applies wherever a kind of fact has `arguments`."""

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self.layers = (Layer.LOGIC,) if any(kind.arguments for kind in policy.fact_kinds.values()) else ()

    def check(self, case: Case) -> Iterator[Finding]:
        policy = self.policy
        for missing in dict.fromkeys(case.facts.missing):
            yield Finding(
                Layer.LOGIC,
                "missing-fact",
                GateVerdict.REVIEW,
                f"The policy needs a record from {missing.kind} that could not be had.",
                policy.source("facts", missing.kind),
                missing.cause,
                shadow=policy.in_shadow("missing-fact"),
                unchecked=True,
            )
