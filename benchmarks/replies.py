"""Checking replies against toolreceipt, a scan against parsing the same logs, and growth with a conversation.

With the folder of tau-bench's data in the variable TAU (see docs/replay.md), it uses those transcripts.
Without, it repeats the support example. Each folder of gzipped logs within AGENTS is scanned too.
"""

import gzip
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import tieout
from harness import ROOT, beside_peers, duration, report, side_by_side

EXAMPLE = ROOT / "examples/support/conversations.jsonl"
TAU = Path(os.environ["TAU"]) / "airline/gpt-4o.json" if os.environ.get("TAU") else None
AGENTS = os.environ.get("AGENTS")


def load_gate(folder):
    (folder / "policy.toml").write_text("[replies]\n")
    return tieout.Gate.load(folder)


def replies_with_history():
    """Every reply of some conversations, as the last of its messages, and the names of all tools."""
    if TAU:
        conversations = [run["traj"] for run in json.loads(TAU.read_bytes())[:25]]
    else:
        conversations = [json.loads(line)["messages"] for line in EXAMPLE.read_text().splitlines()]
    calls = (call for messages in conversations for one in messages for call in one.get("tool_calls") or ())
    replies = [
        messages[: at + 1]
        for messages in conversations
        for at, one in enumerate(messages)
        if one["role"] == "assistant" and one.get("content") and not one.get("tool_calls")
    ]
    return replies, sorted({call["function"]["name"] for call in calls})


def against_toolreceipt(folder):
    from toolreceipt import check_messages

    gate, (replies, tools) = load_gate(folder), replies_with_history()
    true, false = ("I can cancel it.", "I've cancelled your order.")
    for text in (true, false):
        peers = check_messages([{"role": "assistant", "content": text}], known_tools=["cancel_order"])
        assert gate.check({"reply": text}).allowed == (not peers.claimed_but_never_ran) == (text == true)
    rounds = iter(range(10**9))

    def ours():
        mark = f"{' ' * (next(rounds) % 200)}"  # A text that was read before would come from a cache.
        for messages in replies:
            gate.check({"reply": messages[-1]["content"] + mark, "history": messages[:-1]})

    own, theirs = side_by_side(
        ours, lambda: [check_messages(one, known_tools=tools) for one in replies], rounds=5
    )
    detail = f"{duration(own / len(replies))} against {duration(theirs / len(replies))} a reply"
    report("a reply with its history: times as fast as toolreceipt", theirs / own, detail, at_least=1)


def scan(logs):
    """Seconds for a scan, and for parsing alone. They take turns on each file, so load hits both alike."""

    def parse(log):
        data = log.read_bytes()
        assert list(map(json.loads, data.splitlines())) if log.suffix == ".jsonl" else json.loads(data)

    assert tieout.scan(logs).findings
    times = [
        side_by_side(partial(tieout.scan, log), partial(parse, log), rounds=5, seconds=0.3) for log in logs
    ]
    return [sum(side) for side in zip(*times, strict=True)]


def report_scan(name, own, bare, at_most=None):
    detail = f"{duration(own)} against {duration(bare)}"
    report(f"scan {name}: times json's parsing", own / bare, detail, at_most=at_most)


def real_logs(folder):
    """Each data set's name and logs."""
    if TAU:
        yield "tau-bench", [TAU, *sorted(TAU.parents[1].glob("*/toolorchestra.json"))]
    for source in sorted(Path(AGENTS).glob("*/")) if AGENTS else ():
        # Unpacked first, since the time that this takes would flatter the ratio.
        logs = {folder / packed.stem: packed for packed in sorted(source.glob("*.gz"))}
        for log, packed in logs.items():
            log.write_bytes(gzip.decompress(packed.read_bytes()))
        yield source.name, list(logs)


def scans(folder):
    times = {name: scan(logs) for name, logs in real_logs(folder)}
    for name, pair in times.items():
        report_scan(f"the transcripts of {name}", *pair, at_most=25)
    if times:
        report_scan("all those transcripts", *map(sum, zip(*times.values(), strict=True)), at_most=25)
    if TAU:
        report_scan("gpt-4o's airline transcripts alone", *scan([TAU]), at_most=25)
    else:
        (folder / "log.jsonl").write_text(EXAMPLE.read_text() * 50)
        report_scan("the support example", *scan([folder / "log.jsonl"]))


def growth(folder):
    gate = load_gate(folder)

    def after(calls):
        conversation = gate.conversation()
        conversation.add([{"role": "user", "content": "Cancel A-7731."}])
        for tool, args in [
            ("cancel_order", {"id": "A-7731"}),
            *(("get_item", {"n": n}) for n in range(calls)),
        ]:
            conversation.record(
                conversation.check({"tool": tool, "args": args}).ticket, {"id": f"IT-{args.get('n')}"}
            )

        def check():
            assert not conversation.reply("I've cancelled A-7731. Your reference is RF-99120.")

        return check

    few, many = side_by_side(after(200), after(20_000))
    detail = f"{duration(few)}, {duration(many)}"
    report("a reply: cost from 200 to 20,000 earlier calls", many / few, detail, at_most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if "--peer" in sys.argv:
            against_toolreceipt(Path(scratch))
        else:
            beside_peers(__file__)
            scans(Path(scratch))
            growth(Path(scratch))
