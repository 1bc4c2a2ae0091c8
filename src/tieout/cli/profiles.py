"""`tieout profile`."""

import click

from tieout.cli import output
from tieout.cli.workspace import config_option, open_workspace


@click.group()
def profile() -> None:
    """Store and read the profiles that claims are checked by."""


@profile.command()
@click.argument("file")
@config_option
@output.json_option
def put(file: str, as_json: bool) -> None:
    """Store a new version of a profile.

    \b
    Example:
      tieout profile put portfolio.toml
    """
    stored = open_workspace().put_profile(file)
    for warning in stored.warnings:
        output.warn(warning)
    if as_json:
        output.print_json(stored)
    else:
        output.say(f"The profile {stored.name} is at version {stored.version}.")


@profile.command("list")
@config_option
@output.json_option
def list_profiles(as_json: bool) -> None:
    """List the profiles with their current version.

    \b
    Example:
      tieout profile list
    """
    profiles = open_workspace().profiles()
    if as_json:
        output.print_json(profiles)
    elif not profiles:
        output.say("No profiles yet. Store one: tieout profile put FILE")
    else:
        rows = [(each.name, str(each.version), output.when(each.time)) for each in profiles]
        output.print_table(["profile", "version", "stored (UTC)"], rows)


@profile.command()
@click.argument("name")
@click.option("--version", type=int, help="An earlier version.")
@config_option
@output.json_option
def show(name: str, version: int | None, as_json: bool) -> None:
    """Print a stored profile.

    \b
    Example:
      tieout profile show portfolio --version 1
    """
    stored = open_workspace().profile(name, version)
    if as_json:
        output.print_json(stored)
    else:
        output.print_text(stored.text)


@profile.command()
@click.argument("name")
@config_option
@output.json_option
def history(name: str, as_json: bool) -> None:
    """List a profile's versions, with what changed in each.

    \b
    Example:
      tieout profile history portfolio
    """
    import difflib

    versions = open_workspace().profile_history(name)
    if as_json:
        output.print_json(versions)
        return
    for position, stored in enumerate(versions):
        output.say(
            (f"version {stored.version}", "bold"), f"  {output.when(stored.time)} UTC, entry {stored.entry}"
        )
        if position:
            changes = difflib.unified_diff(
                versions[position - 1].text.splitlines(), stored.text.splitlines(), n=0
            )
            for line in list(changes)[2:]:
                if not line.startswith("@@"):
                    output.say((f"  {line}", "green" if line.startswith("+") else "red"))
