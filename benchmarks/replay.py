"""Replay against parsing the same files with `json`, and its memory on ten times as much.

With the folder of tau-bench's data in the variable TAU (see docs/replay.md), it replays those
transcripts. Without, it repeats the airline example, whose every conversation moves money.
"""

import json
import os
import tempfile
from pathlib import Path

from harness import ROOT, TIEOUT, duration, process, report, side_by_side
from tieout.gate.evaluator import Evaluator
from tieout.replays import run

AIRLINE = ROOT / "examples/airline"


def speed(name, jobs, parse, at_most=None):
    """Each job is a loaded policy and a log. Loading is start-up, and is left out."""

    def replay():
        assert all(run.replay_logs(evaluator, [str(log)], run.Setting()).findings for evaluator, log in jobs)

    ours, bare = side_by_side(replay, lambda: [parse(log.read_bytes()) for _, log in jobs], rounds=5)
    detail = f"{duration(ours)} against {duration(bare)}"
    report(f"replay {name}: times json's parsing", ours / bare, detail, at_most=at_most)


def memory(conversations, facts, folder):
    lines, peaks = "".join(f"{json.dumps(each)}\n" for each in conversations), []
    for copies in (1, 10):
        (folder / "log.jsonl").write_text(lines * copies)
        used = process(
            TIEOUT, "replay", AIRLINE / "policy", folder / "log.jsonl", "--facts", facts, codes=[1]
        )
        assert f"of {len(conversations) * copies:,} conversations" in used.output
        peaks.append(used.megabytes)
    detail = f"{peaks[0]:.0f} MB, {peaks[1]:.0f} MB for {len(lines) * 10 / 2**20:.0f} MB"
    report("replay: memory at ten times the log", peaks[1] / peaks[0], detail, at_most=1.1)


def main(folder):
    if os.environ.get("TAU"):
        data = Path(os.environ["TAU"])
        logs = [data / "airline/gpt-4o.json", *data.glob("*/toolorchestra.json")]
        jobs = [
            (Evaluator(ROOT / "examples" / log.parent.name / "policy", log.parent, None), log) for log in logs
        ]
        speed("tau-bench's transcripts", jobs, json.loads, at_most=25)
        memory(json.loads(logs[0].read_bytes()), data / "airline", folder)
        return
    lines = (AIRLINE / "conversations.jsonl").read_text().splitlines() * 40
    (folder / "example.jsonl").write_text("\n".join(lines))
    jobs = [(Evaluator(AIRLINE / "policy", None, None), folder / "example.jsonl")]
    speed("the airline example", jobs, lambda text: list(map(json.loads, text.splitlines())))
    memory(list(map(json.loads, lines)), AIRLINE / "policy", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
