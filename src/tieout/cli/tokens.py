"""`tieout token`."""

import datetime as dt

import click
import msgspec

from tieout.cli import output
from tieout.cli.workspace import config_option, open_runtime
from tieout.documents import files, json_text
from tieout.values import durations


@click.group()
def token() -> None:
    """Make, list and revoke the tokens that the server accepts."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["agent", "reviewer", "auditor", "admin"], case_sensitive=False),
    help="By default that of the registered agent or reviewer.",
)
@click.option("--context", metavar="JSON", help="For an agent: the trusted context of its every action.")
@click.option("--conversation", metavar="ID", help="For an agent: the one it acts in; by default a new one.")
@click.option(
    "--any-conversation", is_flag=True, help="Let the agent open conversations, each with fresh caps."
)
@click.option("--expires", metavar="TIME", help='How long it lasts, such as "90d"; by default until revoked.')
@click.option("--out", metavar="FILE", help="Write the token here, with mode 0600, instead of printing it.")
@config_option
@output.json_option
def add(
    name: str,
    role: str | None,
    context: str | None,
    conversation: str | None,
    any_conversation: bool,
    expires: str | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Make a token and print it. Only its digest is stored, so it cannot be shown again.

    \b
    Examples:
      tieout token add trader --context '{"role": "trader"}' --out trader.token
      tieout token add risk --expires 90d
      tieout token add outside-audit --role auditor
    """
    from tieout.workspace.access import tokens

    lifetime = None if expires is None else dt.timedelta(seconds=durations.given(expires, "--expires"))
    out = None if out == files.STDIN else out
    made, secret = tokens.add(
        open_runtime(),
        name,
        role,
        context=None if context is None else json_text.loads(context, "--context"),
        conversation=conversation,
        any_conversation=any_conversation,
        lifetime=lifetime,
        out=out,
    )
    if as_json:
        output.print_json(msgspec.structs.asdict(made) | ({"file": out} if out else {"token": secret}))
    elif out:
        output.say(f"The {made.role} token {made.id} of {name} is in {out}, and nowhere else.")
    else:
        output.say(f"The {made.role} token {made.id} of {name}, shown only this once:", stderr=True)
        click.echo(secret)


@token.command("list")
@config_option
@output.json_option
def list_tokens(as_json: bool) -> None:
    """List every token with its holder, role and state.

    \b
    Example:
      tieout token list
    """
    from tieout.workspace.access import tokens

    found = tokens.states(open_runtime())
    if as_json:
        output.print_json([msgspec.structs.asdict(each) | {"state": state} for each, state in found])
    elif not found:
        output.say("No tokens yet. Make one: tieout token add NAME")
    else:
        rows = [
            (t.id, t.name, t.role, output.status(state), output.when(t.created), output.when(t.expires))
            for t, state in found
        ]
        output.print_table(["id", "holder", "role", "state", "made (UTC)", "expires"], rows)


@token.command()
@click.argument("token_id", metavar="ID")
@output.reason_option
@config_option
@output.json_option
def revoke(token_id: str, reason: str, as_json: bool) -> None:
    """End a token at once, on every server, with the sign-ins made with it.

    \b
    Example:
      tieout token revoke 3fa85f6457b3 --reason "It was in a log."
    """
    from tieout.workspace.access import tokens

    revoked = tokens.revoke(open_runtime(), token_id, reason)
    if as_json:
        output.print_json(revoked)
    else:
        output.say(
            f"The {revoked.role} token {revoked.id} of {revoked.name} is ", output.status("revoked"), "."
        )
