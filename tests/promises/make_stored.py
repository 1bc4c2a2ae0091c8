"""Writes what users store with this version: python tests/promises/make_stored.py NAME

Run it once for each release that changes a format. Its output, in stored/NAME and stored/NAME-memory, is
never edited or made again. The keys in it sign nothing else.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import tieout
from support.desk import Desk
from support.policies import answered, call, made, write_policy
from support.postgres import Cluster
from tieout.workspace.access import tokens

BUDGET = 'budget = [{ id = "budget", tools = ["pay"], sum = "amount", limit = 100 }]'
REGO = 'allow := true\nreview contains "It is urgent." if input.args.urgent'
SETTINGS = 'policies.payments = "policy.bundle"\n'
REMEMBERING = """
budget = [{ id = "daily", tools = ["refund"], sum = "amount", limit = 100, per = "agent", window = "24h" }]
sequence = [{ id = "look-first", tools = ["refund"], after = ["get_order"], since = ["edit_order"] }]
origin = [{ id = "known-recipient", tools = ["send_email"], args = ["to"], records = ["get_order"] }]
quote = [{ id = "as-quoted" }]
confirmation = [{ id = "ask-first", tools = ["refund"] }]
money.refund = { amount = "args.amount", refund = true }
facts.orders = { results = ["get_order"], key = "id", schema = { type = "object", required = ["email"] } }

[replies]
"""
OFFENDERS = 'repeat_offenders = { faults = 2, within = "24h" }\n'


def run(*arguments):
    subprocess.run([sys.executable, "-m", "tieout", *arguments], check=True)


def build(folder, settings, **rego):
    with tempfile.TemporaryDirectory() as scratch:
        run(
            "policy",
            "build",
            write_policy(Path(scratch), settings, **rego),
            "--out",
            folder / "policy.bundle",
        )


def fill(folder, database):
    """Claims, keys, reviews, tasks and tokens, and something unfinished of every kind."""
    desk = Desk(folder, database, SETTINGS)
    with desk.workspace as workspace:
        build(folder, BUDGET, policy=REGO)
        claim = desk.trader.sign(desk.claim())
        workspace.reconcile(claim)
        (folder / "checkpoint.txt").write_text(workspace.checkpoint(), "utf-8")
        desk.reconcile(note="old")
        workspace.reconcile({"unsigned": True})
        workspace.reconcile(desk.trader.sign(desk.claim() | {"subject": {}}))
        desk.suspend_trader()
        workspace.reinstate("trader", reviewer=desk.audit, reason="It is mended.")
        workspace.rotate_key("attestor")
        conversation = workspace.gate("payments").conversation("kept", agent="trader")
        conversation.check(call("pay", amount=70))
        conversation.check(call("wire", urgent=True))
        tieout.Worker(workspace, {}).submit("trader", "account", {"account": "A-1"}, id="waiting")
        tokens.add(desk.runtime, "risk", out=folder / "risk.token")
        verdict = workspace.reconcile(desk.research.sign(desk.claim(value=5)))
        bundle = workspace.bundle(verdict.entry, since=folder / "checkpoint.txt")
        for name, value in {"claim": claim, "trust": workspace.trust(), "bundle": bundle}.items():
            (folder / f"{name}.json").write_text(json.dumps(value))
        desk.export()
    leave(desk, SETTINGS)


def fill_memory(folder, database):
    """What rules remember within and across conversations, a checked reply, an escalation and an erasure."""
    desk = Desk(folder, database, SETTINGS + OFFENDERS)
    with desk.workspace as workspace:
        build(folder, REMEMBERING)
        gate = workspace.gate("payments")
        refund(gate.conversation("kept", agent="trader"))
        gate.conversation("gone", agent="trader").reply("Goodbye, Kim.")
        for order in ("A-8", "A-9"):
            gate.conversation("false", agent="research").reply(f"I have cancelled order {order}.")
        said = {"conversation": "kept", "sentence": "It is worth 1000€50."}
        workspace.reconcile(desk.trader.sign(desk.claim(value="1000€50") | said))
        (folder / "checkpoint.txt").write_text(workspace.checkpoint(), "utf-8")
        workspace.entries(search="kept")  # The first search fills the index.
        ruling = ["--key", folder / "risk.key", "--reason", "It was asked for."]
        run("erase", "--conversation", "gone", *ruling, "--config", desk.config)
        (folder / "trust.json").write_text(json.dumps(workspace.trust()))
        desk.export()
    leave(desk, SETTINGS + OFFENDERS)


def refund(conversation):
    """Two refunds that the customer agreed to, of which the second's entry points to the first's texts."""
    order = {"id": "A-7", "email": "ana@example.com"}
    conversation.add([made("get_order", {"id": "A-7"}), answered(order)])
    for amount in (40, 30):
        offer = {
            "role": "assistant",
            "content": f"I will refund ${amount}.00 for order A-7. Shall I go ahead?",
        }
        conversation.add([offer, {"role": "user", "content": "Yes."}])
        decision = conversation.check(call("refund", order="A-7", amount=amount))
        assert decision.allowed, decision.reason
        conversation.record(decision.ticket, {"refunded": amount})
    assert conversation.reply("I have refunded $30.00.").allowed


def leave(desk, settings):
    """Without the address of the database, which the test gives."""
    desk.config.write_text(f'connections.books = "sqlite:///books.db"\n{settings}')
    (desk.folder / ".tieout/.gitignore").unlink(missing_ok=True)


def store(target, fill):
    fill(target / "sqlite", None)
    with closing(sqlite3.connect(target / "sqlite/.tieout/tieout.db")) as database:
        database.execute("vacuum")
    with Cluster() as cluster:
        fill(target / "postgres", url := cluster.new_database())
        dump = ["--no-owner", "--format=custom", "--file", target / "postgres/database.dump", url]
        subprocess.run([cluster.programs / "pg_dump", *dump], check=True)


def main(target):
    store(target, fill)
    store(target.with_name(f"{target.name}-memory"), fill_memory)
    shutil.copytree(Path(__file__).parents[2] / "examples/drills/migration", target / "drill")
    tieout.drill(plan=target / "drill/plan.toml").save(target / "drill/receipt.json")


if __name__ == "__main__":
    main(Path(__file__).with_name("stored") / sys.argv[1])
