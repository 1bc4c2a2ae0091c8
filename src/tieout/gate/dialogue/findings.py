"""What the findings of the rules about dialogue share."""

from typing import TYPE_CHECKING

from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.prose.reader import LONGEST_MESSAGE

if TYPE_CHECKING:
    from tieout.gate.policy import Policy
    from tieout.gate.rules.kind import Rule

#: The `field` of a span that lies in an earlier message.
CONVERSATION = "conversation"
NO_QUOTE, NO_AMOUNT, NO_WORDS, TOO_LONG = "no-quote", "no-amount", "no-words", "too-long"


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


def too_long(policy: "Policy", rule: "Rule") -> Finding:
    """Holds the call: the part of a message that nobody read may change a quote or take back a yes."""
    finding = policy.finding(Layer.HISTORY, rule, f"a message has more than {LONGEST_MESSAGE:,} characters")
    return not_checked(policy, finding, TOO_LONG, "The conversation has a message that is too long to read.")
