"""`tieout sign` and `tieout reconcile`."""

import sys
from collections import Counter
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.output import Exit
from tieout.cli.score import print_fields
from tieout.cli.workspace import config_option, open_workspace
from tieout.documents import files, json_records, json_text
from tieout.errors import InputError
from tieout.scoring.result import Score

if TYPE_CHECKING:
    from tieout.views.verdict import Verdict

_CLAIMS_A_COMMIT = 1000
_MOST_LISTED = 50


@click.command()
@click.argument("claim")
@click.option("--key", required=True, metavar="FILE", help="The agent's private key.")
@click.option("--id", "claim_id", metavar="ID", help="The claim's id; by default a random one.")
@output.json_option
def sign(claim: str, key: str, claim_id: str | None, as_json: bool) -> None:
    """Sign a claim as an agent, and print the envelope.

    CLAIM holds {"profile": ..., "subject": {...}, "state": {...}}, or one such claim a line.

    \b
    Example:
      tieout sign claim.json --key trader.key > envelope.json
    """
    from tieout.evidence.keys import Signer

    signer = Signer.load(key)
    values, _ = json_records.load_all(claim, files.MAX_BYTES)
    if claim_id is not None and len(values) > 1:
        raise InputError("--id names one claim, and the file has several")
    envelopes = []
    for place, value in values:
        try:
            envelopes.append(json_text.dumps(signer.sign(value, id=claim_id)))
        except InputError as error:
            raise InputError(f"{place}: {str(error).removeprefix('claim: ')}") from error
    click.echo(b"\n".join(envelopes))


@click.command()
@click.argument("envelope")
@click.option("--evidence-out", metavar="FILE", help="Also write the bundle, for `tieout verify`.")
@config_option
@output.json_option
def reconcile(envelope: str, evidence_out: str | None, as_json: bool) -> None:
    """Check a signed claim against its system of record, and record the verdict.

    ENVELOPE is what `tieout sign` prints; JSON Lines of them are checked a thousand to a commit.

    \b
    Examples:
      tieout reconcile envelope.json --evidence-out bundle.json
      tieout sign claims.jsonl --key trader.key | tieout reconcile -
    """
    from tieout.evidence.claims import MAX_ENVELOPE_BYTES

    values, is_lines = json_records.load_all(envelope, MAX_ENVELOPE_BYTES)
    if evidence_out and (is_lines or evidence_out == files.STDIN):
        raise InputError("--evidence-out takes one claim and a file; for many, use `tieout ledger export`")
    for place, value in values:
        if not isinstance(value, dict):
            raise InputError(
                f"{place}: expected an envelope, which is a JSON object; give several as one a line"
            )
    workspace = open_workspace()
    verdicts: list[Verdict] = []
    # Opened first, so that a place that cannot be written to stops the command before it records anything.
    with files.write_atomically(evidence_out) if evidence_out else nullcontext() as stream:
        for start in range(0, len(values), _CLAIMS_A_COMMIT):
            verdicts += workspace.reconcile_many(
                value for _, value in values[start : start + _CLAIMS_A_COMMIT]
            )
        if stream:
            stream.write(json_text.dumps_pretty(workspace.bundle(verdicts[0].entry)))
    for warning in dict.fromkeys(warning for verdict in verdicts for warning in verdict.warnings):
        output.warn(warning)
    if as_json:
        output.print_json(verdicts if is_lines else verdicts[0])
    elif is_lines:
        _print_many([place for place, _ in values], verdicts)
    else:
        print_verdict(verdicts[0])
        if verdicts[0].request:
            output.say(f"A reviewer decides next: tieout review show {verdicts[0].request}")
    failed = {verdict.status for verdict in verdicts if not verdict.passed}
    sys.exit(Exit.FAILED if failed - {"UNVERIFIED"} else Exit.NO_VERDICT if failed else Exit.PASSED)


def print_verdict(verdict: "Verdict", *, indent: int = 0, only_wrong: bool = False) -> None:
    """Print a verdict's status, and a table of its fields if it has any."""
    output.say(" " * indent, output.status(verdict.status), f"  {_outcome(verdict)}")
    if fields := verdict.wrong if only_wrong else verdict.fields:
        print_fields(fields, indent=indent)


def _outcome(verdict: "Verdict") -> str:
    if verdict.score is None or verdict.classification is None:
        return verdict.reason or ""
    return (
        f"{verdict.classification}: {Score(verdict.score, verdict.classification, verdict.fields).summary()}"
    )


def _print_many(places: list[str], verdicts: list["Verdict"]) -> None:
    notable = [
        (place, verdict)
        for place, verdict in zip(places, verdicts, strict=True)
        if verdict.status != "CERTIFIED"
    ]
    if notable:
        rows = [
            (place, str(v.entry), output.status(v.status), _outcome(v)) for place, v in notable[:_MOST_LISTED]
        ]
        output.print_table(["claim", "entry", "status", ""], rows)
    if len(notable) > _MOST_LISTED:
        output.say((f"and {len(notable) - _MOST_LISTED:,} more; --json lists all", output.QUIET))
    counts = Counter(verdict.status for verdict in verdicts)
    output.say(
        f"{len(verdicts):,} claims: " + ", ".join(f"{count:,} {status}" for status, count in counts.items())
    )
