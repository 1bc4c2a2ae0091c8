"""`tieout replay`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.gate import EXITS, STYLES, check_order, facts_option
from tieout.cli.output import CAUTION, QUIET
from tieout.documents import files, json_text

if TYPE_CHECKING:
    from tieout.replays.result import LocatedFinding, Replay

_FIRST = 3


@click.command()
@click.argument("policy")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@facts_option
@output.html_option
@click.option(
    "--all", "everything", is_flag=True, help=f"List every finding, not just {_FIRST} of each rule."
)
@click.option("--unsupported", is_flag=True, help="Add advice on ids and amounts that nothing supports.")
@click.option("--agent", metavar="NAME", help="The agent of every action, for rules that ask.")
@click.option("--context", metavar="JSON", help="The context of every action, for rules that ask.")
@click.option("--now", metavar="TIME", help="The time of every action, for logs that hold none.")
@output.json_option
def replay(
    policy: str,
    logs: tuple[str, ...],
    facts: str | None,
    html: str | None,
    everything: bool,
    unsupported: bool,
    agent: str | None,
    context: str | None,
    now: str | None,
    as_json: bool,
) -> None:
    """Find wrong quotes and broken rules in logs that you already have.

    A LOG is JSON or JSON Lines, gzipped or not, or a folder of them: OpenAI or Anthropic messages,
    OpenTelemetry spans, or tau-bench runs. Exits 1 if the gate would have denied anything, and 3 if
    something needs review or could not be checked.

    \b
    Example:
      tieout replay examples/airline/policy examples/airline/conversations.jsonl --html report.html
    """
    from tieout.gate.evaluator import Evaluator
    from tieout.replays import run
    from tieout.transcripts.logs import find_logs

    check_order(policy, logs[0], "LOG")
    setting = run.read_setting(agent, None if context is None else json_text.loads(context, "--context"), now)
    paths, report = find_logs(logs), None
    if html:
        from tieout.reports.replay import ReplayReport

        report = ReplayReport()
    files.check_outputs(paths, [html, files.STDIN if as_json else None])
    evaluator = Evaluator(policy, facts, None)
    with _progress(paths) as advance:
        watch = report.watch if report else None
        result = run.replay_logs(
            evaluator, paths, setting, unsupported=unsupported, advance=advance, watch=watch
        )
    if html and report:
        report.write(html, result)
    if as_json:
        output.print_json(result)
    elif html != files.STDIN:
        print_replay(result, None if everything else _FIRST)
        if html:
            output.say()
            output.say(f"The report is in {html}.")
    sys.exit(EXITS[result.verdict])


def print_replay(result: "Replay", most: int | None) -> None:
    """`most` is how many of each rule's findings to list."""
    from tieout.replays import wording

    output.say((wording.headline(result), STYLES[result.verdict]))
    output.say((wording.checked(result), QUIET))
    if rules := result.by_rule():
        output.say()
        output.print_table(
            ["rule", "findings", "refused by the tool", "source"],
            ([row.first.rule, f"{row.findings:,}", f"{row.attempts:,}", row.first.source] for row in rules),
        )
    for row in rules:
        output.say()
        output.say((row.first.rule, STYLES[row.first.verdict]), f"  {row.first.reason}")
        found = [each for each in result.findings + result.attempts if each.rule == row.first.rule]
        for finding in found[:most]:
            print_finding(finding, row.first.reason)
        _more(len(found), most)
    if result.unsupported:
        output.say()
        output.say(("unsupported", CAUTION), f"  {wording.UNSUPPORTED}")
        for value in result.unsupported[:most]:
            output.say(f"  {value.span.text}  ", (wording.place(value), QUIET))
        _more(len(result.unsupported), most)
    if result.unchecked or result.damaged:
        output.say()
        output.say(("not checked", CAUTION))
    for rule, reason, count in wording.gaps(result):
        output.say(f"  {count:,} {rule}  {reason}")
        found = [each for each in result.unchecked if (each.rule, each.reason) == (rule, reason)]
        for finding in found[:most]:
            print_finding(finding, reason, indent=4)
    for damage in result.damaged[:most]:
        output.say(f"  damaged  {damage.message}")
    _more(len(result.damaged), most)


def print_finding(finding: "LocatedFinding", said: str, *, indent: int = 2) -> None:
    """`said` is the reason that stands above it."""
    from tieout.replays import wording

    margin = " " * indent
    output.say(margin, (wording.place(finding), QUIET), f"  {finding.tool}" if finding.tool else "")
    sentence = f'"{finding.quote.sentence}"' if finding.quote else None
    for line in (None if finding.reason == said else finding.reason, sentence, finding.detail):
        if line:
            output.say(f"{margin}  {line}")


def _more(total: int, most: int | None) -> None:
    if most is not None and total > most:
        output.say((f"  and {total - most:,} more, which --all lists", QUIET))


@contextmanager
def _progress(paths: list[str]) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda size: None
        return
    from rich import progress

    is_known = all(Path(path).is_file() for path in paths)
    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    with progress.Progress("replaying", *columns, console=output.console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=sum(Path(path).stat().st_size for path in paths) if is_known else None)
        yield lambda size: bar.advance(task, size)
