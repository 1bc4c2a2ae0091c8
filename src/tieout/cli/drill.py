"""`tieout drill`, and the arguments and progress that `tieout receipt verify` shares with it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tieout.cli import output, receipt_view
from tieout.documents import files
from tieout.drills import run
from tieout.drills.watcher import Watcher

if TYPE_CHECKING:
    from rich.progress import Progress

F = TypeVar("F", bound=Callable[..., Any])


_INPUTS = (
    click.argument("baseline", required=False),
    click.argument("export", required=False),
    click.option(
        "--key", metavar="COLUMN", multiple=True, help="Identifies a row; repeat it for several columns."
    ),
    click.option("--profile", metavar="FILE", help="Tolerances, in TOML. Without one, values must be equal."),
    click.option("--plan", metavar="FILE", help="Several tables, databases or renamed columns, in TOML."),
    click.option("--attachment-root", metavar="DIR", help="The folder of an ExitDrill export's attachments."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, where 1,234 leaves it open.",
    ),
    click.option(
        "--dates", type=click.Choice(["dmy", "mdy"]), help="The order, where 03/04/2026 leaves it open."
    ),
    click.option(
        "--encoding", metavar="NAME", help="Of a CSV file that is not Unicode; windows-1252 by default."
    ),
    click.option(
        "--memory-mib",
        type=click.IntRange(run.LEAST_MEMORY_MIB, 2**30),
        default=run.MEMORY_MIB,
        metavar="N",
        help=f"Tables spill to disk past this much memory; {run.MEMORY_MIB} by default.",
    ),
)


def input_options(command: F) -> F:
    """The arguments of `run.prepare`, and `memory_mib`."""
    for option in reversed(_INPUTS):
        command = option(command)
    return command


@click.command()
@input_options
@click.option(
    "--out", metavar="RECEIPT", required=True, help="Where to write the receipt, which holds counts alone."
)
@click.option("--differences", metavar="FILE", help="Write the rows and fields at fault, as CSV.")
@output.html_option
@output.json_option
def drill(
    out: str, differences: str | None, html: str | None, memory_mib: int, as_json: bool, **inputs: Any
) -> None:
    """Compare an export with a baseline, and write a receipt.

    BASELINE and EXPORT are tables (CSV, TSV, Excel, JSON Lines or Parquet) with --key, and ExitDrill
    documents without. Exits 1 if anything is missing or invalid, and 3 if coverage is not complete.

    \b
    Examples:
      tieout drill before.csv after.xlsx --key id --out receipt.json --differences faults.csv
      tieout drill --plan migration.toml --out receipt.json --html report.html
      tieout drill baseline.json export.json --attachment-root files --out receipt.json
    """
    job = run.prepare(**inputs)
    outputs = [out, differences, html, files.STDIN if as_json and out != files.STDIN else None]
    files.check_outputs([*job.files(), inputs["plan"]], outputs)
    with watching() as watcher:
        receipt = run.run(job, differences, memory_mib, watcher)
    if html:
        from tieout.reports.receipt import write_receipt

        write_receipt(html, receipt)
    receipt.save(out)
    if as_json and out != files.STDIN:
        output.print_json(receipt)
    elif files.STDIN not in outputs:
        receipt_view.print_receipt(receipt)
        if receipt.payload.observed_remediation_signals and not differences:
            output.say(("Add --differences FILE to see the rows and fields at fault.", output.QUIET))
    sys.exit(receipt_view.exit_code(receipt))


class _Terminal(Watcher):
    def __init__(self, progress: "Progress | None") -> None:
        self._progress, self.shows_progress = progress, progress is not None
        self.warnings: list[str] = []

    def begin(self, step: str) -> None:
        if self._progress:
            self._progress.reset(self._progress.task_ids[0], description=output.printable(step))

    def advance(self, share: float) -> None:
        if self._progress:
            self._progress.update(self._progress.task_ids[0], completed=share)

    def warn(self, message: str) -> None:
        self.warnings.append(message)


@contextmanager
def watching() -> Iterator[Watcher]:
    """Progress on a terminal, then the warnings. SIGTERM acts as Ctrl-C, so no copy of the data stays."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
            )
        watcher = _Terminal(stack.enter_context(_progress()) if sys.stderr.isatty() else None)
        yield watcher
    for warning in watcher.warnings:
        output.warn(warning)


def _progress() -> "Progress":
    from rich import progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(
        *columns, console=output.console(stderr=True), transient=True, redirect_stdout=False
    )
    bar.add_task("starting", total=1)
    return bar
