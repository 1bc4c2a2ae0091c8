"""What the findings of the rules about dialogue share."""

from typing import TYPE_CHECKING

from tieout.gate.decision import Finding, GateVerdict, Layer

if TYPE_CHECKING:
    from tieout.gate.policy import Policy

#: The `field` of a span that lies in an earlier message.
CONVERSATION = "conversation"
NO_QUOTE, NO_AMOUNT, NO_WORDS = "no-quote", "no-amount", "no-words"


def not_checked(policy: "Policy", finding: Finding, name: str, message: str) -> Finding:
    """Under a name of its own, so that nobody counts it as a breach of the rule."""
    shadow = finding.shadow or policy.in_shadow(name)
    return Finding(
        Layer.HISTORY,
        name,
        GateVerdict.REVIEW,
        message,
        finding.source,
        finding.detail,
        shadow=shadow,
        unchecked=True,
    )
