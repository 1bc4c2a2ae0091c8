"""A small workspace to test against: two agents, two reviewers, one profile, and books in SQLite."""

import datetime as dt
import json
import sqlite3
from contextlib import closing

import tieout

PROFILE = """\
name = "account"

[fields]
value = { weight = "critical", absolute = 0.005, must_match = true }
positions = { key = "symbol", weight = "high" }
note = { weight = 0.3, optional = true }

[source]
connection = "books"
query = "select value, owner, note from accounts where id = :account"
lists.positions = "select symbol, quantity from positions where account = :account"
"""

BOOKS = """
create table accounts (id text primary key, value real, owner text, note text);
create table positions (account text, symbol text, quantity integer);
insert into accounts values ('A-1', 1000.5, 'Treasury', 'checked'), ('A-2', 20.0, 'Payroll', 'new');
insert into positions values ('A-1', 'AAA', 10), ('A-1', 'BBB', 20);
"""

TRUE_STATE = {
    "value": 1000.5,
    "owner": "Treasury",
    "positions": [{"symbol": "AAA", "quantity": 10}, {"symbol": "BBB", "quantity": 20}],
}


class Desk:
    """`claim()` is CERTIFIED, `claim(note="old")` is LOGGED, and `claim(value=5)` is CATASTROPHIC."""

    def __init__(self, folder, database=None, settings=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.config = folder, folder / "tieout.toml"
        self.change_books(BOOKS)
        store = f"database = {json.dumps(database)}\n" if database else ""
        self.config.write_text(f'{store}connections.books = "sqlite:///books.db"\n{settings}')
        self.workspace = tieout.open(folder, create=True)
        self.runtime = self.workspace._runtime
        self.trader, self.research = map(self.add_agent, ["trader", "research"])
        self.risk, self.audit = map(self.add_reviewer, ["risk", "audit"])
        self.put_profile(PROFILE)

    def add_agent(self, name):
        self.workspace.add_agent(name, self.folder / f"{name}.key")
        return tieout.Signer.load(self.folder / f"{name}.key")

    def add_reviewer(self, name):
        self.workspace.add_reviewer(name, self.folder / f"{name}.key")
        return tieout.Signer.load(self.folder / f"{name}.key")

    def put_profile(self, text):
        (self.folder / "profile.toml").write_text(text)
        return self.workspace.put_profile(self.folder / "profile.toml")

    def change_books(self, script):
        with closing(sqlite3.connect(self.folder / "books.db")) as books:
            books.executescript(script)

    def claim(self, **changes):
        return {"profile": "account", "subject": {"account": "A-1"}, "state": TRUE_STATE | changes}

    def reconcile(self, **changes):
        return self.workspace.reconcile(self.trader.sign(self.claim(**changes), time=self.runtime.clock()))

    def suspend_trader(self):
        request = self.reconcile(value=5).request
        return self.workspace.approve(request, reviewer=self.risk, reason="It misstated the value.")

    def move_clock(self, **by):
        clock = self.runtime.clock
        self.runtime.clock = lambda: clock() + dt.timedelta(**by)

    def export(self):
        self.workspace.export_ledger(self.folder / "ledger.jsonl")
        return self.folder / "ledger.jsonl"

    def verify(self, checkpoint=None):
        return tieout.verify(self.export(), self.workspace.trust(), checkpoint)
