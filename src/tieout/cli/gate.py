"""`tieout gate`, and the findings that other commands show too."""

import sys
from collections.abc import Iterable

import click

from tieout.cli import output
from tieout.cli.output import BAD, CAUTION, GOOD, QUIET, Exit
from tieout.documents import files, json_text
from tieout.gate.decision import Decision, Finding, Verdict

STYLES = {Verdict.ALLOW: GOOD, Verdict.REVIEW: CAUTION, Verdict.DENY: BAD}
_EXITS = {Verdict.ALLOW: Exit.PASSED, Verdict.REVIEW: Exit.NO_VERDICT, Verdict.DENY: Exit.FAILED}

facts_option = click.option("--facts", metavar="DIR", help="Take the policy's fact files from this folder.")


@click.command()
@click.argument("policy")
@click.argument("action")
@facts_option
@output.json_option
def gate(policy: str, action: str, facts: str | None, as_json: bool) -> None:
    """Decide whether an agent may act: allow, review or deny.

    POLICY is a folder or a bundle. ACTION is a JSON file; - is standard input.

    \b
    Example:
      echo '{"tool": "get_quote", "args": {"symbol": "ACME"}}' | tieout gate examples/trading/policy -
    """
    from tieout.gate.action import read_action
    from tieout.gate.gate import Gate

    given = json_text.load(action)
    read_action(given, files.display_name(action))
    decision = Gate.load(policy, facts=facts).check(given)
    if as_json:
        output.print_json(decision)
    else:
        print_decision(decision)
    sys.exit(_EXITS[decision.verdict])


def print_decision(decision: Decision) -> None:
    notes = [f"layers: {', '.join(decision.layers)}"]
    notes += [f"request {decision.request}"] if decision.request else []
    notes += [f"ledger entry {decision.entry}"] if decision.entry is not None else []
    output.say((decision.verdict, STYLES[decision.verdict]), (f"  {'; '.join(notes)}", QUIET))
    print_findings(decision.findings, indent=2)


def print_findings(findings: Iterable[Finding], *, indent: int) -> None:
    margin = " " * indent
    for finding in findings:
        verdict = (
            (f"would {finding.verdict}", QUIET)
            if finding.shadow
            else (finding.verdict, STYLES[finding.verdict])
        )
        output.say(
            margin, verdict, "  ", (finding.rule, "bold"), (f"  {finding.layer}, {finding.source}", QUIET)
        )
        output.say(f"{margin}  {finding.message}")
        for label, text in (("", finding.detail), ("hazard: ", finding.hazard), ("loss: ", finding.loss)):
            if text:
                output.say((f"{margin}  {label}{text}", QUIET))
