"""`tieout verify`."""

import sys
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.output import Exit
from tieout.values.plurals import counted

if TYPE_CHECKING:
    from tieout.evidence.verification import Verification


@click.command()
@click.argument("file")
@click.option("--trust", required=True, metavar="FILE", help="The public keys, from `tieout trust export`.")
@click.option("--checkpoint", metavar="FILE", help="A checkpoint that you took earlier.")
@output.json_option
def verify(file: str, trust: str, checkpoint: str | None, as_json: bool) -> None:
    """Verify a bundle or an exported ledger, offline.

    It checks every signature and link, and recomputes every score. No workspace is needed.

    \b
    Example:
      tieout verify ledger.jsonl --trust trust.json --checkpoint checkpoint.txt
    """
    from tieout.cli import cores
    from tieout.evidence import verify_files

    with cores.several() as spread:
        result = verify_files.verify_with(spread, file, trust, checkpoint)
    if as_json:
        output.print_json(result)
    else:
        print_verification(result)
        if result.verified and result.kind == "ledger" and checkpoint is None:
            output.say(
                ("Only --checkpoint, with one that you took earlier, rules out a deleted tail.", output.QUIET)
            )
    for warning in result.warnings:
        output.warn(warning)
    sys.exit(Exit.PASSED if result.verified else Exit.FAILED)


def print_verification(result: "Verification", *, indent: int = 0) -> None:
    """Print what was verified, or the first entry that failed and why."""
    margin = " " * indent
    if result.verified:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in result.entries.items())
        what = (
            f"{result.sound:,} entries: {kinds}"
            if result.kind == "ledger"
            else f"{kinds} entry, with its proof"
        )
        output.say(margin, ("VERIFIED", output.GOOD), f"  {what}")
        if result.erased:
            erased = counted(result.erased, "entry", "entries")
            output.say(margin, f"{erased} could not be read, because a reviewer had the content erased.")
        return
    place = "" if result.bad_entry is None else f"entry {result.bad_entry}: "
    sound = f"; the {result.sound:,} before it are sound" if result.sound else ""
    output.say(margin, ("FAILED", output.BAD), f"  {place}{result.reason}{sound}")
