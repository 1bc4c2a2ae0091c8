"""Recorded gate decisions over HTTP against the same in process, and the most that one ledger takes.

The server's processor time is read from /proc, so this needs Linux.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from harness import ROOT, duration, report, typical

sys.path.insert(0, str(ROOT / "tests"))
import tieout
from support.desk import Desk
from support.postgres import Cluster
from support.served import ServerProcess
from tieout.workspace.access import tokens

CLIENTS, EACH, ROUNDS = 8, 40, 9
WRITERS, SECONDS = 4, 5
POLICY = 'budget = [{ id = "cap", sum = "amount", limit = 1e15 }]'
ORDER = {"agent": "trader", "tool": "buy", "args": {"symbol": "E7", "amount": 500}}


def processor_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def decide(checker):
    for _ in range(EACH):
        decision = checker.check(ORDER)
        assert decision.allowed and decision.entry


def cost(each, checkers, clock):
    """Seconds of that clock, and of the wall clock, for one decision."""
    start, wall = clock(), time.perf_counter()
    list(each(decide, checkers))
    return (clock() - start) / (CLIENTS * EACH), (time.perf_counter() - wall) / (CLIENTS * EACH)


def compare(name, local, remote, server):
    with ThreadPoolExecutor(CLIENTS) as pool:
        rounds = [
            (
                *cost(map, local, time.process_time),
                *cost(pool.map, remote, lambda: processor_seconds(server.process.pid)),
            )
            for _ in range(ROUNDS)
        ]
    (inside, served), (inside_wall, served_wall) = (
        typical([each[at::2] for each in rounds]) for at in (0, 1)
    )
    detail = (
        f"{duration(served)} against {duration(inside)} of processor time; "
        f"{1 / served_wall:,.0f} and {1 / inside_wall:,.0f} a second"
    )
    report(f"{name}: share of the rate in process", inside / served, detail, at_least=0.5)


def write_for_a_while(desk, gate, per_commit, counts):
    made, end = 0, time.monotonic() + SECONDS
    while time.monotonic() < end:
        with desk.runtime.database.one_commit():
            made += sum(gate.check(ORDER).allowed for _ in range(per_commit))
    counts.put(made)


def ceiling(name, desk):
    """Processes that do nothing but decide, so that the ledger's lock and its disk are the limit."""
    gate, fork, rates = desk.workspace.gate("orders"), multiprocessing.get_context("fork"), []
    for per_commit in (1, CLIENTS):
        before, counts, start = desk.workspace.entries(limit=1)[0].index, fork.Queue(), time.monotonic()
        writers = [
            fork.Process(target=write_for_a_while, args=(desk, gate, per_commit, counts))
            for _ in range(WRITERS)
        ]
        for writer in writers:
            writer.start()
        made = sum(counts.get() for _ in writers)
        rates.append(made / (time.monotonic() - start))
        for writer in writers:
            writer.join()
        assert desk.workspace.entries(limit=1)[0].index == before + made
    detail = f"{rates[1]:,.0f} against {rates[0]:,.0f} decisions a second"
    report(f"one ledger, {name}: {CLIENTS} decisions to a commit against 1", rates[1] / rates[0], detail)


def measure(name, folder, database):
    (folder / "orders").mkdir(parents=True)
    (folder / "orders/policy.toml").write_text(POLICY)
    desk = Desk(folder, database, 'policies.orders = "orders"')
    secrets = [tokens.add(desk.runtime, f"client-{number}", "admin")[1] for number in range(CLIENTS)]
    with ServerProcess(desk.config, folder / "server.log") as server, ExitStack() as stack:
        local = [desk.workspace.gate("orders")] * CLIENTS
        remote = [stack.enter_context(tieout.connect(server.url, each)).gate("orders") for each in secrets]
        compare(f"HTTP, {name}, lone calls", local, remote, server)
        local = [gate.conversation(f"local {n}", agent="trader") for n, gate in enumerate(local)]
        remote = [gate.conversation(f"remote {n}", agent="trader") for n, gate in enumerate(remote)]
        compare(f"HTTP, {name}, conversations", local, remote, server)
    with desk.workspace:
        assert desk.verify().entries["gate"] == 4 * ROUNDS * CLIENTS * EACH
        ceiling(name, desk)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure("SQLite", Path(scratch, "sqlite"), None)
        with Cluster() as cluster:
            measure("PostgreSQL", Path(scratch, "postgres"), cluster.new_database())
