"""`tieout review` and `tieout notices`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
import msgspec

from tieout.cli import output
from tieout.cli.ledger import print_entry, print_heading
from tieout.cli.output import Exit
from tieout.cli.workspace import config_option, open_runtime, open_workspace
from tieout.documents import json_text
from tieout.errors import InputError

if TYPE_CHECKING:
    from tieout.views.entries import EntryDetail
    from tieout.views.requests import Request, RequestDetail

_MOST_EVIDENCE = 5

_seen_option = click.option(
    "--seen",
    type=int,
    metavar="ENTRY",
    help="The newest evidence that you saw, as `review show` gives it. If more joined, nothing is decided.",
)


def ruling_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --key and --reason to a command by which a reviewer decides."""
    key = click.option("--key", required=True, metavar="FILE", help="The reviewer's private key.")
    return key(output.reason_option(command))


@click.group()
def review() -> None:
    """Decide on requests to suspend an agent, and on held actions."""


@review.command("list")
@click.option("--all", "everything", is_flag=True, help="Decided requests too.")
@config_option
@output.json_option
def list_requests(everything: bool, as_json: bool) -> None:
    """List the pending requests, oldest first.

    \b
    Example:
      tieout review list
    """
    requests = open_workspace().requests(None if everything else "pending")
    if as_json:
        output.print_json(requests)
    elif not requests:
        output.say("Nothing waits for a reviewer.")
    else:
        rows = [
            (r.id, r.kind, r.agent, output.status(r.status), output.when(r.time), r.summary) for r in requests
        ]
        output.print_table(["id", "kind", "agent", "status", "opened (UTC)", ""], rows)


@review.command()
@click.argument("request_id", metavar="ID")
@config_option
@output.json_option
def show(request_id: str, as_json: bool) -> None:
    """Show a request with its evidence, which is verified as it is read.

    \b
    Example:
      tieout review show r7
    """
    from tieout.workspace.ledger.evidence import worst_first
    from tieout.workspace.local import LocalWorkspace

    runtime = open_runtime()
    workspace = LocalWorkspace(runtime)
    request = workspace.request(request_id)
    worst = [each.entry for each in worst_first(runtime, request.entries)[:_MOST_EVIDENCE]]
    shown = worst if request.entry in worst else [*worst[:-1], request.entry]
    evidence = [workspace.entry(index) for index in shown]
    if as_json:
        output.print_json(msgspec.structs.asdict(request) | {"evidence": evidence})
    else:
        _print_request(request, evidence)
    sys.exit(Exit.FAILED if any(detail.fault for detail in evidence) else Exit.PASSED)


def _print_request(request: "RequestDetail", evidence: list["EntryDetail"]) -> None:
    question = f"Suspend {request.agent}?" if request.kind == "suspension" else f"Let {request.agent} act?"
    output.say((f"Request {request.id}: {question}", "bold"), "  ", output.status(request.status))
    if len(request.entries) > 1:
        output.say(f"It rests on {len(request.entries):,} entries. The worst come first.")
    for detail in evidence:
        output.say()
        is_readable_action = detail.kind == "gate" and detail.erased_by is None and not detail.fault
        (_print_action if is_readable_action else print_entry)(detail)
    output.say()
    if rest := len(request.entries) - len(evidence):
        output.say(f"{rest:,} more are not shown: tieout agent history {request.agent}")
    if request.reviewer:
        output.say(
            f"Decided by {request.reviewer} at {output.when(request.decided_time)} UTC: {request.reason}"
        )
    else:
        options = f"--seen {request.entries[-1]} --key FILE --reason TEXT"
        output.say(f"To decide: tieout review approve|reject {request.id} {options}")


