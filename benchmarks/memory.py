"""A recorded decision as its conversation and a limit's window fill up, and `sync` as its list grows.

Each figure is the processor time of this process, so waiting for the disk or for PostgreSQL cannot hide a
cost that grows. The time on the clock stands beside it.
"""

import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from harness import ROOT, duration, report, typical

sys.path.insert(0, str(ROOT / "tests"))
from support.desk import Desk
from support.policies import answered, call, made, write_policy
from support.postgres import Cluster

LEARNING = """
facts.orders = { results = ["get_order"], key = "id", arguments = ["order"], tools = ["refund"] }
sequence = [{ id = "look-first", tools = ["refund"], after = ["get_order"], same = ["order"] }]
budget = [{ id = "cap", tools = ["refund"], sum = "amount", limit = 1e15 }]
origin = [{ id = "known-payee", tools = ["refund"], args = ["to"], records = ["get_order"] }]
"""
SHARED = """
budget = [{ id = "daily", tools = ["refund"], sum = "amount", limit = 1e15, per = "all", window = "24h" }]
"""
ITEMS = [{"sku": f"sku-{number}", "price": 1.5, "name": "A thing that was ordered"} for number in range(10)]


def in_turn(*works, rounds=7, calls=40):
    """Typical processor and clock seconds for one call of each."""

    def timed(work):
        start = time.process_time(), time.perf_counter()
        for _ in range(calls):
            work()
        return (time.process_time() - start[0]) / calls, (time.perf_counter() - start[1]) / calls

    spent = [list(map(timed, works)) for _ in range(rounds)]
    by_clock = (typical([[side[clock] for side in sides] for sides in spent]) for clock in (0, 1))
    return list(zip(*by_clock, strict=True))


def compare(work, small, large, at_most):
    processor, clock = (" and ".join(map(duration, pair)) for pair in zip(small, large, strict=True))
    report(work, large[0] / small[0], f"{processor}; on the clock {clock}", at_most=at_most)


def refunding(chat, **args):
    """One allowed call with its result."""
    ids = count()

    def refund():
        decision = chat.check(call("refund", amount=1, **args), call_id=(id := f"refund-{next(ids)}"))
        assert decision.allowed, decision.reason
        chat.add([answered(id=id)])

    return refund


def after_calls(gate, calls):
    chat = gate.conversation(f"after {calls}", agent="trader")
    for start in range(0, calls, 100):
        orders = [
            {"id": f"A-{number}", "email": f"buyer{number}@example.com", "items": ITEMS}
            for number in range(start, start + 100)
        ]
        chat.add(m for order in orders for m in (made("get_order", {"order": order["id"]}), answered(order)))
    return refunding(chat, order="A-50", to="buyer50@example.com")


def after_unanswered(gate, calls):
    """No call's result is ever recorded, so each stays open."""
    chat = gate.conversation(agent="trader")
    for _ in range(calls):
        chat.check(call("refund", amount=1))
    return refunding(chat)


def with_window(desk, calls):
    name = f"daily-{calls}"
    gate = desk.workspace.gate(write_policy(desk.folder / name, SHARED.replace("daily", name)))
    for _ in range(calls // 1000):
        history = [made("refund", {"amount": 1}), answered()] * 1000
        gate.conversation(agent="research").check(call("look") | {"history": history})
    assert desk.workspace.limits(desk.folder / name)[0].used == calls
    return refunding(gate.conversation(agent="trader"))


def syncing(gate, size):
    """A list that has nothing in common with the one before it, which is the most work for `sync`."""
    first, second = ([{"role": "user", "content": f"{word} {n}"} for n in range(size)] for word in "ab")

    def sync():
        chat = gate.conversation(agent="trader")
        chat.sync(first)
        chat.sync(second)

    return sync


def measure(name, url):
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder), url)
        with desk.workspace:
            gate = desk.workspace.gate(write_policy(desk.folder / "learning", LEARNING))
            sides = in_turn(after_calls(gate, 100), after_calls(gate, 10_000))
            compare(f"{name}: 100 to 10,000 earlier calls, with facts and origins", *sides, 1.5)
            sides = in_turn(with_window(desk, 1000), with_window(desk, 100_000))
            compare(f"{name}: 1,000 to 100,000 calls in a window", *sides, 1.5)
            gate = desk.workspace.gate(desk.folder / "daily-1000")
            sides = in_turn(after_unanswered(gate, 100), after_unanswered(gate, 1000))
            compare(f"{name}: 100 to 1,000 earlier calls without a result", *sides, 1.5)
            # Both rounds last alike, or only the short one could fall wholly into a moment of high speed.
            short = syncing(gate, 4000)
            ten, long = in_turn(
                lambda: [short() for _ in range(10)], syncing(gate, 40_000), rounds=3, calls=1
            )
            compare(f"{name}: sync of 4,000 to 40,000 messages", [each / 10 for each in ten], long, 15)


if __name__ == "__main__":
    measure("SQLite", None)
    with Cluster() as cluster:
        measure("PostgreSQL", cluster.new_database())
