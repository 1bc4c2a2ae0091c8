"""`tieout worker`."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.workspace import config_option, given_config
from tieout.errors import InputError

if TYPE_CHECKING:
    from tieout.worker.worker import Worker


@click.command()
@click.option("--temporal", metavar="HOST:PORT", help="Run each task as a workflow on this Temporal server.")
@click.option("--agent", "only", metavar="NAME", multiple=True, help="Run only this agent; may be repeated.")
@click.option(
    "--concurrency", default=4, show_default=True, metavar="N", help="Tasks at once, for each agent."
)
@click.option(
    "--lease",
    default="30s",
    show_default=True,
    metavar="TIME",
    help="How long this worker may be silent before its tasks go to another.",
)
@click.option("--drain", is_flag=True, help="Exit when no task is ready.")
@config_option
def worker(temporal: str | None, only: tuple[str, ...], concurrency: int, lease: str, drain: bool) -> None:
    """Run tasks: gate the plan, run the agent, reconcile its answer.

    tieout.toml names each agent's code, as in agents.trader = "desk:trade". Ctrl-C or SIGTERM lets the
    tasks under way finish; a second one stops them.

    \b
    Examples:
      tieout worker --drain
      tieout worker --temporal localhost:7233 --concurrency 16
    """
    from tieout.worker.worker import Worker
    from tieout.workspace.local import open

    if drain and temporal:
        raise InputError(
            "--drain does not go with --temporal: a fleet's tasks may come to any of its workers"
        )
    with open(given_config()) as workspace:
        made = Worker(workspace, only or None, concurrency=concurrency, lease=lease)
        with _logging(), _stopped_by_signals(made):
            if drain:
                made.drain()
            else:
                made.serve(temporal)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(output.printable(self.format(record), keep_lines=True), err=True)


@contextmanager
def _logging() -> Iterator[None]:
    log, handler = logging.getLogger("tieout.worker"), _Lines()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _stopped_by_signals(worker: "Worker") -> Iterator[None]:
    def stop(*_: object) -> None:
        for number in before:
            signal.signal(number, signal.default_int_handler)
        worker.stop()

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in before:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
