"""Replay against parsing the same files with `json`, and its memory on ten times as much.

With the folder of tau-bench's data in the variable TAU (see docs/replay.md), it replays those
transcripts. Without, it repeats the airline example, whose every conversation moves money.
"""

import json
import os
import tempfile
from itertools import zip_longest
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


def messages_of(conversations):
    """Each conversation's messages, told apart from its copies by a first message with its number."""
    for number, each in enumerate(conversations):
        yield [{"role": "user", "content": f"Ticket {number}"}, *(each.get("messages") or each["traj"])]


def interleaved(records_of_each):
    """Every conversation's first record, then every second one: all are under way at once."""
    return (record for turn in zip_longest(*records_of_each) for record in turn if record)


def one_message_a_line(conversations):
    numbered = enumerate(messages_of(conversations))
    return interleaved([message | {"session_id": n} for message in messages] for n, messages in numbered)


def requests(conversations):
    return interleaved(
        [
            {"request": {"messages": messages[:at]}, "response": {"choices": [{"message": message}]}}
            for at, message in enumerate(messages)
            if message["role"] == "assistant"
        ]
        for messages in messages_of(conversations)
    )


def spans(conversations):
    def span(trace, at, messages):
        sides = {"gen_ai.input.messages": messages[:at], "gen_ai.output.messages": [messages[at]]}
        attributes = [{"key": key, "value": {"stringValue": json.dumps(side)}} for key, side in sides.items()]
        made = {"traceId": str(trace), "startTimeUnixNano": at, "attributes": attributes}
        return {"resourceSpans": [{"scopeSpans": [{"spans": [made]}]}]}

    return interleaved(
        [span(trace, at, messages) for at, message in enumerate(messages) if message["role"] == "assistant"]
        for trace, messages in enumerate(messages_of(conversations))
    )


LAYOUTS = {
    "whole conversations": iter,
    "one message a line": one_message_a_line,
    "interleaved requests": requests,
    "interleaved spans": spans,
}


def memory(conversations, facts, folder):
    log = folder / "log.jsonl"
    for name, records in LAYOUTS.items():
        peaks = []
        for copies in (1, 10):
            with log.open("w") as file:
                file.writelines(f"{json.dumps(record)}\n" for record in records(conversations * copies))
            used = process(TIEOUT, "replay", AIRLINE / "policy", log, "--facts", facts, codes=[1])
            assert f"of {len(conversations) * copies:,} conversations" in used.output
            peaks.append(used.megabytes)
        detail = f"{peaks[0]:.0f} MB, {peaks[1]:.0f} MB for {log.stat().st_size / 2**20:.0f} MB"
        report(f"replay, {name}: memory at ten times the log", peaks[1] / peaks[0], detail, at_most=1.1)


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
