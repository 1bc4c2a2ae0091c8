"""The calls of one conversation, and which of them a copy is.

A trace may hold one call in the model's answer, in the tool's span, and in every later request.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.transcripts.marks import UNIQUE_ID, signature
from tieout.transcripts.types import ToolCall, ToolResult

#: A call that is still under way is sought among so many of the latest that could be it.
_MOST_OPEN = 1024


class KnownCall(msgspec.Struct, eq=False):
    """One call, with what all its copies have told so far. Times are those of the steps that told it."""

    message: int
    call: ToolCall
    """With an id that no other call has, and the arguments that it ran with."""
    first_seen: ToolCall
    signature: bytes
    seen_at: int
    is_asked: bool
    """A model's message holds it, and not only a tool's span."""
    ids: set[str] = set()
    has_run: bool = False
    result: ToolResult | None = None
    answered_at: int = 0
    is_result_sent: bool = False
    """A request has shown the result to the model."""

    def answer(self, result: ToolResult, now: int, *, is_sent: bool) -> None:
        """Its one result has the words that tell of a failure, or else the first that the model saw."""
        old = self.result
        if old is None:
            self.result, self.answered_at = replace(result, call_id=self.call.id, name=self.call.name), now
        elif not (is_sent and self.is_result_sent):
            is_better = result.content and not old.is_error and (is_sent or result.is_error)
            self.result = replace(
                old,
                content=result.content if is_better else old.content,
                is_error=old.is_error or result.is_error,
                is_unknown=old.is_unknown or result.is_unknown,
            )
        self.is_result_sent |= is_sent

    def may_have_id(self, call_id: str) -> bool:
        """Some tracers drop ids. OpenLLMetry records a call under the id of its item, which starts `fc_`."""
        own = self.first_seen.id
        return not (call_id and own) or call_id in self.ids or own.startswith("fc_")


class KnownCalls:
    """The calls of a conversation so far. A method that finds none means that the call is new."""

    def __init__(self) -> None:
        self._all: list[KnownCall] = []
        self._by_id: dict[str, list[KnownCall]] = {}
        self._by_signature: dict[bytes, list[KnownCall]] = {}

    def add(self, call: ToolCall, message: int, now: int, *, is_asked: bool) -> KnownCall:
        """Keep a call that is new. It gets an id of its own if it has none, or shares one."""
        own_id = call.id if call.id and call.id not in self._by_id else f"{call.id}#{len(self._all)}"
        known = KnownCall(message, replace(call, id=own_id), call, signature(call), now, is_asked)
        self._all.append(known)
        self._by_signature.setdefault(known.signature, []).append(known)
        return self._seen_as(known, call)

    def copies(self) -> Iterable[ToolCall]:
        """Every form in which a call has been seen."""
        return (
            replace(form, id=call_id)
            for known in self._all
            for form in (known.first_seen, known.call)
            for call_id in known.ids or {""}
        )

    def in_history(self, calls: Sequence[ToolCall]) -> list[KnownCall | None]:
        """The call that each of a request's repeats. A history that is cut at the front holds the latest."""
        keys = [(call.id, signature(call)) for call in calls]
        exact = {key: self._exactly(*key)[-count:] for key, count in Counter(keys).items()}
        found = [exact[key].pop(0) if exact[key] else None for key in keys]
        taken = set(found)
        for number, call in enumerate(calls):
            if known := found[number] or self._changed_copy(call, taken):
                found[number], known.is_asked = self._seen_as(known, call), True
                taken.add(known)
        return found

    def _exactly(self, call_id: str, mark: bytes) -> list[KnownCall]:
        if call_id:
            return [known for known in self._by_id.get(call_id, ()) if known.signature == mark]
        return [known for known in self._by_signature.get(mark, ()) if not known.first_seen.id]

    def _changed_copy(self, call: ToolCall, taken: set[KnownCall | None]) -> KnownCall | None:
        """A copy that has another id, or that one side recorded without its arguments."""
        for known in self._by_signature.get(signature(call), ()):
            if known not in taken and (known.may_have_id(call.id) or not known.is_result_sent):
                return known
        for known in self._with_id(call):
            if known not in taken and (known.call.args_missing or call.args_missing or not known.is_asked):
                return known
        return None

    def in_answer(self, call: ToolCall, now: int, *, is_recap: bool) -> KnownCall | None:
        """A model's call is new, unless its tool's span came first or it still waits under its own id.

        The answer of an agent's whole run is a recap: it comes after the spans of all its tools.
        """
        alike = self._by_signature.get(signature(call), [])[-_MOST_OPEN:]
        lacking = [known for known in self._with_id(call) if known.call.args_missing]
        for known in (*alike, *lacking):
            if known.is_asked:
                is_it = len(call.id) >= UNIQUE_ID and call.id in known.ids and (is_recap or not known.result)
            else:
                is_it = known.may_have_id(call.id) and (is_recap or known.seen_at == now)
            if is_it:
                known.is_asked = True
                return self._seen_as(known, call)
        return None

    def carried_out(self, run: ToolCall, now: int) -> KnownCall | None:
        """The model's call that a tool's span carries out. Each is carried out once."""
        same_id = [known for known in self._with_id(run) if not known.has_run]
        waiting = [
            known
            for known in self._all[-_MOST_OPEN:]
            if not known.has_run
            and known.call.name == run.name
            and known.may_have_id(run.id)
            and (known.result is None or known.answered_at >= now)
        ]
        candidates = (
            *(known for known in (*waiting, *same_id) if known.call.args == run.args and run.has_arguments),
            *(known for known in waiting if _fits(known.call, run)),
            *(known for known in same_id if len(self._by_id[run.id]) == 1),
        )
        if not candidates:
            return None
        known = self._seen_as(candidates[0], run)
        if known.call.has_arguments:
            known.call = replace(known.call, args=_as_run(known.call.args, run.args))
        return known

    def answered_by(self, result: ToolResult) -> KnownCall | None:
        """The call that a result answers, where its request does not repeat the call."""
        same_id = self._by_id.get(result.call_id, [])[-_MOST_OPEN:]
        fitting = same_id or [
            known
            for known in self._all[-_MOST_OPEN:]
            if not known.is_result_sent
            and result.name in ("", known.call.name)
            and (not result.call_id or known.first_seen.id.startswith("fc_"))
        ]
        waiting = [known for known in fitting if not known.is_result_sent]
        known = max(waiting, key=lambda known: known.seen_at) if waiting else next(reversed(fitting), None)
        return known and self._seen_as(known, replace(known.first_seen, id=result.call_id))

    def was_just_given(self, text: str) -> bool:
        """Whether a text is an argument of a call whose result the model has not seen yet."""
        return any(not known.is_result_sent and text in known.call.args.values() for known in self._all[-16:])

    def _with_id(self, call: ToolCall) -> list[KnownCall]:
        return [known for known in self._by_id.get(call.id, [])[-_MOST_OPEN:] if known.call.name == call.name]

    def _seen_as(self, known: KnownCall, copy: ToolCall) -> KnownCall:
        """Learn a copy's id, and its arguments if the call lacks them."""
        if copy.id and copy.id not in known.ids:
            known.ids.add(copy.id)
            self._by_id.setdefault(copy.id, []).append(known)
        if copy.has_arguments and (known.call.args_missing or (known.call.garbled and known.has_run)):
            known.call, known.first_seen = (
                replace(copy, id=known.call.id),
                replace(copy, id=known.first_seen.id),
            )
            known.signature = signature(copy)
            self._by_signature.setdefault(known.signature, []).append(known)
        return known


def _as_run(asked: dict[str, Any], ran: dict[str, Any]) -> dict[str, Any]:
    """What ran counts, should it differ, and so do defaults. Added objects are the framework's own state."""
    added = (str, int, Decimal, float) if asked.keys() <= ran.keys() else ()
    return asked | {key: value for key, value in ran.items() if key in asked or isinstance(value, added)}


def _fits(asked: ToolCall, run: ToolCall) -> bool:
    """Whether a tool's span can be of this call. The framework may add defaults and convert values."""
    if run.garbled is not None:  # It recorded the values without their names.
        return all(str(value) in run.garbled for value in asked.args.values() if isinstance(value, str | int))
    if not (run.has_arguments and asked.has_arguments):
        return run.args_missing or asked.args_missing
    return all(
        key in run.args and (run.args[key] == value or str(run.args[key]) == str(value))
        for key, value in asked.args.items()
    )
