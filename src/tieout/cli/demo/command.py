"""The `demo` command."""

import os
import tempfile
from pathlib import Path

import click

from tieout.cli import output
from tieout.errors import InputError, needs_extra


@click.command()
@click.option("--keep", metavar="DIR", help="Leave the demo's workspace in this new or empty folder.")
@click.option("--serve", is_flag=True, help="Then open the reviewers' console on the demo's data.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="With --serve; by default any free one.",
)
def demo(keep: str | None, serve: bool, port: int) -> None:
    """See tieout work on a small example, in a few seconds.

    \b
    Examples:
      tieout demo --keep playground
      tieout demo --serve
    """
    from tieout.cli.demo import drill, gate, reconcile, replay, second_tries

    if serve:  # Before any work, in case the extra is missing.
        with needs_extra("server"):
            from tieout.cli.demo import serve as console
    os.environ.pop("TIEOUT_DATABASE_URL", None)  # The demo must never write to a real ledger.
    folder = _empty_folder(keep) if keep else _scratch_folder()
    with reconcile.set_up(folder) as workspace:
        reconcile.run(workspace, folder)
        for step in (gate, second_tries, replay, drill):
            output.say()
            step.run(folder)
        if keep:
            output.say()
            output.say(f"The workspace is in {keep}. From there, try: tieout ledger list")
        if serve:
            console.run(workspace, folder, port)


def _scratch_folder() -> Path:
    return Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory(prefix="tieout-demo-")))


def _empty_folder(name: str) -> Path:
    folder = Path(name).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{name}: the folder is not empty; give a new one")
    except OSError as error:
        raise InputError(f"{name}: cannot be created: {error.strerror}") from error
    return folder
