"""Several cores give exactly what one gives, and no worker outlives the command."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from itertools import count, islice
from pathlib import Path

import pytest

import tieout
from tieout.cli import cores
from tieout.documents import json_text
from tieout.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses several cores")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def eager(monkeypatch):
    """A worker joins after the first item, and batches are small. Lists whether it failed each batch."""
    monkeypatch.setattr(cores, "SECONDS_ALONE", 0)
    monkeypatch.setattr(cores, "BATCH_BYTES", 40)
    monkeypatch.setattr(cores, "BATCH_SECONDS", 0)
    monkeypatch.setattr(cores, "usable", lambda: 2)
    failed, pairs = [], cores._Batch.pairs

    def watched(batch, work):
        if len(batch.results) < len(batch.items):
            failed.append(batch.sent is None or batch.sent.exception() is not None)
        return pairs(batch, work)

    monkeypatch.setattr(cores._Batch, "pairs", watched)
    yield failed
    assert not multiprocessing.active_children()


@pytest.fixture
def alike(cli, eager, monkeypatch):
    """Run a command on one core and on two, which must print and write the same. Gives its output."""

    def run(*args, writes=()):
        seen = []
        for usable in (1, 2):
            monkeypatch.setattr(cores, "usable", lambda usable=usable: usable)
            eager.clear()
            done = cli(*args)
            seen.append((done.exit_code, done.stdout, done.stderr, [Path(p).read_text() for p in writes]))
            assert bool(eager) == (usable == 2)
            assert not any(eager)
            for path in writes:
                Path(path).unlink()
        assert seen[0] == seen[1]
        return seen[0][1]

    return run


@pytest.mark.parametrize("usable", [2, 3])
def test_results_keep_their_order_and_take_one_process_for_each_core(eager, monkeypatch, usable):
    monkeypatch.setattr(cores, "usable", lambda: usable)
    with cores.several() as spread:
        found = list(spread(lambda n: (n * n, os.getpid()), range(200)))
        workers = {worker.pid for worker in multiprocessing.active_children()}
    assert [(n, square) for n, (square, _) in found] == [(n, n * n) for n in range(200)]
    assert len(workers) == usable - 1
    assert workers & {pid for _, (_, pid) in found}


@pytest.mark.parametrize("fails", [False, True])
def test_the_command_works_on_while_its_worker_is_busy(eager, fails):
    parent, done_here = os.getpid(), multiprocessing.get_context("fork").Event()

    def work(n):
        if os.getpid() != parent:
            assert done_here.wait(60)
        elif n == 30:
            done_here.set()
            if fails:
                raise InputError("thirty")
        return n

    found = []
    with pytest.raises(InputError) if fails else nullcontext(), cores.several() as spread:
        found.extend(result for _, result in spread(work, range(99)))
    assert found == list(range(30 if fails else 99))
    assert eager.count(True) == fails


def test_a_short_job_starts_no_worker(monkeypatch):
    monkeypatch.setattr(cores, "usable", lambda: 2)
    with cores.several() as spread:
        assert {pid for _, pid in spread(lambda n: os.getpid(), range(20))} == {os.getpid()}


def test_only_the_cores_that_are_allowed_count():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert cores.usable() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_reading_stays_a_few_batches_ahead(eager):
    endless = count()
    with cores.several() as spread:
        assert len(list(islice(spread(str, endless), 500))) == 500
    assert next(endless) < 600


@pytest.mark.parametrize("where", ["work", "reading"])
def test_an_error_comes_after_every_result_before_it(eager, where):
    def fail_at_50(n):
        if n == 50:
            raise InputError("fifty")
        return n

    work, items = (fail_at_50, range(99)) if where == "work" else (int, map(fail_at_50, range(99)))
    found = []
    with pytest.raises(InputError, match="fifty"), cores.several() as spread:
        found.extend(result for _, result in spread(work, items))
    assert found == list(range(50))


def test_the_work_of_a_killed_worker_is_done_all_the_same(eager):
    parent = os.getpid()

    def work(n):
        if n > 5 and os.getpid() != parent:
            os._exit(9)
        return n

    with cores.several() as spread:
        assert [result for _, result in spread(work, range(200))] == list(range(200))
    assert any(eager)


CUT_SHORT = """
import os, signal, sys
from multiprocessing.connection import Connection
from tieout.cli import cores
cores.SECONDS_ALONE, cores.usable = 0, lambda: int(sys.argv[1])
parent, send = os.getpid(), Connection._send

