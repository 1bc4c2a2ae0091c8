"""One tool call's way through the gate, as the proxy and every adapter take it."""

import logging
from collections.abc import Iterable

import msgspec

from tieout.errors import InputError, TieoutError
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Decision, GateVerdict
from tieout.gate.outcomes import NO_ANSWER, leaves_outcome_unknown, report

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
        """Whether the tool may run."""
        return self.decision is not None and self.decision.allowed

    @property
    def held(self) -> bool:
        """Whether the call waits for a reviewer."""
        return self.decision is not None and self.decision.verdict is GateVerdict.REVIEW

    @property
    def request(self) -> str | None:
        """In a workspace, the id of the request that holds the call or that decided it."""
        return None if self.decision is None else self.decision.request

    def record(self, result: object = None, *, failed: bool = False) -> None:
        """Say how an allowed call ended. It never raises: the tool has run, and its caller must hear."""
        if self.conversation is not None and self.decision is not None and self.allowed:
            report(self.conversation, self.decision.ticket, result, failed=failed)

    def record_unknown(self) -> None:
        """Say that the call may or may not have taken effect, so that it keeps its share of each cap."""
        self.record(NO_ANSWER, failed=True)

    def record_error(self, error: BaseException) -> None:
        """Say that the tool raised."""
        self.record(NO_ANSWER if leaves_outcome_unknown(error) else None, failed=True)

    @property
    def refusal(self) -> str:
        """For the model, where a held call cannot pause the run."""
        if self.held and self.request:
            return f"{self.reason} It has not run. Make the same call again once a reviewer has approved it."
        return (
            f"{self.reason} It has not run, and no reviewer can approve it here."
            if self.held
            else self.reason
        )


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


def tell(conversation: Conversation, messages: Iterable[object]) -> None:
    """Pass messages on between checks. A failure is only logged, since no action waits on it."""
    try:
        conversation.sync(messages)
    except TieoutError as error:
        log.warning("the latest messages did not reach the gate: %s", error)
