"""Errors, grouped by who must act.

A refusal (deny, CATASTROPHIC, REJECTED, a loss) is a result, never one of these.
"""

from collections.abc import Iterator
from contextlib import contextmanager


class TieoutError(Exception):
    """The root of every error that tieout raises on purpose."""


class InputError(TieoutError):
    """The caller must change something. The message names file, place and cause; nothing was written."""


class NotFoundError(InputError):
    """The caller named an agent, profile, request or entry that does not exist."""


class ErasedError(NotFoundError):
    """The caller asked for the content of an entry that was erased."""


class ConflictError(InputError):
    """The request is well formed, but the present state rules it out: a name is taken, a case is closed."""


class NotPermittedError(InputError):
    """The caller's key or token does not allow this."""


class NotAuthenticatedError(NotPermittedError):
    """There is no token, or none that counts."""


class UnavailableError(TieoutError):
    """A database, source or program could not answer. Nothing was decided, and a retry may work."""


class UnknownOutcomeError(UnavailableError):
    """The connection was lost during a write, so either all of it is stored or none of it."""


class EvidenceError(TieoutError):
    """Signed material does not hold up: a bad signature, a broken chain, a result that does not recompute."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] == "tieout":
            raise
        raise InputError(
            f"this needs the '{extra}' extra ({error.name} is not installed): pip install 'tieout[{extra}]'"
        ) from error
