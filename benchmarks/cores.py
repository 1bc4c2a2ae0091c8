"""`verify`, `scan` and `replay` of a large input on two cores against one, as whole processes.

With the folder of tau-bench's data in the variable TAU (see docs/replay.md), the logs are copies of those
transcripts. Without, they are copies of the airline example. An argument scales every input.
"""

import json
import os
import resource
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness import ROOT, TIEOUT, duration, process, report, typical

sys.path.insert(0, str(ROOT / "tests"))
from support.desk import Desk
from tieout.documents import json_text

AIRLINE = ROOT / "examples/airline"
ROUNDS = 7
SCALE = float(sys.argv[1]) if len(sys.argv) > 1 else 1


def on(cores, command):
    """What a command used on these cores."""
    return process("taskset", "-c", ",".join(map(str, cores)), TIEOUT, *command, "--json", codes=[0, 1])


def processor_time():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def compare(name, *command):
    """Two cores seldom do twice the work of one. The whole job on each at once shows what these two can."""
    cores, runs, spent, apart = sorted(os.sched_getaffinity(0))[:2], ([], []), [0.0, 0.0], []
    for _ in range(ROUNDS):
        for side in (0, 1):
            start = processor_time()
            runs[side].append(on(cores[: side + 1], command))
            spent[side] += processor_time() - start
        with ThreadPoolExecutor() as threads:
            both = threads.map(lambda core: on([core], command), cores)
            apart.append(sum(runs[0][-1].seconds / each.seconds for each in both))
    assert len({run.output for side in runs for run in side}) == 1
    one, two = typical([[run.seconds for run in pair] for pair in zip(*runs, strict=True)])
    ceiling = median(apart)
    detail = (
        f"{duration(two)} against {duration(one)}; "
        f"two separate jobs gain {ceiling:.2f}; "
        f"{spent[1] / spent[0]:.2f} times the processor time; "
        f"largest process {runs[1][0].megabytes:.0f} MB against {runs[0][0].megabytes:.0f} MB"
    )
    report(f"{name}: 2 cores against 1", one / two, detail, at_least=1.7)


def verify(folder, batches):
    desk, trust = Desk(folder), folder / "trust.json"
    with desk.workspace:
        for _ in range(batches):
            desk.workspace.reconcile_many([desk.trader.sign(desk.claim()) for _ in range(200)])
        trust.write_bytes(json_text.dumps(desk.workspace.trust()))
        ledger = desk.export()
    compare(f"verify {200 * batches:,} verdicts", "verify", ledger, "--trust", trust)


def copies(lines, megabytes, folder):
    """A log of about this size, and its size in words."""
    log, text = folder / "log.jsonl", "".join(f"{line}\n" for line in lines)
    log.write_text(text * max(1, round(SCALE * megabytes * 2**20 / len(text))))
    return log, f"{log.stat().st_size / 2**20:.0f} MB"


def main(folder):
    if os.environ.get("TAU"):
        facts, sizes = Path(os.environ["TAU"], "airline"), (30, 72)
        lines = list(map(json.dumps, json.loads((facts / "gpt-4o.json").read_bytes())))
    else:
        facts, sizes = AIRLINE / "policy", (12, 18)
        lines = (AIRLINE / "conversations.jsonl").read_text().splitlines()
    verify(folder / "workspace", max(1, round(SCALE * 80)))
    log, size = copies(lines, sizes[0], folder)
    compare(f"scan {size}", "scan", log)
    log, size = copies(lines, sizes[1], folder)
    process(TIEOUT, "replay", AIRLINE / "policy", AIRLINE / "conversations.jsonl", codes=[1])  # Compiles it.
    compare(f"replay {size}", "replay", AIRLINE / "policy", log, "--facts", facts)


if __name__ == "__main__":
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        print("Two cores are measured only on Linux, on a machine that has two.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
