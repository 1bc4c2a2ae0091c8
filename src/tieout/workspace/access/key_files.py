"""The file of a new key: when one is due, and removing it again if the workspace does not take the key."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tieout.errors import InputError, UnknownOutcomeError


def check_not_given(name: str, key_out: object) -> None:
    """Refuse a file for the key of the reconciler or the attestor."""
    if key_out is not None:
        raise InputError(f"the {name}'s key is kept in the workspace's key folder; leave out --key-out")


def check_one_given(key_out: object, public_key: str | None) -> None:
    """The key of an agent or a reviewer is either made and written to a file, or held elsewhere."""
    if (key_out is None) == (public_key is None):
        raise InputError(
            "give either a file to write a new key to (--key-out) or a public key (--public-key)"
        )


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
