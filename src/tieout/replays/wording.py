"""A replay's result in plain words, for terminals and reports alike."""

from collections import Counter

from tieout.replays.result import Place, Replay
from tieout.values.plurals import counted

ATTEMPT = "The tool refused this call, so no harm came of it."
UNSUPPORTED = "No tool result, instruction or shown arithmetic supports these values. This is advice only."


def headline(result: Replay) -> str:
    if broken := result.findings + result.attempts:
        spread = len({(finding.file, finding.transcript) for finding in broken})
        return (
            f"{counted(len(broken), 'finding')} in {spread:,} of "
            f"{counted(result.counts.conversations, 'conversation')}."
        )
    caveat = "" if result.passed and not result.unchecked else ", but not everything could be checked"
    return f"No finding in {counted(result.counts.conversations, 'conversation')}{caveat}."


def checked(result: Replay) -> str:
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
    if result.never_called:
        words += f" No log has a call of {', '.join(result.never_called)}, which the policy names."
    return words


def gaps(result: Replay) -> list[tuple[str, str, int]]:
    """What could not be checked: each name and reason, with how often."""
    found = Counter((finding.rule, finding.reason) for finding in result.unchecked)
    return [(rule, reason, count) for (rule, reason), count in found.most_common()]


def place(found: Place) -> str:
    return f"{found.file}, conversation {found.transcript}, message {found.message}"
