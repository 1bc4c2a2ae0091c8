"""A record from a Python callable, which takes the subject and returns the record or None."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from tieout.errors import UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.source import Subject, within


class FunctionSource:
    """Calls the function, sync or async, in a thread of its own, so that the time-out holds."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        """As `Source.read`."""
        return within(spec.timeout, partial(self._call, subject))

    def _call(self, subject: Subject) -> object | None:
        try:
            record: object = self._function(dict(subject))
            if inspect.iscoroutine(record):
                import asyncio

                record = asyncio.run(record)
        except (Exception, SystemExit) as error:
            # Its message may hold a secret, and this one goes into the ledger.
            raise UnavailableError(f"the function raised {type(error).__name__}") from error
        return record
