"""`tieout compare` and `tieout receipt`."""

import sys
from typing import Any

import click

from tieout.cli import output, receipt_view
from tieout.cli.drill import input_options, watching
from tieout.cli.output import BAD, CAUTION, GOOD, Exit
from tieout.documents import files
from tieout.drills import comparison, run, wording
from tieout.drills.receipt import (
    RULES_VERSION,
    AlteredError,
    Receipt,
    differs_by_rules,
    disagreements,
    rules_version,
)


@click.command()
@click.argument("reference")
@click.argument("candidate")
@click.option(
    "--fail-on-loss-signal-increase",
    "strict",
    is_flag=True,
    help="Exit 1 if any missing or invalid count rose.",
)
@output.html_option
@output.json_option
def compare(reference: str, candidate: str, strict: bool, html: str | None, as_json: bool) -> None:
    """Show how the counts of two receipts of the same scope differ.

    Changes are CANDIDATE less REFERENCE. Exits 3 if the scope is not the same.

    \b
    Example:
      tieout compare march.json april.json --fail-on-loss-signal-increase --html change.html
    """
    files.check_inputs(reference, candidate)
    files.check_outputs([reference, candidate], [html, files.STDIN if as_json else None])
    before, after = Receipt.load(reference), Receipt.load(candidate)
    result = comparison.compare(before, after)
    if html:
        from tieout.reports.receipt import write_comparison

        write_comparison(html, result, before, after)
    if as_json:
        output.print_json(result)
    elif html != files.STDIN:
        headline = wording.headline(result, files.display_name(reference), files.display_name(candidate))
        receipt_view.print_comparison(result, headline)
    if not result.comparable:
        sys.exit(Exit.NO_VERDICT)
    sys.exit(Exit.FAILED if strict and result.loss_signal_increased else Exit.PASSED)


@click.group()
def receipt() -> None:
    """Show or verify the receipt of a drill.

    \b
    Example:
      tieout receipt verify receipt.json
    """


@receipt.command()
@click.argument("path", metavar="RECEIPT")
@output.html_option
@output.json_option
def show(path: str, html: str | None, as_json: bool) -> None:
    """Print a receipt's counts.

    \b
    Example:
      tieout receipt show receipt.json --html report.html
    """
    files.check_outputs([path], [html, files.STDIN if as_json else None])
    found = Receipt.load(path)
    if html:
        from tieout.reports.receipt import write_receipt

        write_receipt(html, found)
    if as_json:
        output.print_json(found)
    elif html != files.STDIN:
        receipt_view.print_receipt(found)


@receipt.command()
@click.argument("path", metavar="RECEIPT")
@input_options
@output.json_option
def verify(path: str, memory_mib: int, as_json: bool, **inputs: Any) -> None:
    """Check a receipt's arithmetic and checksum, and with a drill's arguments, run it again.

    Exits 0 if the receipt holds, whatever status it reports, and 1 if it does not. Exits 3 if it was made
    under earlier rules, and the same inputs give other counts today.

    \b
    Examples:
      tieout receipt verify receipt.json
      tieout receipt verify receipt.json before.csv after.xlsx --key id
    """
    job = run.prepare(**inputs) if any(inputs.values()) else None
    problems, reran, version = [], False, None
    try:
        claimed = Receipt.load(path)
    except AlteredError as error:
        problems = [str(error)]
    if job and not problems:
        with watching() as watcher:
            again = run.run(job, None, memory_mib, watcher)
        problems, reran = disagreements(claimed, again), True
        version = rules_version(claimed) if problems and differs_by_rules(claimed, again) else None
    if as_json:
        result = {"verified": not problems, "rerun": reran, "problems": problems}
        output.print_json(result if version is None else result | {"made_under_rules": version})
    elif version is not None:
        _print_other_rules(version, problems)
    elif problems:
        cause = "The inputs give another result." if reran else "The receipt contradicts itself."
        output.say(("FAILED", BAD), f"  {cause}")
        for problem in problems:
            output.say(f"  {problem}")
    elif reran:
        output.say(("VERIFIED", GOOD), "  The inputs give this very result.")
    else:
        output.say(("VERIFIED", GOOD), "  Its fields, arithmetic and checksum agree.")
        output.say(
            ("It is not signed: only running it again on its inputs shows that it is true.", output.QUIET)
        )
    sys.exit(Exit.NO_VERDICT if version else Exit.FAILED if problems else Exit.PASSED)


def _print_other_rules(version: int, problems: list[str]) -> None:
    when = "earlier" if version < RULES_VERSION else "later"
    output.say(
        ("NOT CHECKED", CAUTION),
        f"  The receipt was made under {when} rules (version {version}). Its inputs are the same, and "
        f"version {RULES_VERSION} of the rules gives another result.",
    )
    for problem in problems:
        output.say(f"  {problem}")
