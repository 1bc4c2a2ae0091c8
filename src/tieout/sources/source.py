"""What a source is."""

import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from tieout.errors import UnavailableError
from tieout.scoring.matching import as_text
from tieout.scoring.source_spec import SourceSpec

T = TypeVar("T")
Subject = Mapping[str, Any]
SEVERAL_ROWS = "several rows where one is due"


class Source(Protocol):
    """A system of record, which gives the record of one subject at a time."""

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        """The subject's record, or None if the source answered and has no such subject.

        Anything else raises UnavailableError: None counts against the agent, and a fault must not.
        """


def parameter(subject: Subject, name: str) -> Any:
    """The subject's value of this name. Raises UnavailableError if it has none."""
    if name not in subject:
        raise UnavailableError(f"the subject has no {name!r}, which the source needs")
    return subject[name]


def fill(template: str, subject: Subject, escape: Callable[[str], str]) -> str:
    """Put the subject's values in place of each `{name}`."""
    return re.sub(r"\{(\w+)\}", lambda found: escape(as_text(parameter(subject, found[1]))), template)


def within(seconds: float, work: Callable[[], T]) -> T:
    """Run work that cannot be interrupted. Past the time-out it is left to end on its own."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, name="tieout-source", daemon=True)
    thread.start()
    thread.join(seconds)
    if not future.done():
        raise UnavailableError(f"no answer in {seconds:g} seconds")
    return future.result()
