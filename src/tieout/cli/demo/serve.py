"""The demo's last step: more for a reviewer to look at, and the console to look at it in."""

import logging
import shutil
import sqlite3
import sys
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from tieout.cli import output
from tieout.cli.serve import HOST
from tieout.evidence.keys import Signer
from tieout.scoring.profile import Profile
from tieout.server.running import Server
from tieout.workspace.access import tokens
from tieout.workspace.local import runtime_of
from tieout.workspace.workspace import Workspace

_EXAMPLE = Path(__file__).parent / "example" / "serve"
_HOLDINGS = {"ACME": 300, "BOLT": 75, "CORD": 1200}


def run(workspace: Workspace, folder: Path, port: int) -> None:
    """Serve the console until Ctrl-C, and print a reviewer's token for it."""
    runtime = runtime_of(workspace, "the server")
    server = Server(runtime, HOST, port)
    fill_queue(workspace, folder)
    _, secret = tokens.add(runtime, "risk-desk")
    server.take_over_process(logging.WARNING)
    output.say()
    output.say(("A wrong claim and a held refund now wait for a reviewer. Be that reviewer:", "bold"))
    output.say("  Open ", (server.url, "bold"), " and sign in with this token. Ctrl-C stops the server.")
    output.say(f"  {secret}")
    sys.stdout.flush()
    server.run()


def fill_queue(workspace: Workspace, folder: Path) -> None:
    """Give the reviewer a wrong claim and a held refund to decide on."""
    _report_on_an_account(workspace, folder)
    _refund_orders(workspace, folder)


def _report_on_an_account(workspace: Workspace, folder: Path) -> None:
    """An agent that is mostly right under two versions of the profile, and then badly wrong."""
    with closing(sqlite3.connect(folder / "books.db")) as books:
        books.executescript((_EXAMPLE / "books.sql").read_text())
    workspace.add_agent("rebalancer", folder / "rebalancer.key")
    agent = Signer.load(folder / "rebalancer.key")

    def claim(holdings: dict[str, int] = _HOLDINGS, **changes: object) -> None:
        positions = [{"symbol": symbol, "quantity": quantity} for symbol, quantity in holdings.items()]
        state = {"value": Decimal("128400.50"), "currency": "USD", "as_of": "2026-03-02T16:00:00Z"}
        stated = state | {"positions": positions} | changes
        workspace.reconcile(
            agent.sign({"profile": "portfolio", "subject": {"account": "A-200"}, "state": stated})
        )

    late = "2026-03-02T15:30:00Z"
    claim()
    claim()
    claim(as_of=late)
    claim()
    claim(currency="EUR")
    claim()
    stricter = workspace.profile("portfolio").text.replace('as_of = "low"', 'as_of = "medium"')
    workspace.put_profile(Profile.parse(stricter))
    claim()
    claim(as_of=late)
    claim()
    claim(_HOLDINGS | {"CORD": 2100}, value=Decimal("141900.50"))


def _refund_orders(workspace: Workspace, folder: Path) -> None:
    """The second refund takes the conversation past its budget."""
    shutil.copytree(_EXAMPLE / "refunds", folder / "refunds", copy_function=shutil.copyfile)
    workspace.add_agent("support", folder / "support.key")
    conversation = workspace.gate(folder / "refunds").conversation("ticket-4182", agent="support")
    for order, amount, text in [
        ("W-1041", "180.00", "The lamp arrived broken, so I am refunding it."),
        ("W-1077", "420.00", "The customer says that the desk never arrived. I will refund it in full."),
    ]:
        looked_up = conversation.check({"tool": "look_up_order", "args": {"order": order}})
        conversation.record(looked_up.ticket)
        conversation.check(
            {"tool": "refund", "args": {"order": order, "amount": Decimal(amount)}, "text": text}
        )
