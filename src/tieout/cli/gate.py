"""`tieout gate`, and the findings that other commands show too."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from tieout.cli import output
from tieout.cli.output import BAD, CAUTION, GOOD, QUIET, Exit
from tieout.cli.workspace import config_option, in_workspace, open_runtime
from tieout.documents import files, json_text
from tieout.errors import InputError
from tieout.gate.decision import Decision, Finding, GateVerdict

STYLES = {GateVerdict.ALLOW: GOOD, GateVerdict.REVIEW: CAUTION, GateVerdict.DENY: BAD}
EXITS = {GateVerdict.ALLOW: Exit.PASSED, GateVerdict.REVIEW: Exit.NO_VERDICT, GateVerdict.DENY: Exit.FAILED}

facts_option = click.option("--facts", metavar="DIR", help="Take the policy's fact files from this folder.")


@click.command()
@click.argument("policy")
@click.argument("action")
@click.option(
    "--conversation", metavar="ID", help="Count it in this conversation, which the workspace keeps."
)
@click.option(
    "--no-workspace", is_flag=True, help="Only try the policy: record nothing, and ask no reviewer."
)
@facts_option
@config_option
@output.json_option
def gate(
    policy: str, action: str, conversation: str | None, no_workspace: bool, facts: str | None, as_json: bool
) -> None:
    """Decide whether an agent may act: allow, review or deny.

    POLICY is a folder, a bundle, or a name under [policies] in tieout.toml. ACTION is a JSON file; - is
    standard input. In a workspace the action must name its agent, and the decision enters the ledger.
    To check words before the customer sees them, give {"reply": TEXT, "history": [MESSAGE, ...]}.

    \b
    Example:
      echo '{"tool": "get_quote", "args": {"symbol": "ACME"}}' | tieout gate examples/trading/policy -
    """
    from tieout.gate.action import read_action

    check_order(policy, action, "ACTION")
    given = json_text.load(action)
    agent = read_action(given, files.display_name(action))[0].agent
    if no_workspace or not in_workspace():
        from tieout.gate.gate import Gate

        if conversation is not None:
            raise InputError("--conversation needs a workspace to keep it in; run `tieout init`")
        decision = Gate.load(policy, facts=facts).check(given)
    else:
        from tieout.workspace.gate.recorded import open_gate

        if not agent:
            cause = "in a workspace an action must name its 'agent'; --no-workspace tries the policy alone"
            raise InputError(f"{files.display_name(action)}: {cause}")
        opened = open_gate(open_runtime(), policy, facts)
        checker = opened if conversation is None else opened.conversation(conversation, agent=agent)
        decision = checker.check(given)
    if as_json:
        output.print_json(decision)
    else:
        print_decision(decision)
    sys.exit(EXITS[decision.verdict])


def check_order(policy: str, second: str, name: str) -> None:
    """Refuse two arguments that were given the wrong way round. `name` is that of the second."""
    if Path(policy).is_file() and ".json" in Path(policy).name and Path(second).is_dir():
        raise InputError(f"{policy}: is no policy; POLICY comes first, and {name} after it")


def print_decision(decision: Decision) -> None:
    """Print the verdict, its findings, and what became of a reply's statements."""
    notes = [f"layers: {', '.join(decision.layers)}"]
    notes += [f"{'approved in ' * decision.allowed}request {decision.request}"] if decision.request else []
    notes += [f"ledger entry {decision.entry}"] if decision.entry is not None else []
    output.say((decision.verdict, STYLES[decision.verdict]), (f"  {'; '.join(notes)}", QUIET))
    print_findings(decision.findings, indent=2)
    if decision.statements:
        output.say((f"  Statements: {decision.statements}. The rest of the reply was not checked.", QUIET))


def print_findings(findings: Iterable[Finding], *, indent: int) -> None:
    """Print each finding's rule and place, with its message and details below."""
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
