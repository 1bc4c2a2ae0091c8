"""Reconciling against its bare parts, appending to a long ledger, and verifying one, on both databases.

The bare side makes the same two signatures and the same checks of signatures over bytes of the same size,
reads the record with the raw driver, and commits one row as durably.
"""

import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import nacl.signing
import psycopg

from harness import ROOT, TIEOUT, duration, process, report, typical

sys.path.insert(0, str(ROOT / "tests"))
from support.desk import PROFILE, Desk
from support.postgres import Cluster
from tieout.documents import json_text
from tieout.evidence import dsse

ENTRIES = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
BATCH = 200


def new_desk(folder, url):
    desk = Desk(folder, url)
    desk.put_profile(f'max_age = "1d"\n{PROFILE}')
    return desk


def signed(desk, count, **changes):
    return [desk.trader.sign(desk.claim(**changes)) for _ in range(count)]


def reconciler(desk, size, status="CERTIFIED"):
    def run(envelopes):
        for start in range(0, len(envelopes), size):
            verdicts = desk.workspace.reconcile_many(envelopes[start : start + size])
            assert all(verdict.status == status for verdict in verdicts)

    return run


def bare(desk, url, size):
    stored = desk.workspace.bundle(desk.reconcile().entry)["entry"]["envelope"]
    statement, row = dsse.from_base64(stored["payload"]), json.dumps(stored).encode()
    agent = nacl.signing.VerifyKey(dsse.from_base64(desk.trader.public_key))
    first, second = nacl.signing.SigningKey.generate(), nacl.signing.SigningKey.generate()
    books = sqlite3.connect(desk.folder / "books.db")
    if url:
        store, insert = psycopg.connect(url), f"insert into bare{size} values (%s)"
    else:
        store, insert = sqlite3.connect(desk.folder / "bare.db"), f"insert into bare{size} values (?)"
        store.executescript("pragma journal_mode = wal; pragma synchronous = full")
    store.execute(f"create table bare{size} (envelope bytea)")
    store.commit()

    def one(envelope):
        claim = dsse.signed_bytes(envelope["payloadType"], dsse.from_base64(envelope["payload"]))
        signature = dsse.from_base64(envelope["signatures"][0]["sig"])
        agent.verify(claim, signature)
        assert books.execute("select value, owner, note from accounts where id = ?", ["A-1"]).fetchall()
        assert books.execute("select symbol, quantity from positions where account = ?", ["A-1"]).fetchall()
        first.verify_key.verify(first.sign(statement))  # The attestor checks the reconciler's signature,
        agent.verify(claim, signature)  # and the agent's,
        second.sign(statement)  # before it adds its own.
        return (row,)

    def run(envelopes):
        for start in range(0, len(envelopes), size):
            store.cursor().executemany(
                insert, [one(envelope) for envelope in envelopes[start : start + size]]
            )
            store.commit()

    return run


def in_turns(*sides, count, rounds=21, clock=time.perf_counter, **changes):
    """Typical seconds a claim on each side. A side is a desk, whose agent signs, and the work."""

    def timed(desk, work):
        envelopes, start = signed(desk, count, **changes), clock()
        work(envelopes)
        return (clock() - start) / count

    return typical([[timed(*side) for side in sides] for _ in range(rounds)])


def grow(desk, entries):
    while (missing := entries - desk.workspace.entries(limit=1)[0].index - 1) > 0:
        reconciler(desk, 1000)(signed(desk, min(missing, 1000)))


def on_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def verify(desk):
    """Whole processes on one core, beside one that only reads the file and checks its signatures."""
    trust = desk.folder / "trust.json"
    trust.write_bytes(json_text.dumps(desk.workspace.trust()))
    usage = process(TIEOUT, "verify", desk.export(), "--trust", trust, "--json", preexec_fn=on_one_core)
    assert json.loads(usage.output)["verified"]
    return usage, process(sys.executable, ROOT / "benchmarks/parts/signatures.py", desk.folder)


def against_bare_parts(name, folder, url):
    """Processor time leaves out the wait for the commit, which both sides share, so it flatters less."""
    desk = new_desk(folder, url)
    with closing(desk.workspace):
        for size, label, target in ((1, "one claim", 2.5), (BATCH, f"batches of {BATCH}", 2)):
            parts = bare(desk, url, size)
            for how, clock, status, changes in (
                ("wall time", time.perf_counter, "CERTIFIED", {}),
                ("processor time", time.process_time, "CERTIFIED", {}),
                ("a field wrong, processor time", time.process_time, "LOGGED", {"note": "old"}),
            ):
                sides = (desk, reconciler(desk, size, status)), (desk, parts)
                mine, other = in_turns(*sides, count=max(size, 20), clock=clock, **changes)
                detail = f"{duration(mine)} against {duration(other)} a claim; {1 / mine:,.0f} a second"
                work = f"reconcile {label}, {name}, {how}: times the bare parts"
                report(work, mine / other, detail, at_most=None if changes else target)


def measure(name, folder, new_database):
    against_bare_parts(name, folder / "rate", new_database())
    short, long = new_desk(folder / "short", new_database()), new_desk(folder / "long", new_database())
    with closing(short.workspace), closing(long.workspace):
        grow(long, ENTRIES // 10)
        tenth, _ = verify(long)
        grow(long, ENTRIES)
        rounds = [verify(long) for _ in range(3)]
        own, alone = typical([[usage.seconds, float(parts.output)] for usage, parts in rounds])
        work = f"verify {ENTRIES:,} entries from {name}: times the signatures alone"
        report(work, own / alone, f"{duration(own)} against {duration(alone)}", at_most=2)
        whole = rounds[0][0]
        detail = f"{duration(tenth.seconds)} to {duration(whole.seconds)}"
        report("verify, ten times the entries: time", whole.seconds / tenth.seconds, detail, at_most=15)
        detail = f"{tenth.megabytes:.0f} MB to {whole.megabytes:.0f} MB"
        report(
            "verify, ten times the entries: memory", whole.megabytes / tenth.megabytes, detail, at_most=1.1
        )

        grow(short, 1000)
        few, many = in_turns((short, reconciler(short, 1)), (long, reconciler(long, 1)), count=30)
        detail = f"{duration(few)} to {duration(many)}"
        report(f"append at {ENTRIES:,} entries, {name}: times that at 1,000", many / few, detail, at_most=1.3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Cluster() as cluster:
        measure("SQLite", Path(scratch, "sqlite"), lambda: None)
        measure("PostgreSQL", Path(scratch, "postgres"), cluster.new_database)
