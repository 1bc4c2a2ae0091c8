"""Removing a new key's file again when the workspace did not take the key."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tieout.errors import UnknownOutcomeError


@contextmanager
def removed_on_failure() -> Iterator[list[Path]]:
    """A key's file is written before its commit, so that no key is trusted that nobody holds."""
    written: list[Path] = []
    try:
        yield written
    except UnknownOutcomeError:
        raise
    except Exception:
        for path in written:
            path.unlink(missing_ok=True)
        raise
