"""Telling a conversation how a tool ended. Nothing here raises, as the tool's caller must hear too."""

import asyncio
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tieout.documents import json_values
from tieout.errors import InputError, TieoutError
from tieout.transcripts.results import CallOutcome, decide_outcome

if TYPE_CHECKING:
    from tieout.gate.conversation import Conversation

#: The error to record for a call that may have taken effect. `decide_outcome` reads it as unknown.
NO_ANSWER = "The outcome is unknown: the call timed out, lost its connection or met an internal error."

#: HTTP libraries have classes of their own for an answer that never came, or came in part.
_CUT_OFF = (
    "Timeout",
    "ReadError",
    "WriteError",
    "RemoteProtocolError",
    "IncompleteRead",
    "BrokenResourceError",
)
_SERVER_FAULTS = range(500, 600)


def report(conversation: "Conversation", ticket: int | None, result: object, *, failed: bool) -> None:
    """Record what a tool returned, or the words of its error."""
    try:
        result = json_values.plain(result, finite=True)
    except InputError:
        result = None
    try:
        conversation.record(ticket, result, failed=failed)
    except TieoutError as error:
        logging.getLogger("tieout").warning("the result of a tool was not recorded: %s", error)


def report_error(conversation: "Conversation", ticket: int | None, error: BaseException) -> None:
    """Record that a tool raised. The error's own words are left out, since they may hold secrets."""
    report(conversation, ticket, NO_ANSWER if leaves_outcome_unknown(error) else None, failed=True)


def leaves_outcome_unknown(error: BaseException) -> bool:
    """Whether the tool may have had its effect, going by this error or by any that led to it."""
    return any(map(_is_cut_off, _causes(error)))


def _is_cut_off(error: BaseException) -> bool:
    if isinstance(error, ConnectionRefusedError):
        return False
    if isinstance(error, TimeoutError | ConnectionError | asyncio.CancelledError):
        return True
    if any(kind.__name__.endswith(_CUT_OFF) for kind in type(error).__mro__):
        return True
    holders = (error, getattr(error, "response", None))
    statuses = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status"))
    if any(isinstance(status, int) and status in _SERVER_FAULTS for status in statuses):
        return True
    return decide_outcome(error, (), failed=True) is CallOutcome.UNKNOWN


def _causes(error: BaseException) -> Iterator[BaseException]:
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        if (each := pending.pop()) is not None and id(each) not in seen:
            seen.add(id(each))
            yield each
            pending += [each.__cause__, each.__context__]
            pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
