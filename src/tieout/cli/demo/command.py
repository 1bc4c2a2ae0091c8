"""The `demo` command."""

import os
import tempfile
from pathlib import Path

import click

from tieout.cli import output
from tieout.errors import InputError


@click.command()
@click.option("--keep", metavar="DIR", help="Leave the demo's workspace in this new or empty folder.")
def demo(keep: str | None) -> None:
    """See tieout work on a small example, in a few seconds.

    \b
    Example:
      tieout demo --keep playground
    """
    from tieout.cli.demo import reconcile

    os.environ.pop("TIEOUT_DATABASE_URL", None)  # The demo must never write to a real ledger.
    folder = _empty_folder(keep) if keep else _scratch_folder()
    with reconcile.set_up(folder) as workspace:
        reconcile.run(workspace, folder)
    if keep:
        output.say()
        output.say(f"The workspace is in {keep}. From there, try: tieout ledger list")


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
