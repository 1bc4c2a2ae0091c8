"""What every benchmark shares: timing two sides in turn, measuring a process, and printing a ratio."""

import os
import site
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
TIEOUT = str(Path(sys.executable).with_name("tieout"))
PEERS_PYTHON = str(ROOT / ".venv-peers/bin/python")


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def typical(rounds):
    """Each side's time, from rounds in which all sides took turns. For two sides, it keeps the median ratio.

    A shared machine changes its speed from one second to the next. Each side's best round may then come from
    another speed, but the times of one round share theirs.
    """
    speeds = list(map(geometric_mean, rounds))
    shares = [[seconds / speed for seconds in times] for times, speed in zip(rounds, speeds, strict=True)]
    return [median(side) * median(speeds) for side in zip(*shares, strict=True)]


def side_by_side(*works, rounds=7, seconds=0.1, clock=time.perf_counter):
    """Typical seconds for one call of each. They take turns, so load hits all alike."""

    def timed(work, count):
        start = clock()
        for _ in range(count):
            work()
        return (clock() - start) / count

    counts = []
    for work in works:
        work()
        counts.append(max(1, int(seconds / timed(work, 1))))
    return typical([list(map(timed, works, counts)) for _ in range(rounds)])


def in_processor_time(*works):
    """As `side_by_side`, in many short rounds of this process's own time, which other load moves least."""
    return side_by_side(*works, rounds=40, seconds=0.01, clock=time.process_time)


# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
os.write(int(sys.argv[1]), f"{time.perf_counter() - start} {usage.ru_maxrss}".encode())
sys.exit(os.waitstatus_to_exitcode(status))
"""


def process(*command, codes=(0,), **options):
    """Wall time, peak memory and standard output of a whole process."""
    reader, writer = os.pipe()
    measure = [sys.executable, "-S", "-c", _MEASURE, str(writer), *map(str, command)]
    done = subprocess.run(measure, pass_fds=[writer], capture_output=True, text=True, **options)
    os.close(writer)
    with os.fdopen(reader) as figures:
        if done.returncode not in codes:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stderr}")
        seconds, peak = figures.read().split()
    return Usage(float(seconds), int(peak) / (1024**2 if sys.platform == "darwin" else 1024), done.stdout)


def peak_allocation(work):
    """The most bytes that Python held at once for one call."""
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def beside_peers(script):
    """Run `script --peer` where both tieout and the peers can be imported, so that they take turns."""
    path = os.pathsep.join([str(ROOT / "src"), *site.getsitepackages()])
    subprocess.run([PEERS_PYTHON, script, "--peer"], env=os.environ | {"PYTHONPATH": path}, check=True)


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def report(work, ratio, detail, *, at_least=None, at_most=None):
    """Print one line: the ratio, whether it meets its target, and the figures behind it."""
    verdict = ""
    if at_least is not None:
        verdict = f"{'met' if ratio >= at_least else 'MISSED'} (at least {at_least:g})"
    elif at_most is not None:
        verdict = f"{'met' if ratio <= at_most else 'MISSED'} (at most {at_most:g})"
    print(f"{work:<66} {ratio:>8.2f}x  {verdict:<22} {detail}", flush=True)
