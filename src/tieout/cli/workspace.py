"""`tieout init`, and how other commands open the workspace."""

import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tieout.cli import output

if TYPE_CHECKING:
    from tieout.workspace.runtime import Runtime
    from tieout.workspace.workspace import Workspace

_CONFIG = "tieout.config"


def _remember(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        ctx.meta[_CONFIG] = value


config_option = click.option(
    "--config", metavar="FILE", expose_value=False, callback=_remember, help="The workspace's tieout.toml."
)


def given_config() -> str | None:
    """--config, from after the command or before it."""
    ctx = click.get_current_context()
    return ctx.meta.get(_CONFIG) or ctx.find_root().params.get("config")


def open_workspace() -> "Workspace":
    """The workspace, closed when the command ends."""
    from tieout.workspace.local import LocalWorkspace

    return LocalWorkspace(open_runtime())


def open_runtime() -> "Runtime":
    """The workspace's database, keys and settings, closed when the command ends."""
    from tieout.workspace import local

    runtime = click.get_current_context().with_resource(closing(local.open_runtime(given_config())))
    runtime.on_notice = partial(_send_notices_apart, runtime)
    return runtime


def _send_notices_apart(runtime: "Runtime") -> None:
    """In a process of its own, so that a slow mail server does not hold up this one's exit code."""
    if runtime.courier.targets:
        command = [
            sys.executable,
            "-P",
            "-m",
            "tieout",
            "notices",
            "send",
            "--due",
            "--config",
            str(runtime.config.path),
        ]
        quiet = subprocess.DEVNULL
        try:
            subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        except OSError as error:
            output.warn(f"notices wait in the outbox ({error.strerror}); `tieout notices send` delivers them")


@click.command()
@click.option("--database", metavar="URL", help="The store; by default SQLite, in .tieout/.")
@click.option("--origin", metavar="NAME", help="The ledger's name in checkpoints; by default a random one.")
@config_option
@output.json_option
def init(database: str | None, origin: str | None, as_json: bool) -> None:
    """Make a workspace in this folder.

    A workspace keeps the ledger, the reviewers' queue and the limits that processes share. This command
    writes tieout.toml, and puts a database and the keys that sign the ledger in .tieout/.

    \b
    Examples:
      tieout init
      tieout init --database 'postgresql://tieout:${PASSWORD}@db/tieout'
    """
    from tieout.workspace import config, create

    path = config.named_path(given_config()) or Path(config.FILE_NAME).absolute()
    made = create.create_workspace(path, database=database, origin=origin)
    if as_json:
        output.print_json({"config": str(made.path), "keys": str(made.keys)})
        return
    output.say(("Created", output.GOOD), f" a workspace at {made.path}")
    output.say(f"Its private keys are in {made.keys}; back them up with the database.")
    output.say("Next, register an agent: tieout agent add NAME")
    output.say("And a person who reviews it: tieout reviewer add NAME --key-out NAME.key")


def in_workspace() -> bool:
    """Whether one is named, or lies around the current folder."""
    from tieout.workspace.config import find

    return find(given_config()) is not None
