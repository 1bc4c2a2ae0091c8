"""`tieout ledger` and `tieout trust`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from tieout.cli import output
from tieout.cli.output import Exit
from tieout.cli.reconcile import print_verdict
from tieout.cli.workspace import config_option, open_workspace
from tieout.documents import files, json_text
from tieout.values import durations
from tieout.values.plurals import counted

if TYPE_CHECKING:
    from tieout.views.entries import EntryDetail, Listing


def page_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --before and --limit to a command that lists entries."""
    before = click.option("--before", type=int, metavar="INDEX", help="The page that follows this entry.")
    limit = click.option("--limit", default=50, show_default=True, help="Entries on a page, up to 1,000.")
    return before(limit(command))


@click.group()
def ledger() -> None:
    """Search the ledger, and export it for an auditor."""


@ledger.command("list")
@click.option("--agent", metavar="NAME", help="Only this agent's entries.")
@click.option("--kind", metavar="KIND", help="Such as verdict, gate, review, key or profile.")
@click.option("--status", metavar="STATUS", help="Such as CERTIFIED, REJECTED or deny.")
@click.option("--since", metavar="TIME", help="From this ISO date or time; UTC unless it has an offset.")
@click.option("--until", metavar="TIME", help="Up to, and not including, this one.")
@click.option(
    "--search", metavar="WORDS", help="Words of a subject, tool, conversation, rule, result or reason."
)
@page_options
@config_option
@output.json_option
def list_entries(as_json: bool, **filters: Any) -> None:
    """Find entries, newest first.

    \b
    Example:
      tieout ledger list --agent trader --status LOGGED --since 2026-03-01
    """
    print_listings(open_workspace().entries(**filters), filters["limit"], as_json)


@ledger.command()
@click.argument("index", type=int)
@config_option
@output.json_option
def show(index: int, as_json: bool) -> None:
    """Show one entry, which is verified as it is read.

    \b
    Example:
      tieout ledger show 7
    """
    detail = open_workspace().entry(index)
    if as_json:
        output.print_json(detail)
    else:
        print_entry(detail)
    sys.exit(Exit.FAILED if detail.fault else Exit.PASSED)


@ledger.command()
@click.argument("file")
@config_option
@output.json_option
def export(file: str, as_json: bool) -> None:
    """Write the whole ledger as JSON Lines, one entry a line.

    \b
    Example:
      tieout ledger export ledger.jsonl
    """
    count = open_workspace().export_ledger(file)
    if file == files.STDIN:
        return
    if as_json:
        output.print_json({"file": file, "entries": count})
    else:
        output.say(f"Wrote {count:,} entries to {file}.")


@ledger.command()
@config_option
@output.json_option
def checkpoint(as_json: bool) -> None:
    """Print the ledger's size and root, signed.

    Keep it where the ledger's operators cannot change it. `verify --checkpoint` then exposes a deleted
    tail or a rewritten history.

    \b
    Example:
      tieout ledger checkpoint > checkpoint.txt
    """
    note = open_workspace().checkpoint()
    if as_json:
        output.print_json({"checkpoint": note})
    else:
        click.echo(note.encode(), nl=False)


@ledger.command()
@click.argument("index", type=int, required=False)
@click.option("--since", metavar="CHECKPOINT", help="Also prove that the ledger extends this checkpoint.")
@config_option
@output.json_option
def bundle(index: int | None, since: str | None, as_json: bool) -> None:
    """Print one entry, by default the newest, with its proof.

    The bundle verifies on its own, and shows nothing of any other entry.

    \b
    Example:
      tieout ledger bundle 7 --since checkpoint.txt > bundle.json
    """
    output.print_json(open_workspace().bundle(index, since=since))


@click.group()
def trust() -> None:
    """The public keys that an auditor verifies with."""


@trust.command("export")
@click.option(
    "--note-keys", is_flag=True, help="Print the attestor's keys as checkpoint witnesses take them."
)
@config_option
@output.json_option
def export_trust(note_keys: bool, as_json: bool) -> None:
    """Print the public keys, each with its holder and role.

    \b
    Example:
      tieout trust export > trust.json
    """
    from tieout.evidence.checkpoints import verifier_key

    exported = open_workspace().trust()
    if not note_keys:
        output.print_json(exported)
        return
    attestors = [key for key in exported["keys"] if key["role"] == "attestor" and key["state"] != "revoked"]
    lines = [verifier_key(exported["origin"], key["public_key"]) for key in attestors]
    if as_json:
        output.print_json(lines)
    else:
        click.echo("\n".join(lines))


def print_listings(listings: list["Listing"], limit: int, as_json: bool) -> None:
    """Print a page of entries. If it is full, say how to get the next."""
    if as_json:
        output.print_json(listings)
    elif not listings:
        output.say("No entry matches.")
    else:
        rows = [
            (
                str(e.index),
                output.when(e.time),
                e.kind,
                e.agent or "",
                output.status(e.status or ""),
                e.summary,
            )
            for e in listings
        ]
        output.print_table(["entry", "time (UTC)", "kind", "agent", "status", ""], rows)
        if len(listings) == limit and listings[-1].index:
            output.say((f"For older entries add --before {listings[-1].index}", output.QUIET))


def print_heading(detail: "EntryDetail") -> None:
    """Which entry it is, and whether it verifies."""
    output.say((f"Entry {detail.index}", "bold"), f", {detail.kind}, {output.when(detail.time)} UTC")
    if detail.erased_by is not None:
        output.say(f"Its content was erased by entry {detail.erased_by}.")
    elif detail.fault:
        output.say(("DOES NOT VERIFY", output.BAD), f": {detail.fault}")
    else:
        output.say("Verified; signed by " + ", ".join(signature.name for signature in detail.signatures))


def print_entry(detail: "EntryDetail") -> None:
    """Print an entry's heading and, unless it was erased, its content."""
    print_heading(detail)
    if detail.erased_by is not None:
        return
    if (verdict := detail.verdict) is not None:
        subject = json_text.dumps(detail.subject).decode()
        output.say(f"{verdict.agent} on {subject}, under {verdict.profile} version {verdict.profile_version}")
        if detail.conversation:
            output.say(f"In the conversation {detail.conversation}")
        if detail.sentence:
            output.say(f'It said: "{detail.sentence}"')
        print_verdict(verdict)
    elif detail.kind == "escalation" and not detail.fault:
        _print_escalation(detail.body)
    else:
        output.print_text(json_text.dumps_pretty(detail.body).decode())


def _print_escalation(body: dict[str, Any]) -> None:
    limit = body["limit"]
    output.say(
        f"{body['agent']} reached the limit of {counted(limit['faults'], 'fault')} within "
        f"{durations.in_words(float(limit['seconds']))}, which counts: {', '.join(limit['count'])}."
    )
    rows = [(str(entry["index"]), output.when(entry["time"]), entry["kind"]) for entry in body["faults"]]
    output.print_table(["entry", "time (UTC)", "kind"], rows, indent=2)
