"""A task as a Temporal workflow. Its history holds the task's id and status, never its input or answer.

Workflows that are under way replay this code after an upgrade, so change it only behind `workflow.patched`.
"""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass

from temporalio import workflow
from temporalio.common import RetryPolicy

ADVANCE = "tieout.advance"

_RETRY = RetryPolicy(initial_interval=dt.timedelta(seconds=1), maximum_interval=dt.timedelta(seconds=30))
UNLIMITED = dt.timedelta(days=3650)  # The worker times the agent out, and heartbeats show a dead worker.
_LOOK_AGAIN = dt.timedelta(hours=1)  # A worker without Temporal may end the task, and would tell nobody.


@dataclass(frozen=True)
class Assignment:
    """Which task a workflow is for. `heartbeat_timeout` is in seconds."""

    task: str
    agent: str
    heartbeat_timeout: float


@dataclass(frozen=True)
class Progress:
    """Where a task stands when an activity has taken it as far as it can go."""

    status: str
    ended: bool


@workflow.defn(name="tieout.task", sandboxed=False)
class TaskWorkflow:
    """Has one task advanced whenever it is woken, until the task has ended."""

    def __init__(self) -> None:
        self._woken = False

    @workflow.signal
    def wake(self) -> None:
        """The task is ready: it is new, a reviewer has acted, or its pause is over."""
        self._woken = True

    @workflow.run
    async def run(self, assignment: Assignment) -> str:
        """Gives the status with which the task ended."""
        while True:
            self._woken = False
            # One activity for all steps: an answer must not wait in a queue while its record moves on.
            standing: Progress = await workflow.execute_activity(
                ADVANCE,
                assignment,
                result_type=Progress,
                start_to_close_timeout=UNLIMITED,
                heartbeat_timeout=dt.timedelta(seconds=assignment.heartbeat_timeout),
                retry_policy=_RETRY,
            )
            if standing.ended:
                return standing.status
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._woken, timeout=_LOOK_AGAIN)
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(assignment)
