"""`tieout erase`."""

import datetime as dt
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.output import CAUTION, QUIET, Exit
from tieout.cli.workspace import config_option, open_runtime
from tieout.errors import InputError
from tieout.values import timestamps
from tieout.values.plurals import counted

if TYPE_CHECKING:
    from tieout.workspace.erasure.eraser import Erased
    from tieout.workspace.erasure.selectors import Selector
    from tieout.workspace.runtime import Runtime

_MOST_SHOWN = 20


@click.command()
@click.option("--conversation", metavar="ID", help="Everything of this conversation.")
@click.option("--subject", metavar="KEY=VALUE", help="Whatever has this value under this key, at any depth.")
@click.option("--containing", metavar="TEXT", help="Whatever holds this text, in any case.")
@click.option("--before", metavar="DATE", help="Whatever is older; in UTC unless it has an offset.")
@click.option("--key", required=True, metavar="FILE", help="The reviewer's private key.")
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why. It stays in the ledger, so name no person."
)
@click.option("--dry-run", is_flag=True, help="Say what would be erased, and change nothing.")
@config_option
@output.json_option
def erase(key: str, reason: str, dry_run: bool, as_json: bool, **selectors: str | None) -> None:
    """Erase personal data from the workspace, for good.

    An erased entry keeps its place, kind, time and digests, so the ledger still verifies. With no
    selector, it erases what is older than `retention` in tieout.toml. It exits 3 if something that was
    selected must stay, such as the evidence of a pending request.

    \b
    Example:
      tieout erase --subject customer=4711 --key risk.key --reason "Request 2026-017" --dry-run
    """
    from tieout.evidence.keys import Signer
    from tieout.workspace.erasure import eraser

    runtime = open_runtime()
    given = {name: value for name, value in selectors.items() if value is not None}
    result = eraser.erase(runtime, _selector(runtime, given), Signer.load(key), reason, dry_run=dry_run)
    if as_json:
        output.print_json(result)
    else:
        _print(result, dry_run)
        if result.conversation_ids and given.keys() & {"subject", "containing"}:
            output.say(f"Found in the conversations: {_first(result.conversation_ids)}")
            output.say("Any other entries of these stay. To erase them, give each id to --conversation.")
        if result.erasure is not None and not runtime.database.is_sqlite:
            output.say(("PostgreSQL keeps the old rows on disk until you run VACUUM FULL.", QUIET))
    sys.exit(Exit.NO_VERDICT if result.kept else Exit.PASSED)


def _selector(runtime: "Runtime", given: dict[str, str]) -> "Selector":
    from tieout.workspace.erasure.selectors import Selector

    if len(given) > 1 or not (given or runtime.config.retention):
        raise InputError(
            "give one of --conversation, --subject, --containing and --before, "
            'or none with a setting such as retention = "365d" in tieout.toml'
        )
    if not given:
        return Selector(
            before=timestamps.stamp(runtime.clock() - dt.timedelta(seconds=runtime.config.retention))
        )
    [(name, text)] = given.items()
    if not any(char.isprintable() and not char.isspace() for char in text):
        raise InputError(f"--{name}: is empty")
    if name == "before":
        return Selector(before=timestamps.stamp(timestamps.parse(text, "--before")))
    if name != "subject":
        return Selector(conversation=text) if name == "conversation" else Selector(containing=text)
    subject, _, value = (part.strip() for part in text.partition("="))
    if not (subject and value):
        raise InputError("--subject: expected a key and its value, such as customer=4711")
    return Selector(subject=(subject, value))


def _print(result: "Erased", dry_run: bool) -> None:
    what = (
        f"{counted(len(result.entries), 'entry', 'entries')}, "
        f"{counted(result.conversations, 'stored conversation')} and {counted(result.tasks, 'task')}"
    )
    if dry_run:
        output.say(f"This would erase {what}. Nothing was changed.")
    else:
        output.say(
            "Nothing was erased." if result.erasure is None else f"Entry {result.erasure} erased {what}."
        )
    if result.entries:
        output.say((f"Entries: {_first(result.entries)}", QUIET))
    for kept in result.kept:
        output.say(("kept", CAUTION), f"  entry {kept.entry}: {kept.reason}")
    if result.kept:
        output.say("If a request or a task keeps an entry, run this again once it is decided or has ended.")


def _first(items: Sequence[object]) -> str:
    more = " and more; --json lists all" if len(items) > _MOST_SHOWN else ""
    return ", ".join(map(str, items[:_MOST_SHOWN])) + more
