"""The proxy's decisions, whatever the transport: what goes on to the server, and which reply answers what."""

import threading
from collections.abc import Collection, Iterable
from decimal import Decimal

import msgspec

from tieout.integrations.clearance import Clearance, log
from tieout.integrations.mcp import replies, requests
from tieout.integrations.mcp.calls import ProxiedCalls, record_error
from tieout.integrations.mcp.catalog import Ask
from tieout.integrations.mcp.requests import CALL, HEADER_MISMATCH, INVALID_REQUEST, LIST, Malformed, Sent

_POLLS = ("tasks/get", "tasks/result")
_TOOLS_CHANGED = "notifications/tools/list_changed"


class Arrival(msgspec.Struct, frozen=True):
    """What the transport adds to a message."""

    ask: Ask | None = None
    routing: Collection[tuple[str, str]] = ()
    """What its headers say of the message: pairs of `method` or `name`, and a value."""
    conversation: str | None = None
    """The value of the header that names conversations."""


class Waiting(msgspec.Struct, eq=False):
    """A request that the server has yet to answer."""

    sent: Sent
    key: str | float
    clearance: Clearance | None = None
    cancelled: bool = False


class Screened(msgspec.Struct):
    """What becomes of a line or body from the client."""

    onward: bytes | None = None
    """For the server: the same bytes, unless part of a batch was refused."""
    reply: bytes | None = None
    """For the client, from the proxy."""
    malformed: bool = False
    waiting: list[Waiting] = []


class Exchange:
    """The messages that share one space of request ids. Each direction may have threads of its own."""

    def __init__(self, calls: ProxiedCalls) -> None:
        self._calls = calls
        self._lock = threading.Lock()
        self._waiting: dict[str | float, Waiting] = {}

    def screen(self, data: bytes, arrival: Arrival) -> Screened:
        """Decide on each message in a line or body."""
        screened, batch, passed, refusals = Screened(), requests.is_batch(data), [], []
        try:
            members = requests.members(data) if batch else [data]
        except Malformed as fault:
            return Screened(reply=_complaint(fault), malformed=True)
        for member in members:
            try:
                refusal = self._admit(requests.read(member), arrival, screened.waiting)
            except Malformed as fault:
                refusal, screened.malformed = _complaint(fault), not batch
            if refusal is None:
                passed.append(member)
            else:
                refusals.append(refusal)
        if not refusals:
            screened.onward = data
        else:
            screened.onward = replies.joined(*passed) if passed else None
            screened.reply = replies.joined(*refusals) if batch else refusals[0]
        return screened

    def observe(self, data: bytes) -> None:
        """Learn from what the server sent, before the client sees it and can make its next call."""
        for received in replies.read(data) if self._waiting or b"list_changed" in data else ():
            if received.method == _TOOLS_CHANGED:
                self._calls.catalog.forget()
            if received.method is not None or (key := _key(received.id)) is None:
                continue
            with self._lock:
                waiting = self._waiting.pop(key, None)
            if waiting is not None:
                self._record_result(waiting, received)

    def abandon(
        self, cause: str, among: Collection[Waiting] | None = None, *, delivered: bool = True
    ) -> list[bytes]:
        """Stop waiting, and return an error for each request that still had no answer.

        A call that may have reached the server may have had its effect, so it keeps its share of each cap.
        """
        with self._lock:
            given_up = self.unanswered(list(self._waiting.values()) if among is None else among)
            for waiting in given_up:
                del self._waiting[waiting.key]
        for waiting in given_up:
            if waiting.clearance and delivered:
                waiting.clearance.record_unknown()
            elif waiting.clearance:
                waiting.clearance.record(failed=True)
        expected = (waiting.sent.id for waiting in given_up if not waiting.cancelled)
        return [replies.error(id, replies.CONNECTION_CLOSED, cause) for id in expected]

    def unanswered(self, among: Iterable[Waiting]) -> list[Waiting]:
        """Those of these requests that the server has not answered yet."""
        return [waiting for waiting in among if self._waiting.get(waiting.key) is waiting]

    def has_calls_out(self) -> bool:
        """Whether the client still waits for the result of an allowed call."""
        with self._lock:
            return any(waiting.clearance and not waiting.cancelled for waiting in self._waiting.values())

    def _admit(self, sent: Sent, arrival: Arrival, admitted: list[Waiting]) -> bytes | None:
        """None if the message may pass, or else the reply that refuses it."""
        _check_routing(sent, arrival.routing)
        if sent.method == "notifications/cancelled":
            key = _key(sent.params.get("requestId"))
            if key is not None and (cancelled := self._waiting.get(key)):
                cancelled.cancelled = True
        if sent.id is None or (key := _key(sent.id)) is None:
            return None
        waiting = Waiting(sent, key)
        with self._lock:
            # Or one request's reply could pass for another's: an error for a refund, a success for a log-in.
            if self._waiting.setdefault(key, waiting) is not waiting:
                raise Malformed(INVALID_REQUEST, "a request with this id has not been answered yet", sent.id)
        if sent.method == CALL:
            clearance = self._check(waiting, arrival)
            if not clearance.allowed:
                log.info("%s: %s", sent.params["name"], clearance.reason)
                return replies.tool_error(sent.id, clearance.refusal, _verdict(clearance))
        admitted.append(waiting)
        return None

    def _check(self, waiting: Waiting, arrival: Arrival) -> Clearance:
        """A call that does not go on frees its id."""
        try:
            clearance = self._calls.check(waiting.sent, arrival.conversation, arrival.ask)
            waiting.clearance = clearance if clearance.allowed else None
            return clearance
        finally:
            if waiting.clearance is None:
                with self._lock:
                    self._waiting.pop(waiting.key, None)

    def _record_result(self, waiting: Waiting, received: replies.Received) -> None:
        sent, clearance = waiting.sent, waiting.clearance
        if received.error is not None:
            # Servers answer a cancelled call with an error however far it got.
            if clearance and waiting.cancelled:
                clearance.record_unknown()
            elif clearance:
                record_error(clearance, received.error)
        elif sent.method == LIST:
            self._calls.catalog.learn(received.outcome())
        elif clearance:
            self._calls.answered(clearance, sent.params, received.outcome())
        elif sent.method in _POLLS and type(task_id := sent.params.get("taskId")) is str:
            self._calls.polled(sent.method, task_id, received.outcome())


def _key(id: object) -> str | float | None:
    """Numbers that JavaScript cannot tell apart are one id, since a server may echo either as the other."""
    if type(id) in (int, float, Decimal):
        return float(Decimal(str(id)))
    return id if type(id) is str else None


def _check_routing(sent: Sent, routing: Collection[tuple[str, str]]) -> None:
    """A gateway behind the proxy may act on the headers alone, so they must name the call that is checked."""
    for field, said in routing:
        if field == "method":
            differs = said != sent.method and CALL in (said.strip().lower(), sent.method)
        else:
            differs = sent.method == CALL and said != sent.params["name"]
        if differs:
            raise Malformed(HEADER_MISMATCH, f"the header Mcp-{field.title()} differs from the body", sent.id)


def _complaint(fault: Malformed) -> bytes:
    log.warning("a message was not passed on: %s", fault)
    return replies.error(fault.id, fault.code, str(fault))


def _verdict(clearance: Clearance) -> dict[str, str]:
    meta = {"tieout/verdict": str(clearance.decision.verdict)} if clearance.decision is not None else {}
    return meta | ({"tieout/request": clearance.request} if clearance.request else {})
