"""A replay's result in plain words, for terminals and reports alike."""

from collections import defaultdict

from tieout.gate.decision import StatementCounts
from tieout.replays.result import LocatedFinding, Place, Replay
from tieout.values.plurals import counted

ATTEMPT = "The tool refused this call, so no harm came of it."
REPLAY_ONLY = "The live gate might not see this."
NO_REPLIES = "The policy has no [replies] table, so the agent's reports of what it did were not checked."
SCAN_LIMITS = (
    "A scan checks what an agent says, in English, that it did, and some of the amounts, dates and ids that"
    " it gives. It does not check the rest of a reply."
)
NUMBERING = (
    "Conversations and messages are numbered from 0. The report from --html shows each finding in place."
)
EFFECTS = {"reads": "read", "writes": "write", "general": "do anything", "unclear": "perhaps write"}
UNSUPPORTED = "No tool result, instruction or shown arithmetic supports these values. This is advice only."
_LONGEST_ID = 100


def headline(result: Replay) -> str:
    """How much was found, in one sentence."""
    if broken := result.findings + result.attempts:
        spread = len({(finding.file, finding.transcript) for finding in broken})
        return (
            f"{counted(len(broken), 'finding')} in {spread:,} of "
            f"{counted(result.counts.conversations, 'conversation')}."
        )
    caveat = "" if result.passed and not result.unchecked else ", but not everything could be checked"
    return f"No finding in {counted(result.counts.conversations, 'conversation')}{caveat}."


def checked(result: Replay) -> str:
    """How much was checked, and which tools of the policy no log holds."""
    counts = result.counts
    words = (
        f"Checked {counted(counts.calls, 'tool call')} and {counted(counts.replies, 'reply', 'replies')} "
        f"in {counted(counts.files, 'file')}."
    )
    if counts.quotes_matched or counts.quotes_wrong or counts.quotes_not_checked:
        words += (
            f" Quotes: {counts.quotes_matched:,} matched, {counts.quotes_wrong:,} wrong, "
            f"{counts.quotes_not_checked:,} not checked."
        )
    statements = StatementCounts(
        counts.statements_confirmed, counts.statements_contradicted, counts.statements_unchecked
    )
    if statements != StatementCounts():
        words += f" Statements: {statements}."
    if result.never_called:
        words += f" No log has a call of {', '.join(result.never_called)}, which the policy names."
    return words


def of_rule(result: Replay, rule: str) -> list[LocatedFinding]:
    """The findings and attempts of one rule."""
    return [item for item in result.findings + result.attempts if item.rule == rule]


def gaps(result: Replay) -> list[tuple[str, str, list[LocatedFinding]]]:
    """What could not be checked: each name and reason with its places, the commonest first."""
    found = defaultdict(list)
    for finding in result.unchecked:
        found[finding.rule, finding.reason].append(finding)
    return sorted(
        ((rule, reason, items) for (rule, reason), items in found.items()), key=lambda gap: -len(gap[2])
    )


def quoted(finding: LocatedFinding) -> str | None:
    """The words at fault, unless the finding's detail already shows them."""
    if finding.quote:
        return f'"{finding.quote.sentence}"'
    if finding.span and finding.span.field == "text" and finding.span.text not in (finding.detail or ""):
        return f'"{finding.span.text}"'
    return None


def place(found: Place) -> str:
    """Where to look, with the conversation's id if the log gives one."""
    named = f" (id {found.conversation_id[:_LONGEST_ID]})" if found.conversation_id else ""
    return f"{found.file}, conversation {found.transcript}{named}, message {found.message}"
