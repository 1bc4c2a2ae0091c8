"""`tieout agent`, `tieout reviewer` and `tieout key`."""

from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.ledger import page_options, print_listings
from tieout.cli.review import ruling_options
from tieout.cli.workspace import config_option, open_workspace

if TYPE_CHECKING:
    from tieout.evidence.trust import Key

_key_out = click.option("--key-out", metavar="FILE", help="Write a new private key here, with mode 0600.")
_public_key = click.option(
    "--public-key", metavar="BASE64", help="Use an Ed25519 key that is held elsewhere."
)


@click.group()
def agent() -> None:
    """Register agents, see how they stand, and reinstate them."""


@agent.command("add")
@click.argument("name")
@_key_out
@_public_key
@config_option
@output.json_option
def add_agent(name: str, key_out: str | None, public_key: str | None, as_json: bool) -> None:
    """Register an agent. It needs a key only if it is to sign claims.

    \b
    Examples:
      tieout agent add support
      tieout agent add trader --key-out trader.key
    """
    added = open_workspace().add_agent(name, key_out, public_key=public_key)
    if as_json or key_out or public_key:
        _print_key(added, key_out, as_json)
    else:
        output.say(f"The agent {name} is registered, and can use the gate.")
        output.say(
            f"If it is to sign claims too, give it a key: tieout key rotate {name} --key-out {name}.key"
        )


@agent.command("list")
@config_option
@output.json_option
def list_agents(as_json: bool) -> None:
    """List the agents with their status.

    \b
    Example:
      tieout agent list --json
    """
    agents = open_workspace().agents()
    if as_json:
        output.print_json(agents)
    elif not agents:
        output.say("No agents yet. Add one: tieout agent add NAME")
    else:
        rows = []
        for each in agents:
            note = (
                f"by request {each.suspended_by}" if each.suspended_by else "watched" if each.watched else ""
            )
            rows.append((each.name, output.status(each.status), note))
        output.print_table(["agent", "status", ""], rows)


@agent.command()
@click.argument("name")
@page_options
@config_option
@output.json_option
def history(name: str, before: int | None, limit: int, as_json: bool) -> None:
    """Show an agent's ledger entries, newest first.

    \b
    Example:
      tieout agent history trader --limit 20
    """
    print_listings(open_workspace().entries(agent=name, before=before, limit=limit), limit, as_json)


@agent.command()
@click.argument("name")
@ruling_options
@config_option
@output.json_option
def reinstate(name: str, key: str, reason: str, as_json: bool) -> None:
    """End an agent's suspension.

    \b
    Example:
      tieout agent reinstate trader --key risk.key --reason "The price feed is fixed."
    """
    from tieout.evidence.keys import Signer

    reinstated = open_workspace().reinstate(name, reviewer=Signer.load(key), reason=reason)
    if as_json:
        output.print_json(reinstated)
    else:
        output.say(f"{name} is ", output.status(reinstated.status), " again.")


@click.group()
def reviewer() -> None:
    """Register the people who decide on requests."""


@reviewer.command("add")
@click.argument("name")
@_key_out
@_public_key
@config_option
@output.json_option
def add_reviewer(name: str, key_out: str | None, public_key: str | None, as_json: bool) -> None:
    """Register a reviewer and their key.

    \b
    Example:
      tieout reviewer add risk --key-out risk.key
    """
    _print_key(open_workspace().add_reviewer(name, key_out, public_key=public_key), key_out, as_json)


@click.group()
def key() -> None:
    """List, rotate and revoke keys."""


@key.command("list")
@config_option
@output.json_option
def list_keys(as_json: bool) -> None:
    """List every key with its holder and state, and warn of those in use for 90 days.

    \b
    Example:
      tieout key list
    """
    from tieout.values.timestamps import utc_now
    from tieout.workspace.access.key_rotation import age_warning, is_unheld

    keys = open_workspace().keys()
    if as_json:
        output.print_json(keys)
    else:
        rows = [
            (k.name, k.role, output.status(k.state), output.when(k.since), output.when(k.until), k.id)
            for k in keys
        ]
        output.print_table(["holder", "role", "state", "since (UTC)", "until", "id"], rows)
        if unheld := [each.name for each in keys if each.state == "active" and is_unheld(each)]:
            note = f"Nobody holds the key of an agent that was added without one: {', '.join(unheld)}"
            output.say((note, output.QUIET))
    for warning in filter(None, (age_warning(each, utc_now()) for each in keys)):
        output.warn(warning)


@key.command()
@click.argument("name")
@_key_out
@_public_key
@click.option("--pending", is_flag=True, help="Only add the key; `key activate` puts it in use later.")
@config_option
@output.json_option
def rotate(name: str, key_out: str | None, public_key: str | None, pending: bool, as_json: bool) -> None:
    """Give a holder a new key. The old one may sign for 24 hours more.

    NAME is an agent, a reviewer, reconciler or attestor.

    \b
    Examples:
      tieout key rotate trader --key-out trader-2.key
      tieout key rotate attestor --pending
    """
    _print_key(
        open_workspace().rotate_key(name, key_out, public_key=public_key, pending=pending), key_out, as_json
    )


@key.command()
@click.argument("key_id", metavar="ID")
@config_option
@output.json_option
def activate(key_id: str, as_json: bool) -> None:
    """Put a pending key in use.

    \b
    Example:
      tieout key activate 5f0c2a1e9d3b47c68a10e2f4b6d8c093
    """
    _print_key(open_workspace().activate_key(key_id), None, as_json)


@key.command()
@click.argument("key_id", metavar="ID")
@output.reason_option
@config_option
@output.json_option
def revoke(key_id: str, reason: str, as_json: bool) -> None:
    """End a key at once. What it signed before still verifies, with a warning.

    \b
    Example:
      tieout key revoke 5f0c2a1e9d3b47c68a10e2f4b6d8c093 --reason "It was in a log."
    """
    _print_key(open_workspace().revoke_key(key_id, reason=reason), None, as_json)


def _print_key(key: "Key", key_out: str | None, as_json: bool) -> None:
    if as_json:
        output.print_json(key)
        return
    holder = key.name if key.name == key.role else f"{key.role} {key.name}"
    output.say(f"The key {key.id} of the {holder} is ", output.status(key.state), ".")
    if key_out:
        output.say(f"Its private half is in {key_out}, and nowhere else.")
