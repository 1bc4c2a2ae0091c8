"""A `task` entry: a task is submitted, or its status changes."""

from enum import StrEnum
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from tieout.evidence.kinds.kind import EntryKind, Erasable
from tieout.evidence.kinds.verdict import Status


class TaskStatus(StrEnum):
    QUEUED = "queued"
    PLANNING = "planning"
    REVIEW = "review"
    HELD = "held"
    RUNNING = "running"
    VERIFYING = "verifying"
    DONE = "done"
    DENIED = "denied"
    FAILED = "failed"
    ABANDONED = "abandoned"
    CANCELLED = "cancelled"


class TaskChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The body of a `task` entry. It holds only those fields that bear on the new status."""

    task: str
    agent: str
    status: TaskStatus
    reason: str | None
    plan: list[dict[str, Any]] | UnsetType | None = UNSET
    attempt: int | UnsetType = UNSET
    decisions: list[int] | UnsetType = UNSET
    request: str | UnsetType | None = UNSET
    verdict: Status | UnsetType | None = UNSET
    verdict_entry: int | UnsetType | None = UNSET
    decision: int | UnsetType | None = UNSET
    """The gate's entry that held or denied the plan."""
    answer_sha256: str | UnsetType = UNSET

    # What was asked. Only the task's first entry has these.
    profile: str | UnsetType = UNSET
    subject: dict[str, Any] | UnsetType = UNSET
    policy: str | UnsetType | None = UNSET
    context: dict[str, Any] | UnsetType = UNSET
    timeout: float | UnsetType = UNSET
    max_attempts: int | UnsetType = UNSET
    retry_for: float | UnsetType = UNSET
    input_sha256: str | UnsetType = UNSET


TASK = EntryKind("task", TaskChange, tuple(TaskStatus), erasable=Erasable())
