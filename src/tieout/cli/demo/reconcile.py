"""The demo's main story: from a claim to a suspension, and on to an audit."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tieout.cli import output
from tieout.cli.reconcile import print_verdict
from tieout.cli.verify import print_verification
from tieout.documents import json_text
from tieout.evidence import dsse
from tieout.evidence.keys import Signer
from tieout.evidence.verify_files import verify
from tieout.workspace import local
from tieout.workspace.workspace import Workspace

_EXAMPLE = Path(__file__).parent / "example" / "reconcile"


def set_up(folder: Path) -> Workspace:
    """Make a workspace in `folder`, with books, an agent, a reviewer and a profile."""
    shutil.copytree(_EXAMPLE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    with closing(sqlite3.connect(folder / "books.db")) as books:
        books.executescript((folder / "books.sql").read_text())
    (folder / "tieout.toml").write_text('[connections]\nbooks = "sqlite:///books.db"\n')
    workspace = local.open(folder, create=True)
    workspace.add_agent("trader", folder / "trader.key")
    workspace.add_reviewer("risk-desk", folder / "risk-desk.key")
    workspace.put_profile(folder / "portfolio.toml")
    return workspace


def run(workspace: Workspace, folder: Path) -> None:
    """Tell the story in the workspace that `set_up` made."""
    trader = Signer.load(folder / "trader.key")
    honest, wrong = json_text.load(folder / "honest.json"), json_text.load(folder / "wrong.json")

    output.say(("An agent reports an account's value. tieout checks it against the books.", "bold"))
    print_verdict(workspace.reconcile(trader.sign(honest)), indent=2, only_wrong=True)

    _heading("It reports a value that the books do not hold.")
    caught = workspace.reconcile(trader.sign(wrong))
    print_verdict(caught, indent=2, only_wrong=True)

    _heading("Someone alters a signed claim on its way.")
    forged = trader.sign(wrong)
    forged["payload"] = _edited(forged["payload"], b"52100.00", b"48250.75")
    print_verdict(workspace.reconcile(forged), indent=2)

    _heading("A reviewer approves the suspension. No software can.")
    reviewer = Signer.load(folder / "risk-desk.key")
    workspace.approve(str(caught.request), reviewer=reviewer, reason="It overstated the account.")
    output.say(
        "  ", output.status(workspace.agent("trader").status), "  trader, until a reviewer reinstates it"
    )
    print_verdict(workspace.reconcile(trader.sign(honest)), indent=2)

    _heading("An auditor verifies the ledger offline, then a copy with that verdict edited.")
    ledger, trust = folder / "ledger.jsonl", folder / "trust.json"
    workspace.export_ledger(ledger)
    trust.write_bytes(json_text.dumps_pretty(workspace.trust()))
    print_verification(verify(ledger, trust), indent=2)
    lines = [json_text.loads(line, ledger.name) for line in ledger.read_bytes().splitlines()]
    envelope = lines[caught.entry]["envelope"]
    envelope["payload"] = _edited(envelope["payload"], b"CATASTROPHIC", b"NORMAL")
    (folder / "edited.jsonl").write_bytes(b"".join(json_text.dumps(line) + b"\n" for line in lines))
    print_verification(verify(folder / "edited.jsonl", trust), indent=2)


def _heading(text: str) -> None:
    output.say()
    output.say((text, "bold"))


def _edited(payload: str, old: bytes, new: bytes) -> str:
    return dsse.to_base64(dsse.from_base64(payload).replace(old, new))
