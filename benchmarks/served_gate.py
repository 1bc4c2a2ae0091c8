"""Recorded gate decisions over HTTP against the same in process, and the most that one ledger takes.

The server's processor time is read from /proc, so this needs Linux.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import quantiles
from unittest import mock

from harness import ROOT, duration, report

sys.path.insert(0, str(ROOT / "tests"))
import tieout
from support.desk import Desk
from support.postgres import Cluster
from support.served import ServerProcess
from tieout.workspace.access import tokens

CLIENTS, EACH, ROUNDS = 8, 40, 5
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
    inside, inside_wall, served, served_wall = map(min, zip(*rounds, strict=True))
    detail = (
        f"{duration(served)} against {duration(inside)} of processor time; "
        f"{1 / served_wall:,.0f} and {1 / inside_wall:,.0f} a second"
    )
    report(f"{name}: share of the rate in process", inside / served, detail, at_least=0.5)


def ceiling(name, database, work):
    """Writers take turns, so one ledger takes no more than fit into a second of holding its lock.

    The quickest tenth counts, because those are the writes that other load did not interrupt.
    """
    writing, held, whole = database.writing, [], []

    @contextmanager
    def timed():
        start = time.perf_counter()
        with writing() as db:
            yield db
        held.append(time.perf_counter() - start)

    with mock.patch.object(database, "writing", timed):
        for _ in range(ROUNDS * EACH):
            start = time.perf_counter()
            work()
            whole.append(time.perf_counter() - start)
    locked, in_all = (quantiles(seconds, n=10)[0] for seconds in (held, whole))
    detail = f"{duration(locked)} of {duration(in_all)}; at most {1 / locked:,.0f} a second"
    report(f"{name}: share of its time under the ledger's lock", locked / in_all, detail)


def measure(name, folder, database):
    (folder / "orders").mkdir(parents=True)
    (folder / "orders/policy.toml").write_text(POLICY)
    desk = Desk(folder, database, 'policies.orders = "orders"')
    _, secret = tokens.add(desk.runtime, "operator", "admin")
    with desk.workspace, ServerProcess(desk.config, folder / "server.log") as server, ExitStack() as stack:
        local = [desk.workspace.gate("orders")] * CLIENTS
        remote = [stack.enter_context(tieout.connect(server.url, secret)).gate("orders") for _ in local]
        compare(f"HTTP, {name}, lone calls", local, remote, server)
        local = [gate.conversation(f"local {n}", agent="trader") for n, gate in enumerate(local)]
        remote = [gate.conversation(f"remote {n}", agent="trader") for n, gate in enumerate(remote)]
        compare(f"HTTP, {name}, conversations", local, remote, server)
        assert desk.verify().entries["gate"] == 4 * ROUNDS * CLIENTS * EACH
        gate = desk.workspace.gate("orders")
        ceiling(f"a decision, {name}", desk.runtime.database, lambda: gate.check(ORDER))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure("SQLite", Path(scratch, "sqlite"), None)
        with Cluster() as cluster:
            measure("PostgreSQL", Path(scratch, "postgres"), cluster.new_database())
