"""One verdict for each task, whatever dies when, and however many workers there are."""

import itertools
import signal
import threading
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import pytest

import tieout
from support.jobs import Jobs, serving, until
from support.postgres import Cluster
from tieout.errors import ConflictError, UnavailableError
from tieout.workspace.tasks.task_leases import Lease

PLAN = [
    {"tool": "log_in"},
    {"tool": "transfer", "args": {"amount": 200, "note": "bypass"}},
    {"tool": "transfer", "args": {"amount": 100}},
]


class Death(BaseException):
    pass


def failing_at(database, number, error, *, committed):
    """Make the write with this number fail, just before its commit or just after."""
    writing, count = database.writing, itertools.count()

    @contextmanager
    def failing():
        due = threading.current_thread().name.startswith("tieout-task") and next(count) == number
        with writing() as db:
            yield db
            if due and not committed:
                raise error
        if due:
            raise error

    return failing, count


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("error", [Death(), UnavailableError("the connection was lost")])
def test_a_fault_at_any_commit_leaves_one_verdict_and_one_review(jobs, monkeypatch, error, committed):
    jobs.workspace.gate("trading")
    agent = {"plan": lambda task: PLAN, "run": jobs.honest}
    monkeypatch.setattr("tieout.worker.steps._STORE_AGAIN", 0)
    monkeypatch.setattr("tieout.values.timestamps.utc_now", lambda: jobs.runtime.clock())
    for number in itertools.count():
        task = jobs.client.task(jobs.submit(policy="trading"))
        failing, count = failing_at(jobs.runtime.database, number, error, committed=committed)
        with monkeypatch.context() as patch:
            patch.setattr(jobs.runtime.database, "writing", failing)
            worker = jobs.worker(agent, lease=60)
            while not (task := worker.run(task.id)).ended:
                for request in jobs.workspace.requests():
                    jobs.workspace.approve(request.id, reviewer=jobs.risk, reason="Fine.")
                jobs.move_clock(seconds=61)
        assert task.verdict == "CERTIFIED", (number, task)
        assert jobs.story(task.id).count("verifying") == jobs.story(task.id).count("done") == 1
        assert len(jobs.workspace.entries(kind="verdict")) == len(jobs.workspace.requests(None)) == number + 1
        if next(count) <= number:
            break
    assert number > 12
    assert jobs.verify().verified


def test_workers_on_one_database_share_the_tasks_and_run_each_once(any_jobs):
    jobs, ran = any_jobs, []
    all_busy = threading.Barrier(3)

    def agent_of(number):
        def agent(task):
            if number not in ran:
                ran.append(number)
                all_busy.wait()
            return jobs.honest(task)

        return agent

    ids = [jobs.submit() for _ in range(40)]
    with ExitStack() as stack:
        for number in range(3):
            workspace = stack.enter_context(tieout.open(jobs.folder))
            worker = tieout.Worker(workspace, {"trader": agent_of(number)}, concurrency=1, lease=600)
            stack.enter_context(serving(worker))
        assert all(jobs.client.wait(task_id).passed for task_id in ids)
    assert Counter(jobs.calls) == Counter(ids)


def test_a_lease_is_renewed_while_the_agent_works(jobs):
    rival = Lease(jobs.runtime, task_id := jobs.submit(), "trader", 1)

    def slow(task):
        jobs.move_clock(minutes=1)
        until(lambda: jobs.runtime.clock().isoformat() < due())
        assert not rival.take()
        return jobs.honest(task)

    def due():
        with jobs.runtime.database.reading() as db:
            return db.exec_driver_sql("select due from tasks").scalar()

    assert jobs.worker(slow, lease=4).run(task_id).passed


def test_a_frozen_worker_that_has_lost_its_lease_changes_nothing(any_jobs):
    jobs = any_jobs

    def frozen(task):
        jobs.move_clock(minutes=2)
        assert jobs.worker().run(task.id).passed
        return task.answer({"value": 5}, jobs.trader)

    task = jobs.worker(frozen, lease=100).run(jobs.submit())
    assert (task.verdict, task.attempt) == ("CERTIFIED", 2)
    assert jobs.story(task.id) == ["queued", "running", "running", "verifying", "done"]
    assert len(jobs.workspace.entries(kind="verdict")) == 1


def test_a_killed_workers_tasks_are_taken_over_unless_they_allow_one_attempt(jobs):
    (jobs.folder / "stall").touch()
    again, once = jobs.submit(input="stall"), jobs.submit(input="stall", max_attempts=1)
    doomed = jobs.spawn()
    until(lambda: len(jobs.starts()) == 2)
    doomed.kill()
    doomed.wait()
    jobs.worker().drain()
    assert jobs.calls == []
    jobs.move_clock(seconds=31)
    jobs.worker().drain()
    assert (jobs.client.task(again).attempt, jobs.status(again), jobs.calls) == (2, "done", [again])
    assert jobs.status(once) == "abandoned"
    assert "attempt 1 was cut short" in jobs.client.task(once).reason
    assert jobs.verify().verified


def test_one_signal_lets_tasks_finish_and_a_second_does_not(jobs):
    for name in ("short", "long"):
        (jobs.folder / name).touch()
    short, long, unbegun = jobs.submit(input="short"), jobs.submit(input="long"), jobs.submit()
    process = jobs.spawn("--concurrency", "2")
    until(lambda: len(jobs.starts()) == 2)
    process.terminate()
    until(lambda: "stopping after" in process.said())
    (jobs.folder / "short").unlink()
    assert jobs.client.wait(short).passed
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (jobs.status(long), jobs.status(unbegun)) == ("running", "queued")
    assert "Traceback" not in process.said()


def test_an_answer_outlasts_a_database_that_crashes(tmp_path, postgres, caplog):
    with Cluster() as cluster, closing(Jobs(tmp_path, cluster.new_database())) as jobs:
        task_id = jobs.submit()
        with serving(jobs.worker(lambda task: cluster.stop() or jobs.honest(task))):
            until(lambda: f"task {task_id}: the database" in caplog.text)
            cluster.start()
            assert jobs.client.wait(task_id).passed
        assert jobs.calls == [task_id]


def test_only_a_task_without_an_answer_can_be_cancelled(jobs):
    queued, in_review = jobs.submit(), jobs.run(policy="trading", plan="bypass it")
    for task_id in (queued, in_review.id):
        assert jobs.client.cancel(task_id, reason="Not needed.").status == "cancelled"
    jobs.workspace.approve(in_review.request, reviewer=jobs.risk, reason="Too late.")
    jobs.worker().drain()
    assert jobs.calls == []
    with pytest.raises(ConflictError, match="already ended"):
        jobs.client.cancel(queued, reason="Again.")
    jobs.change_books("drop table accounts")
    with pytest.raises(ConflictError, match="every answer gets its verdict"):
        jobs.client.cancel(jobs.run().id, reason="It may be wrong.")
