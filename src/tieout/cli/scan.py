"""`tieout scan`."""

import shlex
import sys
import tempfile
from typing import TYPE_CHECKING

import click

from tieout.cli import output, replay_view
from tieout.cli.gate import EXITS
from tieout.cli.output import QUIET
from tieout.values.plurals import counted

if TYPE_CHECKING:
    from tieout.replays.scanning.draft import DraftedRule
    from tieout.replays.scanning.run import Scan


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@output.html_option
@click.option("--draft", "folder", metavar="DIR", help="Write a policy to start from into this new folder.")
@replay_view.junit_option
@replay_view.all_option
@output.json_option
def scan(
    logs: tuple[str, ...],
    html: str | None,
    folder: str | None,
    junit: str | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Find false replies and repeated writes in logs, with no policy, and list the tools.

    A LOG is a file or folder in any format that `tieout replay` reads; - is standard input. Exits 1 if
    anything was found, and 3 if a part of the logs could not be checked.

    \b
    Example:
      tieout scan examples/support/conversations.jsonl --html report.html --draft policy
    """
    from tieout.cli import cores
    from tieout.replays.scanning.run import scan_logs
    from tieout.transcripts.logs import find_logs

    paths, draft = find_logs(logs), None
    reports = replay_view.ReportFiles(paths, html, junit, as_json=as_json)
    if folder is not None:
        from tieout.replays.scanning.draft import Draft

        draft = Draft(folder, click.get_current_context().with_resource(tempfile.TemporaryFile()))  # noqa: SIM115
    with replay_view.progress(paths) as advance, cores.several() as spread:
        result = scan_logs(
            paths, advance=advance, watch=reports.watch, learn=draft.learn if draft else None, spread=spread
        )
    rules = draft.write(result) if draft else []
    reports.write(result, "scan")
    if as_json:
        output.print_json(result)
    elif not reports.takes_stdout:
        _print_scan(result, None if everything else replay_view.FIRST)
        _print_draft(folder, rules, logs)
        reports.print_places()
    sys.exit(EXITS[result.verdict])


def _print_scan(result: "Scan", most: int | None) -> None:
    from tieout.replays import wording

    replay_view.print_headline(result)
    if result.tools:
        output.say()
        output.print_table(
            ["tool", "taken to", "calls", "failed", "unknown", "arguments"],
            (
                [
                    tool.name,
                    wording.EFFECTS[tool.effect],
                    *(f"{count:,}" for count in (tool.calls, tool.failures, tool.unknown)),
                    ", ".join(argument.name for argument in tool.arguments),
                ]
                for tool in result.tools
            ),
        )
    replay_view.print_findings(result, most)
    output.say()
    output.say((wording.SCAN_LIMITS, QUIET))


def _print_draft(folder: str | None, rules: list["DraftedRule"], logs: tuple[str, ...]) -> None:
    if folder is None:
        return
    output.say()
    if rules:
        rows = ([rule.id, f"{rule.fired:,} of {counted(rule.calls, 'call')}"] for rule in rules)
        output.print_table(["suggested rule", "would have fired on"], rows)
    output.say(f"The draft is in {folder}. Read it, then try it: tieout replay {shlex.join([folder, *logs])}")
