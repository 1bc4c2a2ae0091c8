"""An agent that raises, hangs or returns junk fails its own task, and no other."""

import asyncio
import fcntl
import json
import sys
import threading

import pytest

import tieout
from support.desk import TRUE_STATE
from support.jobs import serving, until
from tieout.errors import InputError


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


def raising(error):
    def agent(task):
        raise error

    return agent


def circular(task):
    (loop := []).append(loop)
    return {"a": loop}


async def cancelled(task):
    raise asyncio.CancelledError


def python(code):
    return [sys.executable, "-c", code]


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (raising(ValueError("no market")), "trader raised ValueError: no market"),
        (raising(ValueError("a\0b\ud800\x1b[2J" + "x" * 10**6)), "trader raised ValueError: a b"),
        (raising(Unprintable()), "Unprintable"),
        (raising(tieout.UnavailableError("mine")), "mine"),
        (raising(KeyboardInterrupt()), "raised KeyboardInterrupt"),
        (lambda task: sys.exit(3), "raised SystemExit: 3"),
        (lambda: None, "raised TypeError"),
        (cancelled, "CancelledError"),
        (lambda task: None, "returned junk: null, where a signed claim was due"),
        (lambda task: [1, 2], "returned junk: [1,2]"),
        (lambda task: "All done!", "returned junk: its answer:1:1: not valid JSON"),
        (lambda task: b"\xff\xfe\xfd", "returned junk"),
        (lambda task: object(), "returned junk: a value of type object has no JSON form"),
        (lambda task: {"a": float("nan")}, "returned junk: a: nan is not a number"),
        (lambda task: {"a": "\ud800"}, "returned junk"),
        (lambda task: {"a": "x" * 45 * 2**20}, "larger than the limit of 44 MiB"),
        (circular, "nested more than 128 levels"),
        (python("import sys; sys.exit('first\\nno market')"), "trader exited with 1: no market"),
        (python("import os; os.kill(os.getpid(), 9)"), "trader was killed by signal 9"),
        (python("print('Thinking...')"), "returned junk: its output:1:1: not valid JSON"),
        (python("pass"), "returned junk: its output: empty"),
        (python("import time; print('x' * 45 * 2**20, flush=True); time.sleep(600)"), "more than 44 MiB"),
    ],
)
def test_a_bad_agent_fails_its_own_task_with_a_recorded_reason(jobs, caplog, agent, reason):
    caplog.set_level("ERROR", "tieout.worker")  # pytest-xdist cannot pass on half a surrogate pair.
    bad, good = jobs.submit(), jobs.submit("research")
    jobs.worker(agent).drain()
    task = jobs.client.task(bad)
    assert (task.status, task.verdict, task.attempt) == ("failed", None, 1)
    assert reason in task.reason
    assert task.reason in [body["reason"] for body in jobs.bodies("task")]
    assert jobs.client.task(good).passed


def test_awkward_text_is_stored_on_both_databases(any_jobs, caplog):
    caplog.set_level("ERROR", "tieout.worker")
    task = any_jobs.run(raising(ValueError("a\0b\ud800")), input={"a\0": "\0\u202e"})
    assert (task.reason, task.input) == ("trader raised ValueError: a b ", {"a\0": "\0\u202e"})
    assert any_jobs.verify().verified


def test_a_hanging_function_gives_up_its_place_and_its_late_answer_is_ignored(jobs):
    release = threading.Event()

    def agent(task):
        if task.input == "hang":
            release.wait()
        return jobs.honest(task)

    hung, after = jobs.submit(input="hang", timeout=0.1), jobs.submit()
    jobs.worker(agent, concurrency=1).drain()
    release.set()
    until(lambda: hung in jobs.calls)
    assert jobs.client.task(hung).reason == "trader timed out after 0.1 seconds"
    assert (jobs.status(hung), jobs.status(after)) == ("failed", "done")


def test_a_hanging_agent_does_not_hold_up_another(jobs):
    release = threading.Event()
    hung = [jobs.submit() for _ in range(3)]
    with serving(jobs.worker(lambda task: release.wait() and jobs.honest(task), concurrency=2)) as worker:
        try:
            until(lambda: len(worker.tasks("running")) == 2)
            assert worker.wait(jobs.submit("research")).passed
            assert [jobs.status(task_id) for task_id in hung] == ["running", "running", "queued"]
        finally:
            release.set()


def test_a_coroutine_is_awaited_and_cancelled_when_its_time_is_up(jobs):
    stopped = threading.Event()

    async def agent(task):
        try:
            await asyncio.sleep(task.input)
        except asyncio.CancelledError:
            stopped.set()
            raise
        return jobs.honest(task)

    assert jobs.run(agent, input=0).passed
    assert "timed out" in jobs.run(agent, input=600, timeout=1).reason
    until(stopped.is_set)


def test_a_worker_can_be_used_inside_an_event_loop(jobs):
    async def agent(task):
        return jobs.honest(task)

    async def main():
        return jobs.run(agent)

    assert asyncio.run(main()).passed


@pytest.mark.parametrize("form", [json.dumps, lambda answer: json.dumps(answer).encode()])
def test_an_answer_may_be_json_text(jobs, form):
    assert jobs.run(lambda task: form(jobs.honest(task))).passed


def test_a_command_reads_the_task_and_prints_the_answer(jobs):
    script = jobs.folder / "agent.py"
    script.write_text(f"""#!{sys.executable}
import json, sys, tieout
task = json.load(sys.stdin)
claim = {{"profile": task["profile"], "subject": task["subject"], "state": task["input"]}}
print("chatter" * 100_000, file=sys.stderr)
print(json.dumps(tieout.Signer.load("trader.key").sign(claim, id=task["id"])))
""")
    script.chmod(0o755)
    agent = {"run": ["./agent.py"], "plan": python("print('\"Read the books.\"')")}
    task = jobs.run(agent, input=TRUE_STATE, policy="trading")
    assert (task.verdict, task.plan) == ("CERTIFIED", [{"text": "Read the books."}])


def test_a_hanging_command_is_timed_out(jobs):
    assert "timed out" in jobs.run(["sleep", "600"], timeout=0.1).reason


def test_cancelling_kills_a_command_with_its_children(jobs):
    child = "import fcntl, time; fcntl.flock(f := open('lock', 'w'), 2); open('up', 'w'); time.sleep(600)"
    with serving(jobs.worker(["sh", "-c", '"$0" -c "$1" & wait', sys.executable, child], lease=2)) as worker:
        task_id = jobs.submit()
        until((jobs.folder / "up").exists)
        worker.cancel(task_id, reason="No longer needed.")
        with (jobs.folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Free only once the child is gone.
    assert jobs.story(task_id) == ["queued", "running", "cancelled"]


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ({"tradr": print}, "agents: tradr: no agent is called 'tradr'; did you mean 'trader'?"),
        ({"trader": "nowhere:trade"}, "agents: trader: cannot import nowhere:trade"),
        ({"trader": "python agent.py"}, 'or a command such as ["node", "agent.js"]'),
        ({"trader": []}, "expected"),
        ({"trader": ["./absent"]}, "no program './absent' was found"),
        ({"trader": {"run": print, "paln": print}}, "paln: unknown option; did you mean 'plan'?"),
        (["reserch"], "'reserch' is not under [agents]; did you mean 'research'?"),
    ],
)
def test_an_agent_that_cannot_be_loaded_is_refused_at_the_start(jobs, agents, message):
    with pytest.raises(InputError) as raised:
        tieout.Worker(jobs.workspace, agents)
    assert message in str(raised.value)
