"""Errors as they travel: RFC 9457 problem details, whose `type` names the error's class."""

import msgspec

from tieout.errors import (
    ConflictError,
    EvidenceError,
    InputError,
    NotAuthenticatedError,
    NotFoundError,
    NotPermittedError,
    TieoutError,
    UnavailableError,
    UnknownOutcomeError,
)

MEDIA_TYPE = "application/problem+json"


class Problem(msgspec.Struct, frozen=True):
    """An error, as RFC 9457 has it. A refusal such as deny or REJECTED is a result, never one of these."""

    type: str
    title: str
    status: int
    detail: str


def _kind(name: str, title: str, status: int) -> Problem:
    return Problem(f"urn:tieout:problem:{name}", title, status, "")


_KINDS: dict[type, Problem] = {
    InputError: _kind("bad-input", "Bad input", 400),
    NotAuthenticatedError: _kind("not-authenticated", "No valid token", 401),
    NotPermittedError: _kind("not-permitted", "Not permitted", 403),
    NotFoundError: _kind("not-found", "Not found", 404),
    ConflictError: _kind("conflict", "Ruled out by the present state", 409),
    EvidenceError: _kind("damaged-evidence", "Stored evidence is damaged", 500),
    TieoutError: _kind("fault", "The server failed", 500),
    UnavailableError: _kind("unavailable", "Unavailable; nothing was written", 503),
    UnknownOutcomeError: _kind("unknown-outcome", "Unavailable; it may have been written", 503),
}
_ERRORS = {kind.type: error for error, kind in _KINDS.items()}


def from_error(error: TieoutError) -> Problem:
    """The problem that the server answers with for an error."""
    kind = next(_KINDS[base] for base in type(error).__mro__ if base in _KINDS)
    return msgspec.structs.replace(kind, detail=str(error))


def as_error(problem: Problem) -> TieoutError:
    """A type that is not ours, such as `about:blank`, goes by its status."""
    error: TieoutError = _ERRORS.get(problem.type, _by_status(problem.status))(problem.detail)
    return error


def _by_status(status: int) -> type[TieoutError]:
    if status == 404:
        return NotFoundError
    return UnavailableError if is_temporary(status) else InputError


def is_temporary(status: int) -> bool:
    """Whether a request that got this HTTP status may succeed when it is sent again."""
    return status >= 500 or status in (408, 429)