def _print_action(detail: "EntryDetail") -> None:
    """What the agent wants to do, and why it was stopped. Nothing that an approval would cover is cut."""
    from tieout.cli.gate import print_findings
    from tieout.gate.decision import Finding

    print_heading(detail)
    action = detail.body["action"]
    if conversation := detail.body["conversation"]:
        output.say(f"In the conversation {conversation}")
    if action["context"]:
        output.say(f"Its context: {json_text.dumps(action['context']).decode()}")
    if action["text"]:
        output.say(f'It {"wants to reply" if action.get("reply") else "said"}: "{action["text"]}"')
    if action["tool"]:
        output.say("It wants to call ", (action["tool"], "bold"), " with:")
        output.print_text(json_text.dumps_pretty(action["args"]).decode())
    print_findings(msgspec.convert(detail.body["findings"], list[Finding]), indent=2)
    output.say((f"The facts and counts behind it: tieout ledger show {detail.index}", output.QUIET))


@review.command()
@click.argument("request_id", metavar="ID")
@ruling_options
@_seen_option
@config_option
@output.json_option
def approve(request_id: str, key: str, reason: str, seen: int | None, as_json: bool) -> None:
    """Approve a request.

    If it is for a held action, the agent may make that call once. If it is for a suspension, the agent is
    suspended.

    \b
    Example:
      tieout review approve r7 --key risk.key --reason "It overstated the account."
    """
    from tieout.evidence.keys import Signer

    _print_decided(
        open_workspace().approve(request_id, reviewer=Signer.load(key), reason=reason, seen=seen), as_json
    )


@review.command()
@click.argument("request_id", metavar="ID")
@ruling_options
@_seen_option
@config_option
@output.json_option
def reject(request_id: str, key: str, reason: str, seen: int | None, as_json: bool) -> None:
    """Reject a request.

    If it is for a held action, that call is denied. If it is for a suspension, the agent stays active, and is
    marked as watched.

    \b
    Example:
      tieout review reject r7 --key risk.key --reason "The books were late, not the agent."
    """
    from tieout.evidence.keys import Signer

    _print_decided(
        open_workspace().reject(request_id, reviewer=Signer.load(key), reason=reason, seen=seen), as_json
    )


def _print_decided(request: "Request", as_json: bool) -> None:
    if as_json:
        output.print_json(request)
        return
    approved = request.status == "approved"
    opening = f"Request {request.id} is {request.status}: {request.agent} "
    if request.kind != "suspension":
        output.say(opening, "may make this call once." if approved else "may not make this call.")
    elif approved:
        output.say(opening, "is ", output.status("SUSPENDED"), ".")
    else:
        output.say(opening, "stays ", output.status("ACTIVE"), ", and is watched.")


@click.group()
def notices() -> None:
    """See and deliver the notices that wait for reviewers."""


@notices.command("list")
@config_option
@output.json_option
def list_notices(as_json: bool) -> None:
    """List the notices that are not yet delivered.

    \b
    Example:
      tieout notices list
    """
    waiting = open_runtime().courier.waiting()
    if as_json:
        output.print_json(waiting)
    elif not waiting:
        output.say("The outbox is empty.")
    else:
        rows = [(str(each.entry), each.title, str(each.attempts), each.error or "") for each in waiting]
        output.print_table(["entry", "notice", "attempts", "last error"], rows)


@notices.command()
@click.option("--due", is_flag=True, help="Leave those whose next attempt is not yet due.")
@config_option
@output.json_option
def send(due: bool, as_json: bool) -> None:
    """Deliver the waiting notices. Exits 3 if any is left.

    A server retries by itself; without one, run this from cron.

    \b
    Example:
      tieout notices send --due
    """
    runtime = open_runtime()
    if not runtime.courier.targets:
        raise InputError(f'{runtime.config.path}: nowhere to send to; add notify = ["APPRISE_URL"]')
    delivered = runtime.courier.deliver(early=not due)
    waiting = runtime.courier.waiting()
    if as_json:
        output.print_json({"delivered": delivered, "waiting": len(waiting)})
    else:
        output.say(f"{delivered} delivered, {len(waiting)} waiting.")
    for error in dict.fromkeys(notice.error for notice in waiting if notice.error):
        output.warn(error)
    sys.exit(Exit.NO_VERDICT if waiting else Exit.PASSED)
