"""Writes what users store with this version: python tests/promises/make_stored.py NAME

Run it once for each release that changes a format. Its output, in stored/NAME, is never edited or made
again. The keys in it sign nothing else.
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
from support.policies import call, write_policy
from support.postgres import Cluster
from tieout.workspace.access import tokens

BUDGET = 'budget = [{ id = "budget", tools = ["pay"], sum = "amount", limit = 100 }]'
REGO = 'allow := true\nreview contains "It is urgent." if input.args.urgent'
SETTINGS = 'policies.payments = "policy.bundle"\n'


def fill(folder, database):
    """One entry of every kind, and something unfinished of every kind."""
    desk = Desk(folder, database, SETTINGS)
    with desk.workspace as workspace, tempfile.TemporaryDirectory() as scratch:
        policy = write_policy(Path(scratch), BUDGET, policy=REGO)
        build = ["policy", "build", policy, "--out", folder / "policy.bundle"]
        subprocess.run([sys.executable, "-m", "tieout", *build], check=True)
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
    desk.config.write_text(f'connections.books = "sqlite:///books.db"\n{SETTINGS}')
    (folder / ".tieout/.gitignore").unlink(missing_ok=True)


def main(target):
    fill(target / "sqlite", None)
    with closing(sqlite3.connect(target / "sqlite/.tieout/tieout.db")) as store:
        store.execute("vacuum")
    with Cluster() as cluster:
        fill(target / "postgres", url := cluster.new_database())
        dump = ["--no-owner", "--format=custom", "--file", target / "postgres/database.dump", url]
        subprocess.run([cluster.programs / "pg_dump", *dump], check=True)
    shutil.copytree(Path(__file__).parents[2] / "examples/drills/migration", target / "drill")
    tieout.drill(plan=target / "drill/plan.toml").save(target / "drill/receipt.json")


if __name__ == "__main__":
    main(Path(__file__).with_name("stored") / sys.argv[1])
