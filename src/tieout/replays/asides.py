"""The words of a message that also makes calls.

A log does not say whether they were written before those calls or after. "Your total is $80, so I'll add the
bag" is true only before, and "I've added the bag" only after. So they are at fault only if false both ways.
"""

from tieout.gate.case import Case
from tieout.gate.decision import Finding, Span, StatementCounts
from tieout.gate.rules.replies import Replies


def check_aside(replies: Replies, before: Case, after: Case) -> tuple[list[Finding], StatementCounts | None]:
    """Each case has the words as a reply: one from before the message's calls, and one from after them."""
    found = list(replies.check(after))
    doubted = [finding.span for finding in replies.check(before) if finding.span] if found else []
    kept = [f for f in found if f.span is None or any(_overlap(f.span, span) for span in doubted)]
    if (counts := replies.statements(after)) is None:
        return kept, None
    contradicted = sum(not finding.unchecked for finding in kept)
    return kept, StatementCounts(
        counts.confirmed, contradicted, counts.unchecked + counts.contradicted - contradicted
    )


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end
