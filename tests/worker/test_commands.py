"""`tieout task` and `tieout worker`, the example, and the manual's page."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tieout
from support.desk import PROFILE
from support.jobs import serving

ROOT = Path(__file__).parents[2]


def test_submit_run_list_and_show(jobs, cli):
    file = jobs.write_tasks(
        "tasks.jsonl",
        {"id": "plain", "input": "\x1b[2J"},
        {"id": "risky", "policy": "trading", "plan": "all in"},
        {"id": "doubtful", "policy": "trading", "plan": "bypass"},
        {"id": "other", "agent": "research"},
    )
    assert cli("task", "submit", file).stdout.startswith("4 tasks: 4 queued")
    drained = cli("worker", "--drain", "--agent", "trader")
    assert drained.exit_code == 0
    assert "task plain done: CERTIFIED" in drained.stderr
    assert "1 CERTIFIED, 1 denied, 1 review, 1 queued" in cli("task", "submit", file).stdout

    listed = json.loads(cli("task", "list", "--json", "--limit", 2).stdout)
    assert [task["id"] for task in listed] == ["other", "doubtful"]
    assert "risky" in cli("task", "list", "--before", listed[-1]["entry"], "--status", "DENIED").stdout
    assert cli("task", "list", "--agent", "research", "--status", "done").stdout == "No tasks.\n"
    shown = cli("task", "show", "plain").stdout
    assert "CERTIFIED" in shown and "\x1b" not in shown
    assert f"tieout review show {listed[1]['request']}" in cli("task", "show", "doubtful").stdout
    assert json.loads(cli("task", "show", "plain", "--json").stdout)["verdict"] == "CERTIFIED"

    def followed(*ids):
        return cli("task", "follow", *ids, "--timeout", 0).exit_code

    assert [followed(name) for name in ("plain", "risky", "doubtful", "absent")] == [0, 1, 3, 2]
    assert (followed("plain", "doubtful"), followed("risky", "doubtful")) == (3, 1)
    assert cli("task", "cancel", "other", "--reason", "Not needed.").exit_code == 0
    assert followed("other") == 3


def test_submit_and_follow_to_the_verdict(jobs, cli):
    order = (jobs.folder / jobs.write_tasks("task.json", {})).read_text()
    with serving(jobs.worker()):
        passed = cli("task", "submit", "-", "--follow", "--json", stdin=order)
        jobs.change_books("update accounts set value = 5")
        failed = cli("task", "submit", "-", "--follow", stdin=order)
    assert (passed.exit_code, json.loads(passed.stdout)["verdict"]) == (0, "CERTIFIED")
    assert failed.exit_code == 1
    assert "1000.5" in failed.stdout and "tieout review show" in failed.stdout


def test_a_json_list_of_tasks_is_read_too(jobs, cli):
    order = json.loads((jobs.folder / jobs.write_tasks("task.json", {})).read_text())
    assert len(json.loads(cli("task", "submit", "-", "--json", stdin=json.dumps([order] * 2)).stdout)) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agent": "tradr"}, "no agent is called 'tradr'; did you mean 'trader'?"),
        ({"agent": "research"}, "research may not use the profile account"),
        ({"agent": None}, "'agent' is required"),
        ({"profile": "acount"}, "did you mean 'account'?"),
        ({"subject": {"acount": "A-1"}}, "subject: 'account' is required"),
        ({"subject": {"account": ["A-1"]}}, "subject.account: a subject holds single values"),
        ({"inptu": 1}, "inptu: unknown option; did you mean 'input'?"),
        ({"input": "x" * 2**20}, "larger than the limit of 1 MiB"),
        ({"id": "a b"}, "id: must be 1 to 128"),
        ({"id": "first", "input": 1}, "another task already has the id first"),
        ({"policy": "tradin"}, "did you mean 'trading'?"),
        ({"plan": "buy"}, "needs a 'policy'"),
        ({"policy": "trading", "plan": [{"tool": "a"}, {"args": {}}]}, "plan[1]: an action needs"),
        ({"policy": "trading", "plan": ["a"] * 101}, "from 1 to 100 actions"),
        ({"timeout": "soon"}, "timeout: soon is not a length of time"),
        ({"timeout": 0}, "timeout: must be more than 0"),
        ({"max_attempts": 0}, "max_attempts: expected a whole number >= 1"),
    ],
)
def test_one_bad_task_is_named_and_none_is_stored(jobs, cli, change, message):
    jobs.put_profile(f'allowed_agents = ["trader"]\n{PROFILE}')
    refused = cli("task", "submit", jobs.write_tasks("tasks.jsonl", {"id": "first"}, change))
    assert refused.exit_code == 2
    assert refused.stderr.startswith("tieout: tasks.jsonl:2: ") and message in refused.stderr
    assert jobs.client.tasks() == jobs.workspace.entries(kind="task") == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("task list --status hold", "did you mean 'held'?"),
        ("task show absent", "no task has the id 'absent'"),
        ("task follow x --timeout later", "--timeout: later is not a length of time"),
        ("worker --drain --temporal 127.0.0.1:1", "--drain does not go with --temporal"),
        ("worker --concurrency 0", "concurrency: must be from 1"),
        ("worker --lease 10ms", "lease: must be at least 1 second"),
    ],
)
def test_bad_usage(jobs, cli, command, message):
    refused = cli(*command.split())
    assert refused.exit_code == 2
    assert message in refused.stderr


def test_a_worker_says_what_its_settings_lack(desk, cli):
    assert 'add agents.NAME = "module:function"' in cli("worker").stderr
    desk.config.write_text('\nagents.trader = "absent:trade"\n')
    assert "tieout.toml:2: agents.trader: cannot import absent:trade" in cli("worker").stderr


def test_only_the_fleet_needs_the_extra(jobs):
    task_id = jobs.submit()
    code = "import sys; sys.modules['temporalio'] = None; from tieout.cli.main import main; main()"

    def run(*options):
        command = [sys.executable, "-c", code, "worker", *options]
        return subprocess.run(command, cwd=jobs.folder, capture_output=True, text=True)

    assert run("--drain").returncode == 0
    assert jobs.status(task_id) == "done"
    assert "pip install 'tieout[worker]'" in run("--temporal", "127.0.0.1:1").stderr


def test_the_example_prints_what_the_manual_says(tmp_path):
    example = subprocess.run(
        [sys.executable, ROOT / "examples/worker/refunds.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (example.returncode, example.stderr) == (0, "")
    assert f"```text\n{example.stdout}```" in (ROOT / "docs/worker.md").read_text()


def test_the_manuals_examples_run(jobs, cli, monkeypatch):
    page = (ROOT / "docs/worker.md").read_text()
    blocks = {
        kind: re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("python", "toml", "json")
    }
    names = {"do_the_work": lambda brief: jobs.claim()["state"]}
    exec(blocks["python"][0], names)
    names["workspace"].close()
    assert names["task"].passed

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "desk", type(sys)("desk"))
        vars(sys.modules["desk"]).update(trade=names["trade"])
        jobs.config.write_text(f'connections.books = "sqlite:///books.db"\n{blocks["toml"][0]}')
        assert cli("task", "submit", "-", stdin=blocks["json"][0]).exit_code == 0
        assert cli("worker", "--drain", "--agent", "trader").exit_code == 0
    assert cli("task", "follow", "close-2026-03").exit_code == 0
    assert all(f"`{field}`" in page for field in tieout.Task.__struct_fields__)


def test_the_ledger_is_searched_by_a_tasks_status(jobs, cli):
    task = jobs.run()
    [listed] = json.loads(cli("ledger", "list", "--status", "done", "--json").stdout)
    assert listed["summary"].startswith(f"task {task.id} done")


def test_a_worker_needs_the_database_itself():
    with pytest.raises(tieout.InputError, match=r"give it what tieout\.open\(\) returns"):
        tieout.Worker(tieout.connect("http://127.0.0.1:1", "token"), {})
