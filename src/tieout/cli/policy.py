"""`tieout policy` and `tieout install-opa`."""

import sys
from functools import partial
from pathlib import Path

import click

from tieout.cli import output
from tieout.cli.gate import facts_option, print_findings
from tieout.cli.output import BAD, CAUTION, GOOD, QUIET, Exit
from tieout.cli.policy_diff import diff
from tieout.cli.replay_view import junit_option
from tieout.cli.workspace import config_option, open_runtime
from tieout.documents import files
from tieout.errors import InputError
from tieout.values.plurals import counted


@click.group()
def policy() -> None:
    """Check, test, compare and build a gate's policy, and recompute its decisions.

    \b
    Example:
      tieout policy test examples/trading/policy
    """


policy.add_command(diff)


@policy.command()
@click.argument("folder", metavar="POLICY")
@facts_option
@output.json_option
def check(folder: str, facts: str | None, as_json: bool) -> None:
    """Find faults in a policy, each with its file and line.

    Beside all that loading refuses, it finds arguments that a tool's schema lacks, and wrong types.

    \b
    Example:
      tieout policy check examples/trading/policy
    """
    from tieout.gate import lint
    from tieout.gate.evaluator import Evaluator

    evaluator = Evaluator(folder, facts, None, warn=False)
    problems = lint.problems(evaluator)
    if errors := [
        f"{problem.source}: {problem.message}" for problem in problems if problem.severity == "error"
    ]:
        raise InputError("\n".join(errors))
    loaded = evaluator.policy
    if as_json:
        output.print_json(
            {"policy": loaded.digest, "layers": loaded.layers, "rules": loaded.rules, "warnings": problems}
        )
        return
    for problem in problems:
        output.warn(f"{problem.source}: {problem.message}")
    output.say(("ok", GOOD), f"  {counted(len(loaded.rules), 'rule')}; layers: {', '.join(loaded.layers)}")


@policy.command()
@click.argument("folder", metavar="POLICY")
@click.option("--cases", metavar="FILE", help="The cases, if not in the policy's tests.toml.")
@click.option("--strict", is_flag=True, help="Fail if there is a rule that no case reaches.")
@facts_option
@junit_option
@output.json_option
def test(
    folder: str, cases: str | None, strict: bool, facts: str | None, junit: str | None, as_json: bool
) -> None:
    """Run a policy's cases, and list the rules that none of them reaches.

    \b
    Example:
      tieout policy test examples/trading/policy --strict
    """
    from tieout.gate.bundle import SETTINGS
    from tieout.gate.cases import CASES, run_cases
    from tieout.gate.evaluator import Evaluator
    from tieout.reports.junit import mismatch, write_cases

    path = cases or _folder_of(folder) / CASES
    files.check_outputs([folder, path, Path(folder, SETTINGS)], [junit, files.STDIN if as_json else None])
    evaluator = Evaluator(folder, facts, None)
    if not cases and not Path(path).exists():
        raise InputError(
            f"{path}: there are no cases yet; write this file, with a [[case]] that has a name, "
            "an action and a verdict"
        )
    report = run_cases(evaluator, path)
    passed = report.passed and not (strict and report.unreached)
    if junit:
        write_cases(junit, folder, report, strict=strict)
    if as_json:
        output.print_json({"passed": passed, "cases": report.cases, "unreached": report.unreached})
    if as_json or junit == files.STDIN:
        sys.exit(Exit.PASSED if passed else Exit.FAILED)
    failures = [case for case in report.cases if not case.passed]
    for case in failures:
        output.say(("failed", BAD), f"  {case.name}", (f"  {case.source}", QUIET))
        output.say(f"  {mismatch(case)}")
        print_findings(case.decision.findings, indent=4)
    for rule in report.unreached:
        output.say(("no case reaches", CAUTION), f"  {rule.id}", (f"  {rule.source}", QUIET))
    reach = (
        f"{counted(len(report.unreached), 'rule')} not reached" if report.unreached else "every rule reached"
    )
    total = len(report.cases)
    summary = f"  {total - len(failures)} of {counted(total, 'case')} passed; {reach}"
    output.say(("passed", GOOD) if passed else ("failed", BAD), summary)
    sys.exit(Exit.PASSED if passed else Exit.FAILED)


@policy.command()
@click.argument("folder", metavar="POLICY")
@click.option(
    "--out", metavar="FILE", help="Where to write it, if not to policy.bundle in the policy's folder."
)
@facts_option
@output.json_option
def build(folder: str, out: str | None, facts: str | None, as_json: bool) -> None:
    """Write a policy, its facts and its compiled Rego as one file, which runs without OPA.

    \b
    Example:
      tieout policy build examples/trading/policy --out trading.bundle
    """
    from tieout.gate.bundle import BUNDLE, SETTINGS
    from tieout.gate.evaluator import Evaluator

    if out == files.STDIN:
        raise InputError("a bundle is written to a file; name one with --out")
    evaluator, target = Evaluator(folder, facts, None), out or str(_folder_of(folder) / BUNDLE)
    files.check_outputs([_folder_of(folder) / SETTINGS, *_folder_of(folder).glob("*.rego")], [target])
    with files.write_atomically(target) as stream:
        stream.write(evaluator.bundle().pack())
    if as_json:
        output.print_json({"bundle": target, "policy": evaluator.policy.digest})
    else:
        output.say(("built", GOOD), f"  {target}", (f"  {evaluator.policy.digest}", QUIET))


