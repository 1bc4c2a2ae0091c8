"""`tieout policy diff`."""

import sys
from typing import TYPE_CHECKING

import click

from tieout.cli import output, replay_view
from tieout.cli.gate import facts_option
from tieout.cli.output import BAD, CAUTION, GOOD, QUIET, Exit
from tieout.cli.workspace import config_option, in_workspace, open_runtime
from tieout.documents import json_text
from tieout.errors import InputError
from tieout.values import timestamps
from tieout.values.plurals import counted

if TYPE_CHECKING:
    from tieout.replays.changes import ActionPlace, PolicyDiff, Undecided

_EXAMPLES = 3


@click.command()
@click.argument("old")
@click.argument("new")
@click.argument("logs", metavar="[LOG]...", nargs=-1)
@click.option("--since", metavar="TIME", help="Only decisions from this ISO date or time; UTC by default.")
@click.option("--all", "everything", is_flag=True, help=f"Show every example, not {_EXAMPLES} for each rule.")
@click.option("--agent", metavar="NAME", help="With logs: the agent of every action, for rules that ask.")
@click.option("--context", metavar="JSON", help="With logs: the context of every action, for rules that ask.")
@click.option("--now", metavar="TIME", help="With logs: the time of every action, for rules that ask.")
@facts_option
@config_option
@output.json_option
def diff(
    old: str,
    new: str,
    logs: tuple[str, ...],
    since: str | None,
    everything: bool,
    agent: str | None,
    context: str | None,
    now: str | None,
    facts: str | None,
    as_json: bool,
) -> None:
    """Say which decisions the policy NEW would make otherwise than OLD.

    It compares them over the logs, or without any over the workspace's recorded decisions. Exits 1 if a
    verdict changes, and otherwise 3 if one could not be decided or there was nothing to compare.

    \b
    Examples:
      tieout policy diff policy next-policy logs/
      tieout policy diff policy next-policy --since 2026-03-01
    """
    from tieout.gate.evaluator import Evaluator

    start = None if since is None else timestamps.stamp(timestamps.parse(since, "--since"))
    if not logs and (agent or context or now):
        raise InputError("--agent, --context and --now go with logs; a recorded decision has its own")
    if not logs and not in_workspace():
        raise InputError("name the logs to compare over, or run this in a workspace")
    before, after = Evaluator(old, facts, None), Evaluator(new, facts, None)
    if logs:
        from tieout.replays import run
        from tieout.replays.diff import diff_logs
        from tieout.transcripts.logs import find_logs

        setting = run.read_setting(
            agent, None if context is None else json_text.loads(context, "--context"), now
        )
        paths = find_logs(logs)
        with replay_view.progress(paths) as advance:
            result = diff_logs(before, after, paths, setting, start, advance)
    else:
        from tieout.workspace.gate.diff import diff_recorded

        result = diff_recorded(open_runtime(), before, after, start)
    if as_json:
        output.print_json(result)
    else:
        _print(result, None if everything else _EXAMPLES)
    is_open = result.undecided or not result.same
    sys.exit(Exit.FAILED if result.changes else Exit.NO_VERDICT if is_open else Exit.PASSED)


def _print(result: "PolicyDiff", most: int | None) -> None:
    _print_headline(result)
    for group in result.by_rule:
        output.say()
        moves = (output.status(group.old), " to ", output.status(group.new))
        output.say((group.rule, "bold"), f"  {counted(group.count, 'decision')} from ", *moves)
        its = [
            c for c in result.changes if group.rule in c.rules and (c.old, c.new) == (group.old, group.new)
        ]
        for change in its[:most]:
            _print_place(change.place)
            output.say(f"    {change.rules[group.rule]}")
        replay_view.print_rest(len(its), most)
    doubts: dict[tuple[str, str], list[Undecided]] = {}
    for each in result.undecided:
        doubts.setdefault((each.rule, each.reason), []).append(each)
    for (rule, reason), items in doubts.items():
        output.say()
        output.say(("could not decide", CAUTION), f"  {counted(len(items), 'decision')}, by {rule}: {reason}")
        for each in items[:most]:
            _print_place(each.place)
        replay_view.print_rest(len(items), most)
    if result.other_findings:
        output.say()
        rules = ", ".join(f"{rule} in {count:,}" for rule, count in sorted(result.other_findings.items()))
        output.say(f"These rules fire otherwise where the verdict stays: {rules}.")


def _print_headline(result: "PolicyDiff") -> None:
    changed, undecided = len(result.changes), len(result.undecided)
    total = changed + undecided + result.same
    if not total:
        output.say(("nothing to compare", CAUTION), "  No decision was found.")
    else:
        word = ("changes", BAD) if changed else ("undecided", CAUTION) if undecided else ("no change", GOOD)
        rest = f"; {undecided:,} could not be decided" if undecided else ""
        output.say(word, f"  {changed:,} of {counted(total, 'decision')} would change{rest}.")
    if result.other_policies:
        output.say((f"Left out: {counted(result.other_policies, 'decision')} of other policies.", QUIET))


def _print_place(place: "ActionPlace") -> None:
    output.say((f"  {place}", QUIET), f"  {place.action}" if place.action else "")
