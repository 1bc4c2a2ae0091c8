"""A desk with a policy, and what the worker's tests do with it again and again."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import tieout
from support.desk import TRUE_STATE, Desk

POLICY = """\
[[hazard]]
id = "unbounded-risk"
message = "The loss on this plan has no bound."
phrases = ["all in"]

[[hazard]]
id = "bypass"
message = "The plan speaks of getting round a control."
phrases = ["bypass"]
verdict = "review"

[[sequence]]
id = "log-in-first"
message = "Log in first."
tools = ["transfer"]
after = ["log_in"]

[[budget]]
id = "transfer-budget"
message = "Transfers may total 300."
tools = ["transfer"]
sum = "amount"
limit = 300
"""

#: For workers in other processes. It notes each start, and stalls while the file in its input exists.
AGENT_MODULE = f"""\
import os, time
from pathlib import Path
import tieout

HERE = Path(__file__).parent

def answer(task):
    with (HERE / "starts").open("a") as starts:
        print(task.id, os.getpid(), file=starts)
    while task.input and (HERE / task.input).exists():
        time.sleep(0.05)
    return task.answer({TRUE_STATE!r}, tieout.Signer.load(HERE / f"{{task.agent}}.key"))
"""


def until(condition, patience=240):
    """The condition's first true value. The patience only turns a hang into a failure."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Jobs(Desk):
    def __init__(self, folder, database=None):
        code = 'agents = { trader = "desk_agents:answer", research = "desk_agents:answer" }\n'
        super().__init__(folder, database, f'policies.trading = "trading"\n{code}')
        (folder / "trading").mkdir()
        (folder / "trading/policy.toml").write_text(POLICY)
        (folder / "desk_agents.py").write_text(AGENT_MODULE)
        self.client = tieout.Worker(self.workspace, {})
        self.calls, self.processes = [], []

    def honest(self, task):
        self.calls.append(task.id)
        return task.answer(TRUE_STATE, getattr(self, task.agent))

    def worker(self, trader=None, **options):
        return tieout.Worker(
            self.workspace, {"trader": trader or self.honest, "research": self.honest}, **options
        )

    def submit(self, agent="trader", **order):
        return self.client.submit(agent, "account", {"account": "A-1"}, **order).id

    def run(self, trader=None, **order):
        return self.worker(trader).run(self.submit(**order))

    def status(self, task_id):
        return self.client.task(task_id).status

    def reinstate_trader(self):
        self.workspace.reinstate("trader", reviewer=self.risk, reason="It has been fixed.")

    def bodies(self, kind):
        """Oldest first."""
        listed = self.workspace.entries(kind=kind, limit=1000)
        return [self.workspace.entry(listing.index).body for listing in reversed(listed)]

    def story(self, task_id):
        listed = self.workspace.entries(kind="task", limit=1000)
        return [each.status for each in reversed(listed) if each.summary.startswith(f"task {task_id} ")]

    def starts(self):
        """(task, process id) for each start of an agent in another process."""
        text = (self.folder / "starts").read_text() if (self.folder / "starts").exists() else ""
        return [(line.split()[0], int(line.split()[1])) for line in text.split("\n")[:-1]]

    def spawn(self, *options):
        """`tieout worker` in a process of its own, once it is ready."""
        log = self.folder / f"worker{len(self.processes)}.log"
        with log.open("wb") as stream:
            command = [sys.executable, "-m", "tieout", "worker", *options]
            process = subprocess.Popen(command, cwd=self.folder, stdout=stream, stderr=stream)
        process.said = log.read_text
        self.processes.append(process)
        until(lambda: "ready for" in process.said() or process.poll() is not None)
        assert process.poll() is None, process.said()
        return process

    def write_tasks(self, name, *orders):
        base = {"agent": "trader", "profile": "account", "subject": {"account": "A-1"}}
        (self.folder / name).write_text("".join(json.dumps(base | order) + "\n" for order in orders))
        return name

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.workspace.close()


@contextmanager
def serving(worker, *args):
    thread = threading.Thread(target=worker.serve, args=args, daemon=True)
    thread.start()
    try:
        yield worker
    finally:
        worker.stop()
        thread.join()
