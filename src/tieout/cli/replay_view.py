"""The result of a replay or a scan in a terminal, and the report files that both can write."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.gate import STYLES
from tieout.cli.output import CAUTION, QUIET
from tieout.documents import files

if TYPE_CHECKING:
    from tieout.replays.result import LocatedFinding, Replay
    from tieout.reports.junit import ReplayTests
    from tieout.reports.replay import ReplayReport
    from tieout.transcripts.logs import Transcript

#: How many of each rule's findings are listed without --all.
FIRST = 3

all_option = click.option(
    "--all", "everything", is_flag=True, help=f"List every finding, not just {FIRST} of each rule."
)
junit_option = click.option("--junit", metavar="FILE", help="Write JUnit XML too, for a CI system to show.")


class ReportFiles:
    """The reports that were asked for. Their places are checked before any log is read."""

    def __init__(self, logs: list[str], html: str | None, junit: str | None, *, as_json: bool) -> None:
        files.check_outputs(logs, [html, junit, files.STDIN if as_json else None])
        self._reports: dict[str, ReplayReport | ReplayTests] = {}
        if html:
            from tieout.reports import replay

            self._reports[html] = replay.ReplayReport()
        if junit:
            from tieout.reports import junit as xml

            self._reports[junit] = xml.ReplayTests()
        self.takes_stdout = files.STDIN in self._reports

    def watch(self, transcript: "Transcript", part: "Replay") -> None:
        """Show each report a conversation, with that conversation's own result."""
        for report in self._reports.values():
            report.watch(transcript, part)

    def write(self, result: "Replay", command: str) -> None:
        """Write each report. `command` is "replay" or "scan"."""
        for path, report in self._reports.items():
            report.write(path, result, command)

    def print_places(self) -> None:
        """Say where the reports are, if there are any."""
        if self._reports:
            output.say()
            places = " and ".join(self._reports)
            output.say(f"The {'report is' if len(self._reports) == 1 else 'reports are'} in {places}.")


def print_headline(result: "Replay") -> None:
    """Print what was found, and how much was checked."""
    from tieout.replays import wording

    output.say((wording.headline(result), STYLES[result.verdict]))
    output.say((wording.checked(result), QUIET))


def print_rules(result: "Replay") -> None:
    """Print a table of the rules that have findings."""
    if rules := result.by_rule():
        output.say()
        output.print_table(
            ["rule", "findings", "refused by the tool", "source"],
            ([row.first.rule, f"{row.findings:,}", f"{row.attempts:,}", row.first.source] for row in rules),
        )


def print_findings(result: "Replay", most: int | None) -> None:
    """`most` is how many of each rule's findings to list."""
    from tieout.replays import wording

    for row in result.by_rule():
        output.say()
        output.say((row.first.rule, STYLES[row.first.verdict]), f"  {row.first.reason}")
        found = wording.of_rule(result, row.first.rule)
        for finding in found[:most]:
            print_finding(finding, row.first.reason)
        print_rest(len(found), most)
    if result.unsupported:
        output.say()
        output.say(("unsupported", CAUTION), f"  {wording.UNSUPPORTED}")
        for value in result.unsupported[:most]:
            output.say(f"  {value.span.text}  ", (wording.place(value), QUIET))
        print_rest(len(result.unsupported), most)
    _print_gaps(result, most)
    if result.findings or result.attempts or result.unchecked or result.unsupported:
        output.say()
        output.say((wording.NUMBERING, QUIET))


def _print_gaps(result: "Replay", most: int | None) -> None:
    from tieout.replays import wording

    if result.unchecked or result.damaged:
        output.say()
        output.say(("not checked", CAUTION))
    for rule, reason, found in wording.gaps(result):
        output.say(f"  {len(found):,} {rule}  {reason}")
        for finding in found[:most]:
            print_finding(finding, reason, indent=4)
    for damage in result.damaged[:most]:
        output.say(f"  damaged  {damage.message}")
    print_rest(len(result.damaged), most)


def print_finding(finding: "LocatedFinding", said: str, *, indent: int = 2) -> None:
    """`said` is the reason that stands above it."""
    from tieout.replays import wording

    margin = " " * indent
    output.say(margin, (wording.place(finding), QUIET), f"  {finding.tool}" if finding.tool else "")
    for line in (None if finding.reason == said else finding.reason, wording.quoted(finding), finding.detail):
        if line:
            output.say(f"{margin}  {line}")
    if finding.replay_only:
        output.say((f"{margin}  {wording.REPLAY_ONLY}", QUIET))


def print_rest(total: int, most: int | None) -> None:
    """Say how many of `total` items were left out, if only the first `most` were printed."""
    if most is not None and total > most:
        output.say((f"  and {total - most:,} more, which --all lists", QUIET))


@contextmanager
def progress(paths: list[str]) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of bytes read. On a terminal it moves a bar."""
    if not sys.stderr.isatty():
        yield lambda size: None
        return
    from rich import progress as bars

    is_known = all(Path(path).is_file() for path in paths)
    columns = (bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn())
    with bars.Progress("reading", *columns, console=output.console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=sum(Path(path).stat().st_size for path in paths) if is_known else None)
        yield lambda size: bar.advance(task, size)
