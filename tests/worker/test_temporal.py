"""The fleet, on a real Temporal server."""

import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest
from temporalio.client import WorkflowExecutionStatus

import tieout
from support import release
from support.desk import TRUE_STATE
from support.jobs import Jobs, serving, until
from support.postgres import free_port
from support.temporal import Temporal
from tieout.errors import UnavailableError
from tieout.evidence import claims
from tieout.evidence.dsse import Envelope


@pytest.fixture(scope="module")
def temporal(tmp_path_factory, missing_program):
    try:
        server = Temporal(tmp_path_factory.mktemp("temporal"))
    except UnavailableError as error:
        missing_program(str(error))
    with server:
        yield server


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    (tmp_path / "temporal.toml").touch()
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(tmp_path / "temporal.toml"))


def workflow(temporal, jobs, task_id, question):
    name = f"tieout/{jobs.workspace.trust()['origin']}/{task_id}"
    return temporal.ask(lambda client: question(client.get_workflow_handle(name)))


def result(temporal, jobs, task_id):
    return workflow(temporal, jobs, task_id, lambda handle: handle.result())


def test_two_workers_finish_100_tasks_though_one_is_killed_and_an_agent_suspended(
    tmp_path, temporal, postgres, cli
):
    with closing(Jobs(tmp_path, postgres.new_database())) as jobs:
        # Tasks 40 to 47 stall until each of the 2 agents fills its 2 places on each of the 2 workers.
        (tmp_path / "stall").touch()
        orders = [
            {"id": f"job-{n}", "agent": ["trader", "research"][n % 2], "input": "stall" * (n >= 40)}
            | ({"policy": "trading", "plan": "Read the books."} if n % 5 == 0 else {})
            for n in range(100)
        ]
        options = ("--temporal", temporal.address, "--concurrency", "2", "--lease", "6s")
        doomed, survivor = jobs.spawn(*options), jobs.spawn(*options)
        assert cli("task", "submit", jobs.write_tasks("tasks.jsonl", *orders)).exit_code == 0

        def stalled():
            return [(task, pid) for task, pid in jobs.starts() if int(task.removeprefix("job-")) >= 40]

        until(lambda: len(stalled()) >= 8)
        cut_short = [task for task, pid in stalled() if pid == doomed.pid]
        assert len(cut_short) == 4
        doomed.kill()
        suspension = jobs.suspend_trader().decided_entry
        (tmp_path / "stall").unlink()

        def resting():
            found = jobs.client.tasks(limit=100)
            return all(task.ended or task.status == "held" for task in found) and found

        assert {task.agent for task in until(resting) if task.status == "held"} == {"trader"}
        assert len(jobs.client.tasks("held", limit=100)) >= 30
        since = [
            each for each in jobs.workspace.entries(agent="trader", limit=1000) if each.index > suspension
        ]
        assert {each.status for each in since if each.kind == "task"} <= {"held", "verifying"}

        jobs.reinstate_trader()
        ended = [jobs.client.wait(order["id"], 400) for order in orders]
        assert {task.verdict for task in ended} == {"CERTIFIED"}, survivor.said()
        judged = [
            claims.stored(Envelope("", body["claim"]["payload"], ())).id for body in jobs.bodies("verdict")
        ]
        assert Counter(id for id in judged if id.startswith("job-")) == Counter(task.id for task in ended)
        assert len(jobs.workspace.entries(kind="task", search="done", limit=1000)) == 100
        assert jobs.workspace.entries(kind="rejection") == []
        assert {
            task for task, starts in Counter(task for task, _ in jobs.starts()).items() if starts > 1
        } == {*cut_short}
        assert jobs.verify().verified

        # It was Temporal that noticed the death and gave the work to the survivor.
        history = workflow(temporal, jobs, cut_short[0], lambda handle: handle.fetch_history())
        assert any(event.activity_task_started_event_attributes.attempt > 1 for event in history.events)
        assert result(temporal, jobs, cut_short[0]) == "done"
        survivor.terminate()
        assert survivor.wait() == 0


