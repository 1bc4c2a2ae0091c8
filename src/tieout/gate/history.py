"""What a conversation has come to, kept up message by message and call by call."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from tieout.documents import json_text, json_values
from tieout.errors import InputError
from tieout.gate import seen, tracking
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.dialogue.record import Write
from tieout.gate.hearing import Hearing
from tieout.gate.learned import Learned
from tieout.gate.memory import LocalMemory, Memory
from tieout.gate.policy import Policy
from tieout.gate.spending import Spending
from tieout.gate.state import Call, Effects, Past, Stage, State, TrackedCall
from tieout.transcripts.messages import Message, ToolCall, ToolResult
from tieout.transcripts.moments import instant
from tieout.transcripts.results import CallOutcome, decide_outcome

_NO_EFFECTS, _NO_ACTION = Effects(), Action()


class History:
    """A conversation's state, memory and tallies, and the policy by which they change.

    Where the agent itself reports (`memory.trusted` is false), nothing that it says lets it do more: a
    failure does not give its share back, a repeated check reserves again, a call that the gate never allowed
    opens no sequence, and a result does not replace what a file says.
    """

    def __init__(
        self, policy: Policy, state: State, memory: Memory | None = None, spending: Spending | None = None
    ) -> None:
        memory = memory or LocalMemory()
        self.policy, self.state, self._trusted = policy, state, memory.trusted
        self._memory, self._spending = memory, spending or Spending()
        self._marks, self._arguments = memory.part("marks"), memory.part("arguments")
        self._watchers = [
            (kind, memory.part(f"rules.{kind.remembers}")) for kind in policy.rule_kinds if kind.remembers
        ]
        self._shelf = tracking.Shelf(state, memory.part("shelf"))
        self._hearing = Hearing(policy, state, memory, self._watchers)
        self.learned = Learned(policy.fact_kinds, memory)

    def describe(self, tools: Mapping[str, str]) -> None:
        """Take what a log says that each tool does."""
        for kind, memory in self._watchers:
            kind.on_tools(memory, tools)

    def add(self, messages: Iterable[Message], action: Action = _NO_ACTION) -> None:
        """`action` is the one that brings these messages, if any does."""
        for message in messages:
            if message.unread and not self.state.gap:
                self.state.gap = message.unread[0]
            self._hearing.before_calls(message)
            if message.calls:
                self.state.serial += 1
                for call in message.calls:
                    self._announce(call, message, action)
            for result in message.results:
                self._answer(result, action)
            self._hearing.after_results(message)

    def sync(self, messages: Sequence[Message], action: Action = _NO_ACTION) -> None:
        """Add those of a whole list that are new. The list may have been trimmed or summarised since."""
        merged, new = seen.merge(self._memory.get("seen", str) or "", messages)
        if new:
            self.add(new, action)
            self._memory.put("seen", merged)

    def add_whole(self, messages: Sequence[Message], action: Action) -> None:
        """Take all of an action's history, where there is no conversation.

        Nothing says that an unanswered call was stopped, so each counts, except the action's own.
        """
        self.add(messages, action)
        waiting = list(self.state.calls)
        if made := tracking.ending_call(messages, action) if waiting else None:
            own = made.name, made.id, self._effects(made.name, made.args)
            alike = [call for call in waiting if (call.tool, call.id, call.effects) == own]
            waiting = [call for call in waiting if not alike or call is not alike[-1]]
        for call in waiting:
            call.write = None  # It may be the very call to be checked, and must not use up its quote.
            self._start(call, action)

    def past(self, action: Action, call_id: str | None) -> Past:
        """All that a decision on this action reads."""
        state, retried = self.state, self._retried(action, call_id)
        recalled = {}
        for kind, memory in self._watchers:
            if (answer := kind.recall(action, memory)) is not None:
                recalled[kind.remembers] = answer
        return Past(
            self._tallies(action, retried),
            dict(state.recent),
            self._hearing.has_text(action, call_id),
            self._hearing.dialogue_before(action, retried.write if retried else None),
            recalled,
            state.gap,
            list(state.blind),
        )

    def is_current(self, case: Case, call_id: str | None) -> bool:
        """Whether the tallies, which other conversations change too, are still as this case found them."""
        return self._tallies(case.action, self._retried(case.action, call_id)) == case.past.tallies

    def admit(self, case: Case, call_id: str | None, *, runs: bool) -> int | None:
        """Note a checked action. For a call that runs, reserve what it takes and return its ticket."""
        action = case.action
        if action.unchecked:  # It is only put on record. The messages that hold it make it count.
            return None
        if runs or not action.is_reply:  # A reply that was stopped was never shown.
            self._hearing.with_action(action, call_id)
        if action.agent != self._spending.agent:
            self.state.agent = action.agent
        if action.tool is None:
            return None
        if retried := self._retried(action, call_id):
            return retried.ticket if runs else None
        self.state.serial += 1
        if call := self._checked(case, action.tool, call_id):
            if runs:
                self._start(call, action, is_checked=True)
            else:
                self._refuse(call, action)
        return self.state.serial if runs else None

    def reserve(self, action: Action) -> None:
        """Take the shares of an allowed call that belongs to no conversation."""
        if action.tool and not action.unchecked:
            self._spending.take(self._effects(action.tool, action.args), action.agent, action.now)

    def record(self, ticket: int | None, result: object, *, failed: bool, unknown: bool = False) -> None:
        """Only the first word on a running call counts."""
        self._shelf.fetch(ticket=ticket)
        for call in reversed(self.state.calls):
            if call.ticket == ticket and call.stage is Stage.RUNNING:
                self._finish(call, result, failed=failed, unknown=unknown)
                return

    def _tallies(self, action: Action, retried: TrackedCall | None) -> dict[str, Decimal]:
        """A retried call does not count against itself."""
        if action.tool is None:
            return {}
        found: dict[str, Decimal] = {}
        marks: list[str] = []
        for kind in self.policy.counting:
            marks += kind.marks(action.tool, action.args)
            for key, reach in kind.tallies(action.tool, action.args):
                own = (
                    (retried.effects.takes[key], retried.shares)
                    if retried and key in retried.effects.takes
                    else None
                )
                if (spent := self._spending.spent(key, reach, action.agent, action.now, own)) is not None:
                    found[key] = spent
        for key, number in self._marks.get_many(marks, int).items() if marks else ():
            if not (retried and number == retried.number and key in retried.effects.marks):
                found[key] = Decimal(number)
        return found

    def _effects(self, tool: str, args: dict[str, Any]) -> Effects:
        whole = self.learned.effects(tool, args)
        for kind in self.policy.counting:
            if part := kind.effects(tool, args):
                whole.takes.update(part.takes)
                whole.reaches.update(part.reaches)
                whole.opens.extend(part.opens)
                whole.marks.extend(part.marks)
        return whole

    def _retried(self, action: Action, call_id: str | None) -> TrackedCall | None:
        if not (call_id and self._trusted):
            return None
        return tracking.retried(self._shelf.find(call_id) + self.state.calls, action, call_id)

    def _checked(self, case: Case, tool: str, call_id: str | None) -> TrackedCall | None:
        """The entry for a checked call, unless no rule could care how it ends."""
        args = case.action.args
        self._hearing.note_subjects(args)
        effects, write = self._effects(tool, args), self._write(case, tool)
        call = tracking.awaiting_check(self.state.calls, tool, call_id, effects)
        if call is None and (write or self._watchers or effects != _NO_EFFECTS):
            call = self._track(TrackedCall(tool, call_id or "", effects, Stage.REFUSED), case.action)
        if call:
            call.effects, call.stage, call.ticket = effects, Stage.REFUSED, self.state.serial
            call.write = write
            call.args, call.time, call.args_known = seen.short_digest(args) if call_id else "", None, True
            self._number(call, args)
        return call

    def _write(self, case: Case, tool: str) -> Write | None:
        """What a checked call will move: as a rule has worked it out, or else as its arguments show."""
        if not self.policy.is_write(tool):
            return None
        foreseen = next(filter(None, (kind.write(case) for kind in self.policy.rule_kinds)), None)
        return foreseen or self._hearing.write(tool, case.action.args)

    def _announce(self, made: ToolCall, message: Message, action: Action) -> None:
        effects = self._effects(made.name, made.args)
        self._shelf.fetch(call_id=made.id)
        if call := tracking.awaiting_message(self.state.calls, made, effects):
            call.id, call.batch = made.id, self.state.serial
            return
        call = TrackedCall(made.name, made.id, effects, Stage.UNCHECKED, self.state.serial)
        self._hearing.note_subjects(made.args)
        call.write = self._hearing.write(made.name, made.args)
        call.args_known = made.garbled is None and not made.args_missing
        call.time = instant(message.time) if effects.reaches and message.time and self._trusted else None
        self._number(self._track(call, action), made.args)

    def _answer(self, result: ToolResult, action: Action) -> None:
        self._shelf.fetch(call_id=result.call_id)
        if (call := tracking.pop_answered(self.state.calls, result)) is None:
            return
        if call.stage is Stage.UNCHECKED and not self._trusted:
            call.effects = replace(call.effects, opens=[], teaches={}, sets={})
        if call.stage is Stage.UNCHECKED:
            self._start(call, action)
        if call.stage is Stage.RUNNING:
            self._finish(call, result.content, failed=result.is_error, unknown=result.is_unknown)

    def _track(self, call: TrackedCall, action: Action) -> TrackedCall:
        """A call that is forgotten to make room stays counted, and can open nothing."""
        self._shelf.shelve_oldest()
        for old in tracking.make_room(self.state.calls):
            if old.stage is Stage.UNCHECKED:
                self._start(old, action)
            if old.stage is Stage.RUNNING:
                self._drop_arguments(old)
        self.state.calls.append(call)
        return call

    def _number(self, call: TrackedCall, args: dict[str, Any]) -> None:
        """Make it the latest call, and keep its arguments until it ends."""
        self._drop_arguments(call)
        call.number = self.state.numbered = self.state.numbered + 1
        if self._watchers:
            self._arguments.put(str(call.number), args)

    def _drop_arguments(self, call: TrackedCall) -> None:
        if self._watchers and call.number:
            self._arguments.delete(str(call.number))

    def _told(self, call: TrackedCall) -> Call:
        args = self._arguments.get(str(call.number), dict[str, Any])
        return Call(call.number, call.tool, args or {}, call.args_known and args is not None)

    def _refuse(self, call: TrackedCall, action: Action) -> None:
        self._drop_arguments(call)
        told = Call(call.number, call.tool, action.args, refused=True)
        for kind, memory in self._watchers:
            kind.on_finish(memory, told, "The gate did not allow the call.", CallOutcome.FAILED)

    def _start(self, call: TrackedCall, action: Action, *, is_checked: bool = False) -> None:
        state, effects, spending = self.state, call.effects, self._spending
        call.stage = Stage.RUNNING
        if call.write:
            state.dialogue.begin(call.write)
        if effects.takes and is_checked:
            call.shares = spending.take(effects, action.agent, action.now)
        elif effects.takes:
            actor = spending.agent or action.agent or state.agent
            call.shares = spending.take_told(effects, actor, action.now, call.time)
        if not call.args_known and effects.takes:
            state.blind[call.tool] = state.blind.get(call.tool, 0) + 1
        if effects.marks:
            self._mark(effects.marks, call)
        for kind, memory in self._watchers:
            kind.on_start(memory, self._told(call))

    def _finish(self, call: TrackedCall, result: object, *, failed: bool, unknown: bool) -> None:
        """A call whose outcome is unknown keeps its shares, and opens and teaches nothing."""
        call.stage = Stage.FINISHED
        prefix = self.policy.settings.history.error_prefix
        outcome = decide_outcome(result, prefix, failed=failed, unknown=unknown)
        if outcome is CallOutcome.FAILED:
            self._undo(call)
        elif outcome is CallOutcome.SUCCEEDED:
            if call.effects.opens:
                self._mark(call.effects.opens, call)
            if call.effects.teaches:
                with suppress(InputError):  # A result that is not JSON holds no record.
                    self.learned.learn(call.effects, _as_data(result))
        if self._watchers:
            told, result = self._told(call), _storable(result)
            for kind, memory in self._watchers:
                kind.on_finish(memory, told, result, outcome)
            self._drop_arguments(call)
        call.shares = []

    def _undo(self, call: TrackedCall) -> None:
        state = self.state
        state.dialogue.writes = state.dialogue.without(call.write)
        if not self._trusted:
            return
        self._spending.give_back(call.effects, call.shares)
        if not call.args_known and (left := state.blind.pop(call.tool, 0) - 1) > 0:
            state.blind[call.tool] = left

    def _mark(self, keys: list[str], call: TrackedCall) -> None:
        """Results can come in any order, so a mark only ever moves to a later call."""
        marks = self._marks.get_many(keys, int) if call.number != self.state.numbered else {}
        for key in keys:
            self._marks.put(key, max(call.number, marks.get(key, 0)))


def _as_data(result: object) -> object:
    if isinstance(result, str):
        return json_text.loads(result, "")
    result = json_values.plain(result, finite=True)
    json_text.dumps(result)  # Refuses what could not be stored.
    return result


def _storable(result: object) -> object:
    """A result as JSON data, or else as text."""
    if not isinstance(result, str):
        with suppress(InputError):
            return _as_data(result)
    text = str(result)
    return text if text.isascii() else text.encode(errors="replace").decode()
