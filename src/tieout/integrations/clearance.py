"""One tool call's way through the gate, as the proxy and every adapter take it."""

import logging

import msgspec

from tieout.errors import InputError, TieoutError
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision, GateVerdict
from tieout.gate.guard import report

UNCHECKED = "Not run, because tieout could not check this call"

log = logging.getLogger("tieout")


class Clearance(msgspec.Struct, frozen=True):
    """The gate's answer to a call. Where there was none, `decision` is None and the tool must not run."""

    reason: str
    """For the model, if the call does not run."""
    decision: Decision | None = None
    conversation: Conversation | None = None

    @property
    def allowed(self) -> bool:
        return self.decision is not None and self.decision.allowed

    @property
    def held(self) -> bool:
        return self.decision is not None and self.decision.verdict is GateVerdict.REVIEW

    @property
    def request(self) -> str | None:
        return None if self.decision is None else self.decision.request

    def record(self, result: object = None, *, failed: bool = False) -> None:
        """Say how an allowed call ended. It never raises: the tool has run, and its caller must hear."""
        if self.conversation is not None and self.decision is not None and self.allowed:
            report(self.conversation, self.decision.ticket, result, failed=failed)


def clear(
    conversation: Conversation,
    action: dict[str, object],
    *,
    call_id: str | None = None,
    approved: bool = False,
) -> Clearance:
    """Check a call. `approved` says that a person approved it in a framework's own pause."""
    try:
        decision = conversation.check(action, call_id=call_id, approved=approved)
    except TieoutError as error:
        log.error("a call of %r was not checked, so it does not run: %s", action["tool"], error)
        # The model can mend its own arguments. Where tieout runs, and why it is down, is not for it to read.
        return Clearance(f"{UNCHECKED}: {error}" if isinstance(error, InputError) else f"{UNCHECKED}.")
    return Clearance(decision.reason, decision, conversation)
