"""Finding a call again among those that a conversation has lately heard of.

A call can reach the gate four ways, in almost any order: in the message that makes it, as an action to
check, as a recorded result, and in the message that answers it. `State.calls` ties the four together, so
that each call counts once.
"""

from collections.abc import Sequence

from tieout.gate.action import Action
from tieout.gate.memory import Memory
from tieout.gate.seen import short_digest
from tieout.gate.state import Effects, Stage, State, TrackedCall
from tieout.transcripts.messages import Message, ToolCall, ToolResult
from tieout.transcripts.results import answered, pair_results

_MOST_OPEN, _MOST_FINISHED, _MOST_RUNNING = 1024, 128, 128


class Shelf:
    """Running calls that have waited long for a result. They lie in the memory, so the state stays small."""

    def __init__(self, state: State, memory: Memory) -> None:
        self._state, self._memory = state, memory

    def shelve_oldest(self) -> None:
        """Once too many calls are running, move the older half of them to the memory."""
        calls = self._state.calls
        if len(calls) < _MOST_RUNNING:
            return
        running = [call for call in calls if call.stage is Stage.RUNNING and call.ticket]
        if len(running) < _MOST_RUNNING:
            return
        leaving = {call.ticket: call for call in running[: _MOST_RUNNING // 2]}
        for call in leaving.values():
            self._memory.put(f"ticket {call.ticket}", call)
            if call.id:
                self._memory.put(f"id {call.id}", call.ticket)
        calls[:] = [call for call in calls if call.ticket not in leaving]
        self._state.has_shelved = True

    def find(self, call_id: str) -> list[TrackedCall]:
        """The latest shelved call of this id, if there is one. It stays on the shelf."""
        has_id = self._state.has_shelved and call_id
        return self._of_ticket(self._memory.get(f"id {call_id}", int)) if has_id else []

    def fetch(self, *, call_id: str = "", ticket: int | None = None) -> None:
        """Put the call of this id or ticket back among the state's calls, if it was shelved."""
        if not self._state.has_shelved:
            return
        for call in self.find(call_id) or self._of_ticket(ticket):
            self._memory.delete(f"ticket {call.ticket}")
            self._state.calls.insert(0, call)

    def _of_ticket(self, ticket: int | None) -> list[TrackedCall]:
        call = self._memory.get(f"ticket {ticket}", TrackedCall) if ticket else None
        return [call] if call else []


def retried(calls: list[TrackedCall], action: Action, call_id: str) -> TrackedCall | None:
    """The running call that this check repeats, as after a restart."""
    running = []
    for call in calls:
        if call.id == call_id and call.tool == action.tool:
            if call.stage is Stage.UNCHECKED:
                return None
            running += [call] if call.stage is Stage.RUNNING else []
    args = short_digest(action.args) if running else ""
    return next((call for call in running if call.args == args), None)


def awaiting_check(
    calls: list[TrackedCall], tool: str, call_id: str | None, effects: Effects
) -> TrackedCall | None:
    """The call that a message has made, and that this check is about."""
    same = [call for call in calls if call.tool == tool and (not call_id or call.id == call_id)]
    unchecked = [call for call in same if call.stage is Stage.UNCHECKED]
    refused = [call for call in same if call.stage is Stage.REFUSED] if call_id else []
    for call in unchecked + refused:
        if call.effects == effects:
            return call
    # A framework may convert the arguments between the message and the call.
    return unchecked[0] if unchecked else None


def awaiting_message(calls: list[TrackedCall], made: ToolCall, effects: Effects) -> TrackedCall | None:
    """The call that was checked before the message that makes it was seen."""
    for call in calls:
        if call.batch or call.tool != made.name:
            continue
        if call.id == made.id if call.id else call.effects == effects:
            return call
    return None


def pop_answered(calls: list[TrackedCall], result: ToolResult) -> TrackedCall | None:
    """Remove and return the call that a result answers, if it is among these."""
    waiting = (
        (call.batch, call.tool, place)
        for place, call in enumerate(calls)
        if call.id == result.call_id and (call.id or call.batch)
    )
    place = answered(result, waiting)
    return None if place is None else calls.pop(place)


def make_room(calls: list[TrackedCall]) -> list[TrackedCall]:
    """Keep the list short, and return the calls that leave it. Many go at once, so this is rare."""
    if len(calls) < _MOST_FINISHED:
        return []
    over = [place for place, old in enumerate(calls) if old.stage in (Stage.FINISHED, Stage.REFUSED)]
    if len(over) >= _MOST_FINISHED:
        leaving = set(over[: _MOST_FINISHED // 2])
    else:
        leaving = set(range(_MOST_OPEN // 2 if len(calls) >= _MOST_OPEN else 0))
    left = [calls[place] for place in sorted(leaving)]
    if left:
        calls[:] = [old for place, old in enumerate(calls) if place not in leaving]
    return left


def ending_call(messages: Sequence[Message], action: Action) -> ToolCall | None:
    """The action's own call, if the history ends with the message that makes it and holds no result of it."""
    start = len(messages)
    while start and not messages[start - 1].calls:
        start -= 1
        if messages[start].text and messages[start].role != "tool":
            return None
    while start and messages[start - 1].calls:  # Some formats give each parallel call a message.
        start -= 1
    tail = messages[start:]
    answers = pair_results(tail)
    for index, message in reversed(list(enumerate(tail))):
        for number, call in enumerate(message.calls):
            if (index, number) not in answers and call.name == action.tool and call.args == action.args:
                return call
    return None