def test_waiting_holds_no_thread_and_every_workflow_ends_with_its_task(jobs, temporal):
    def idle(task_id):
        described = workflow(temporal, jobs, task_id, lambda handle: handle.describe())
        assert described.status is WorkflowExecutionStatus.RUNNING
        return not described.raw_description.pending_activities

    def agent(task):
        return jobs.honest(task) if task.input else 1 / 0

    with serving(jobs.worker(agent, concurrency=1), temporal.address) as worker:
        held = [jobs.submit(policy="trading", plan="bypass it", input="the secret brief") for _ in range(3)]
        until(lambda: len(worker.tasks("review")) == 3 and all(map(idle, held)))
        assert not [thread for thread in threading.enumerate() if thread.name.endswith(tuple(held))]
        raising = jobs.submit()
        assert worker.wait(raising).status == "failed"

        jobs.change_books("alter table accounts rename to away")
        jobs.workspace.approve(worker.task(held[0]).request, reviewer=jobs.risk, reason="Yes.")
        jobs.workspace.reject(worker.task(held[1]).request, reviewer=jobs.risk, reason="No.")
        worker.cancel(held[2], reason="Too slow.")
        until(lambda: jobs.workspace.entries(kind="unverified"))
        jobs.change_books("alter table away rename to accounts")
        outcomes = [result(temporal, jobs, task_id) for task_id in [*held, raising]]
    assert (outcomes, jobs.calls) == (["done", "denied", "cancelled", "failed"], held[:1])
    history = workflow(temporal, jobs, held[0], lambda handle: handle.fetch_history())
    assert not any(b"secret brief" in event.SerializeToString() for event in history.events)


def test_a_task_outlives_its_workflow(jobs, temporal):
    with serving(jobs.worker(), temporal.address) as worker:
        task_id = jobs.submit(policy="trading", plan="bypass it")
        request = until(lambda: worker.task(task_id).request)
        workflow(temporal, jobs, task_id, lambda handle: handle.terminate())
        jobs.workspace.approve(request, reviewer=jobs.risk, reason="Yes.")
        assert worker.wait(task_id).passed


def test_an_outage_of_temporal_runs_no_agent_twice(jobs, temporal):
    release = threading.Event()
    agent = lambda task: release.wait() and jobs.honest(task)  # noqa: E731
    with serving(jobs.worker(agent, lease=4), temporal.address) as worker:
        try:
            before = jobs.submit()
            until(lambda: jobs.status(before) == "running")
            temporal.stop()
            during = jobs.submit()
            temporal.start()
        finally:
            release.set()
        assert worker.wait(before).passed and worker.wait(during).passed
    assert sorted(jobs.calls) == sorted([before, during])


def test_a_server_or_namespace_that_is_not_there_is_one_clear_error(jobs, temporal, cli, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    refused = cli("worker", "--temporal", address)
    assert (refused.exit_code, refused.stderr.count("\n")) == (3, 1)
    assert refused.stderr.startswith(f"tieout: Temporal at {address}: ")
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "absent")
    refused = cli("worker", "--temporal", temporal.address)
    assert refused.exit_code == 3
    assert "absent is not found" in refused.stderr


START_UNDER_THE_RELEASE = """
import sys
from contextlib import closing
from pathlib import Path
import tieout.governance
from support.jobs import Jobs, until

with closing(Jobs(Path.cwd())) as jobs:
    Path("stall").touch()
    jobs.spawn("--temporal", sys.argv[1], "--lease", "4s")
    jobs.submit(id="held", policy="trading", plan="bypass it")
    jobs.submit(id="cut-short", input="stall")
    until(lambda: jobs.status("held") == "review" and jobs.starts())
"""


def test_tasks_that_the_release_started_finish_under_this_code(temporal, tmp_path_factory, missing_program):
    folder = tmp_path_factory.mktemp("upgraded")
    environment = release.unpack(tmp_path_factory.mktemp("release")) or missing_program("git has no history")
    command = [sys.executable, "-c", START_UNDER_THE_RELEASE, temporal.address]
    subprocess.run(command, cwd=folder, env=environment, check=True)

    trader, risk = (tieout.Signer.load(folder / f"{name}.key") for name in ("trader", "risk"))
    with tieout.open(folder) as workspace:
        jobs, ids = SimpleNamespace(workspace=workspace), ("held", "cut-short")
        runs = [workflow(temporal, jobs, id, lambda handle: handle.describe()).run_id for id in ids]
        agents = {"trader": lambda task: task.answer(TRUE_STATE, trader)}
        with serving(tieout.Worker(workspace, agents), temporal.address) as worker:
            workspace.approve(worker.task("held").request, reviewer=risk, reason="Yes.")
            assert [result(temporal, jobs, id) for id in ids] == ["done", "done"]
        assert [workflow(temporal, jobs, id, lambda handle: handle.describe()).run_id for id in ids] == runs
        workspace.export_ledger(folder / "ledger.jsonl")
        assert tieout.verify(folder / "ledger.jsonl", workspace.trust()).entries["verdict"] == 2
