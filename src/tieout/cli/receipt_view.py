"""Receipts and comparisons in a terminal."""

from tieout.cli import output
from tieout.cli.output import BAD, CAUTION, GOOD, Exit, Styled
from tieout.drills import wording
from tieout.drills.comparison import Comparison
from tieout.drills.receipt import COUNTS, DrillStatus, Receipt

_STYLES = {"good": GOOD, "caution": CAUTION, "bad": BAD, "": ""}
_HEADERS = [count.removesuffix("_count") for count in COUNTS]


def exit_code(receipt: Receipt) -> Exit:
    """The code with which `tieout drill` ends for this receipt."""
    return {DrillStatus.FAIL: Exit.FAILED, DrillStatus.INDETERMINATE: Exit.NO_VERDICT}.get(
        receipt.status, Exit.PASSED
    )


def print_receipt(receipt: Receipt, *, indent: int = 0) -> None:
    """Print a receipt's status, and the counts of each dimension."""
    phrase = wording.STATUSES[receipt.status]
    output.say(" " * indent, (receipt.status.upper(), _STYLES[phrase.tone]), f"  {phrase.text}")
    rows: list[list[Styled]] = [
        [
            counts.name,
            (counts.status, _STYLES[wording.STATUSES[counts.status].tone]),
            counts.coverage,
            *(f"{getattr(counts, count):,}" for count in COUNTS),
        ]
        for counts in receipt.payload.dimensions
    ]
    output.print_table(["dimension", "status", "coverage", *_HEADERS], rows, indent=indent)


def print_comparison(comparison: Comparison, headline: wording.Phrase, *, indent: int = 0) -> None:
    """Print how each dimension changed, or why the receipts cannot be compared."""
    margin = " " * indent
    output.say(margin, (headline.text, _STYLES[headline.tone]))
    if not comparison.comparable:
        output.say(margin, ("INCOMPARABLE", CAUTION), f"  {wording.INCOMPARABLE}")
        for reason in comparison.incomparable_reasons:
            output.say(f"{margin}  {reason}: {wording.REASONS[reason]}")
        return
    output.say(margin, ("COMPARABLE", "bold"), f"  {wording.COMPARABLE}")
    rows: list[list[Styled]] = [
        [
            change.name,
            (phrase.text, _STYLES[phrase.tone]),
            *(wording.signed(change.count_deltas[count]) for count in COUNTS[1:]),
            f"{change.reference_status} -> {change.candidate_status}",
        ]
        for change in comparison.dimensions
        for phrase in [wording.ASSESSMENTS[change.assessment]]
    ]
    output.print_table(["dimension", "change", *_HEADERS[1:], "status"], rows, indent=indent)
    if comparison.measurement_relationship == "duplicate_payload":
        output.say(margin, (wording.DUPLICATE, output.QUIET))
    output.say(
        margin, (wording.LIMITATIONS["does_not_bind_export_generation_or_evaluator_version"], output.QUIET)
    )