def send_half(self, data):
    if os.getpid() != parent and len(data) > 100_000:
        send(self, data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
    send(self, data)

Connection._send = send_half
items = [bytes([n]) * 100_000 for n in range(50)]
with cores.several() as spread:
    print([result for _, result in spread(bytes.hex, items)] == [item.hex() for item in items])
"""


@pytest.mark.parametrize("usable", ["2", "4"])
def test_a_worker_that_is_killed_halfway_through_its_answer_stops_nothing(usable):
    done = subprocess.run([sys.executable, "-c", CUT_SHORT, usable], capture_output=True, timeout=60)
    assert (done.stdout, done.stderr) == (b"True\n", b"")


def test_a_system_that_refuses_a_second_worker_gets_one_core(eager, monkeypatch):
    forks = [os.fork]

    def fork():
        if not forks:
            raise BlockingIOError
        return forks.pop()()

    monkeypatch.setattr(os, "fork", fork)
    monkeypatch.setattr(cores, "usable", lambda: 3)
    with cores.several() as spread:
        assert {pid for _, pid in spread(lambda n: os.getpid(), range(50))} == {os.getpid()}


ENDLESS = """
import itertools, sys
from tieout.cli import cores
cores.SECONDS_ALONE, cores.BATCH_BYTES, cores.usable = 0, 40, lambda: 2
try:
    with cores.several() as spread:
        for n, _ in spread(str, itertools.count()):
            if n == 100:
                print("under way", flush=True)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize("end", ["ctrl-c", "kill"])
def test_no_worker_outlives_the_command(end):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        assert command.stdout.readline() == b"under way\n"
        if end == "kill":
            command.kill()
        else:
            os.killpg(command.pid, signal.SIGINT)
        # The workers hold the pipes too, so these close only when all have ended.
        assert command.communicate(timeout=60) == (b"", b"")
    assert command.returncode == (-signal.SIGKILL if end == "kill" else 130)


def test_scan_is_the_same(alike, tmp_path):
    lines = (EXAMPLES / "support/conversations.jsonl").read_text().splitlines()
    (tmp_path / "log.jsonl").write_text("\n".join([*lines, '{"messages": [', *lines]))
    options = ["--json", "--junit", "junit.xml", "--draft", "draft"]
    found = json.loads(alike("scan", "log.jsonl", *options, writes=["junit.xml", "draft/policy.toml"]))
    assert found["findings"]
    assert len(found["damaged"]) == 1


def test_replay_is_the_same(alike, opa):
    airline = EXAMPLES / "airline"
    shown = alike("replay", airline / "policy", airline / "conversations.jsonl", "--unsupported", "--json")
    assert json.loads(shown)["findings"]


def test_a_limit_across_conversations_is_the_same(alike, tmp_path):
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy/policy.toml").write_text(
        '[[sequence]]\nid = "daily"\nmessage = "Too many."\ntools = ["refund"]\n'
        'at_most = 5\nper = "all"\nwindow = "1d"\n'
    )
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
    ]
    (tmp_path / "log.jsonl").write_text(f"{json.dumps({'messages': messages})}\n" * 9)
    found = json.loads(alike("replay", "policy", "log.jsonl", "--now", "2025-03-01T09:30:00Z", "--json"))
    assert [finding["transcript"] for finding in found["findings"]] == [5, 6, 7, 8]


def test_verify_names_the_same_first_bad_entry(alike, desk, tmp_path):
    desk.reconcile()
    desk.reconcile(note="old")
    desk.suspend_trader()
    (tmp_path / "trust.json").write_bytes(json_text.dumps(desk.workspace.trust()))
    lines = desk.export().read_text().splitlines()
    altered, at = [line.replace('"time":"2', '"time":"1') for line in lines], len(lines) - 4
    for changed, bad in [
        (lines, None),
        ([*lines[:at], *altered[at:]], at),
        ([*lines[:at], *altered[at + 1 :]], at),
        ([*lines[:at], altered[at], "{"], at),
        ([*lines[:at], "{", *altered[at:]], at),
        ([*lines[:at], lines[at].replace("{", '{"more":1,', 1), *lines[at + 1 :]], at),
        ([*lines, lines[0]], len(lines)),
    ]:
        (tmp_path / "copy.jsonl").write_text("\n".join(changed))
        found = json.loads(alike("verify", "copy.jsonl", "--trust", "trust.json", "--json"))
        assert (found["verified"], found["bad_entry"]) == (bad is None, bad)


def test_a_program_that_calls_the_library_is_never_forked(eager):
    assert tieout.scan(EXAMPLES / "support/conversations.jsonl").counts.conversations > 1
    assert not eager