@policy.command()
@click.argument("indexes", metavar="[ENTRY]...", nargs=-1, type=int)
@click.option("--ledger", metavar="FILE", help="Read an exported ledger instead of the workspace.")
@click.option(
    "--policy",
    "folders",
    metavar="POLICY",
    multiple=True,
    help="Use this, not the workspace's copy. Repeatable.",
)
@facts_option
@config_option
@output.json_option
def recompute(
    indexes: tuple[int, ...], ledger: str | None, folders: tuple[str, ...], facts: str | None, as_json: bool
) -> None:
    """Make the ledger's gate decisions again, and compare. Without ENTRY, all of them.

    Each entry holds its action and facts, and the workspace keeps every policy that it has run. This
    checks no signature: `tieout verify` does. Exits 3 if a decision's policy is not at hand, or if an
    earlier version of the gate's rules gave another answer.

    \b
    Examples:
      tieout policy recompute 7
      tieout policy recompute --ledger ledger.jsonl --policy examples/trading/policy
    """
    from tieout.gate.evaluator import Evaluator
    from tieout.workspace.gate import recompute as recomputing

    wanted = list(dict.fromkeys(indexes))
    given = {
        evaluator.policy.digest: evaluator.policy
        for evaluator in (Evaluator(f, facts, None) for f in folders)
    }
    if ledger is None:
        runtime = open_runtime()
        stored = partial(recomputing.stored_policy, runtime)
        result = recomputing.recompute(
            recomputing.stored_decisions(runtime, wanted), given.get if given else stored
        )
    elif given:
        result = recomputing.recompute(recomputing.exported_decisions(ledger, wanted), given.get)
    else:
        raise InputError("--ledger needs --policy: an export names each policy only by its digest")
    total = result.same + len(result.different) + len(result.earlier_rules) + sum(result.unchecked.values())
    total += len(result.incomplete)
    if total < max(1, len(wanted)):
        raise InputError(f"{'not every ENTRY is a' if indexes else 'the ledger holds no'} gate decision")
    if as_json:
        output.print_json(result)
    else:
        for each in result.different:
            output.say(("differs", BAD), f"  entry {each.entry}: {each.recorded}, but now {each.recomputed}")
        for each in result.earlier_rules:
            output.say(
                ("decided under earlier rules", CAUTION),
                f"  entry {each.entry}: {each.recorded}, but now {each.recomputed}",
            )
        for digest, count in result.unchecked.items():
            output.say(("not checked", CAUTION), f"  {counted(count, 'decision')} under the policy {digest}")
        if result.incomplete:
            cause = "whose content was erased, or that rest on a missing entry; --json lists them"
            output.say(("not checked", CAUTION), f"  {len(result.incomplete):,} of the decisions, {cause}")
        output.say(f"{result.same:,} of {counted(total, 'decision')} came out the same.")
    is_open = result.unchecked or result.earlier_rules or result.incomplete
    sys.exit(Exit.FAILED if result.different else Exit.NO_VERDICT if is_open else Exit.PASSED)


@policy.command()
@click.argument("folder", metavar="[POLICY]", required=False)
@click.option("--agent", metavar="NAME", help="Leave out the counts of other agents.")
@click.option(
    "--top", metavar="N", type=int, default=50, help="Show each rule's N fullest counts; 50 by default."
)
@facts_option
@config_option
@output.json_option
def limits(folder: str | None, agent: str | None, top: int, facts: str | None, as_json: bool) -> None:
    """Show how much is used of each limit that conversations share.

    Without POLICY, it shows every policy under [policies] in tieout.toml.

    \b
    Example:
      tieout policy limits refunds --agent support
    """
    from tieout.workspace.gate.recorded import open_gate

    runtime = open_runtime()
    names = [folder] if folder else list(runtime.config.settings.policies)
    if not names:
        raise InputError("tieout.toml lists no [policies]; name a policy's folder or bundle")
    uses = [use for name in names for use in open_gate(runtime, name, facts).limits(name, agent, top)]
    if as_json:
        output.print_json(uses)
    elif uses:
        rows = (
            (use.policy, use.rule, use.whose, use.window or "for ever", f"{use.used:f}", f"{use.limit:f}")
            for use in uses
        )
        output.print_table(("Policy", "Rule", "For", "Window", "Used", "Limit"), rows)
    else:
        output.say('No rule has per = "agent" or per = "all".')


@click.command()
@output.json_option
def install_opa(as_json: bool) -> None:
    """Install OPA, which compiles Rego, into the user's cache.

    It comes from conda-forge, at the version that tieout is tested with.

    \b
    Example:
      tieout install-opa
    """
    from tieout.environment import programs
    from tieout.gate.rego import opa

    program = programs.install("opa", opa.VERSION) / "opa"
    if as_json:
        output.print_json({"version": opa.VERSION, "path": str(program)})
    else:
        output.say(f"OPA {opa.VERSION} is installed at {program}")


def _folder_of(path: str) -> Path:
    return Path(path) if Path(path).is_dir() else Path(path).parent
