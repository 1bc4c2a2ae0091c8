"""`tieout task`."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.output import Exit
from tieout.cli.reconcile import print_verdict
from tieout.cli.workspace import config_option, open_runtime
from tieout.documents import files, json_records, json_text
from tieout.errors import InputError
from tieout.values import durations
from tieout.values.plurals import counted

if TYPE_CHECKING:
    from tieout.store.tasks import Task
    from tieout.workspace.runtime import Runtime

_LONGEST_VALUE = 2000

_timeout_option = click.option(
    "--timeout", metavar="TIME", help="Stop following after this long, and exit 3."
)


@click.group()
def task() -> None:
    """Submit and follow the tasks that `tieout worker` runs."""


@task.command()
@click.argument("file")
@click.option("--follow", "following", is_flag=True, help="Wait for the outcome, and exit with its code.")
@_timeout_option
@config_option
@output.json_option
def submit(file: str, following: bool, timeout: str | None, as_json: bool) -> None:
    """Store tasks for the workers: all of them, or none.

    FILE holds {"agent": ..., "profile": ..., "subject": {...}, "input": ...}, or one such task a line.
    Optional keys: id, policy, plan, context, timeout, max_attempts, retry_for. A task with an id can
    safely be submitted again.

    \b
    Examples:
      tieout task submit task.json --follow
      tieout task submit tasks.jsonl
    """
    from tieout.workspace.tasks import task_queue

    if timeout and not following:
        raise InputError("--timeout goes with --follow; a task's own time-out is a key in its file")
    seconds = _seconds(timeout)
    given, several = json_records.load_all(file, files.MAX_BYTES)
    if not several and isinstance(listed := given[0][1], list) and listed:
        given, several = [(f"{given[0][0]}: [{n}]", each) for n, each in enumerate(listed)], True
    runtime = open_runtime()
    stored = task_queue.submit(runtime, given)
    if following:
        _follow(runtime, [each.id for each in stored], seconds, as_json, several)
    elif as_json:
        output.print_json(stored if several else stored[0])
    elif several:
        output.say(f"{_tally(stored)}. Next: tieout task list")
    else:
        output.say(f"Task {stored[0].id} is ", output.status(stored[0].status), ".")
        output.say(f"Next: tieout task follow {stored[0].id}")


@task.command("list")
@click.option("--status", metavar="STATUS", help="Only tasks with this status, such as held or failed.")
@click.option("--agent", metavar="NAME", help="Only this agent's tasks.")
@click.option("--before", type=int, metavar="ENTRY", help="For the next page: the last entry of this one.")
@click.option("--limit", default=50, show_default=True, metavar="N", help="The most to list.")
@config_option
@output.json_option
def list_tasks(status: str | None, agent: str | None, before: int | None, limit: int, as_json: bool) -> None:
    """List tasks, newest first.

    \b
    Example:
      tieout task list --agent trader --status held
    """
    from tieout.workspace.tasks import task_queue

    found = task_queue.find(open_runtime(), status, agent, before, limit)
    if as_json:
        output.print_json(found)
    elif not found:
        output.say("No tasks.")
    else:
        rows = [
            (each.id, each.agent, output.when(each.submitted), output.status(each.status), _outcome(each))
            for each in found
        ]
        output.print_table(["task", "agent", "submitted (UTC)", "status", ""], rows)
        if len(found) == limit:
            output.say((f"For older ones, add --before {found[-1].entry}", output.QUIET))


@task.command()
@click.argument("task_id", metavar="ID")
@config_option
@output.json_option
def show(task_id: str, as_json: bool) -> None:
    """Show a task as it stands, with its verdict if it has one.

    \b
    Example:
      tieout task show close-2026-03
    """
    from tieout.workspace.tasks import task_queue

    runtime = open_runtime()
    found = task_queue.get(runtime, task_id)
    if as_json:
        output.print_json(found)
        return
    output.say((f"Task {found.id}", "bold"), "  ", output.status(found.status))
    output.say(f"For {found.agent} under {found.profile}; submitted {output.when(found.submitted)} UTC")
    for name in ("subject", "input", "policy", "context", "plan", "attempt"):
        if value := getattr(found, name):
            text = value if isinstance(value, str) else json_text.dumps(value).decode()
            output.say(
                (f"  {name:<8}", output.QUIET), text[:_LONGEST_VALUE], "..." * (len(text) > _LONGEST_VALUE)
            )
    if found.reason:
        output.say(found.reason)
    _print_sequel(runtime, found)


@task.command()
@click.argument("task_ids", metavar="ID...", nargs=-1, required=True)
@_timeout_option
@config_option
@output.json_option
def follow(task_ids: tuple[str, ...], timeout: str | None, as_json: bool) -> None:
    """Print each change of these tasks until they have ended.

    Exits 0 if all passed, 1 if any failed, was denied or got a failing verdict, and otherwise 3.

    \b
    Example:
      tieout task follow close-2026-03 --timeout 10m
    """
    seconds = _seconds(timeout)
    _follow(open_runtime(), list(task_ids), seconds, as_json, len(task_ids) > 1)


@task.command()
@click.argument("task_id", metavar="ID")
@output.reason_option
@config_option
@output.json_option
def cancel(task_id: str, reason: str, as_json: bool) -> None:
    """End a task that has no answer yet. If its agent is running, its worker stops it.

    \b
    Example:
      tieout task cancel close-2026-03 --reason "The month was reopened."
    """
    from tieout.workspace.tasks import task_queue

    cancelled = task_queue.cancel(open_runtime(), task_id, reason)
    if as_json:
        output.print_json(cancelled)
    else:
        output.say(f"Task {cancelled.id} is cancelled.")


def _follow(runtime: "Runtime", ids: list[str], seconds: float | None, as_json: bool, several: bool) -> None:
    from tieout.workspace.tasks import task_queue

    latest: dict[str, Task] = {}
    for each in task_queue.follow(runtime, ids, seconds):
        before, latest[each.id] = latest.get(each.id), each
        if not as_json and (before is None or (before.status, before.reason) != (each.status, each.reason)):
            outcome = _outcome(each)
            stamp = (output.when(each.updated), output.QUIET)
            output.say(stamp, f"  {each.id}  ", output.status(each.status), "  " if outcome else "", outcome)
    found = list(latest.values())
    if as_json:
        output.print_json(found if several else found[0])
    elif several:
        output.say(_tally(found))
    else:
        _print_sequel(runtime, found[0])
    unpassed = {each.status for each in found if not each.passed}
    failed = unpassed & {"done", "denied", "failed"}
    sys.exit(Exit.FAILED if failed else Exit.NO_VERDICT if unpassed else Exit.PASSED)


def _outcome(task: "Task") -> output.Styled:
    return task.reason or (output.status(task.verdict) if task.verdict else "")


def _tally(tasks: list["Task"]) -> str:
    counts = Counter(each.verdict if each.status == "done" else each.status for each in tasks)
    return f"{counted(len(tasks), 'task')}: " + ", ".join(f"{n:,} {word}" for word, n in counts.items())


def _print_sequel(runtime: "Runtime", task: "Task") -> None:
    """The verdict's fields, and whose move it is."""
    from tieout.workspace.reconcile.reconciler import stored_verdict

    if task.status == "done" and task.verdict_entry is not None:
        with runtime.database.reading() as db:
            print_verdict(stored_verdict(db, task.verdict_entry))
    if task.status == "held":
        output.say(f"It goes on after: tieout agent reinstate {task.agent} --key FILE --reason TEXT")
    elif task.request:
        output.say(f"Its request: tieout review show {task.request}")
    elif task.status == "queued" and not task.reason:
        output.say(f"It waits for a worker that runs {task.agent}: tieout worker")


def _seconds(timeout: str | None) -> float | None:
    return None if timeout is None else durations.given(timeout, "--timeout")
