"""What a conversation has come to, kept up message by message and call by call.

A call can reach the gate four ways, in almost any order: in the message that makes it, as an action to
check, as a recorded result, and in the message that answers it. `State.calls` ties the four together, so
that each call counts once.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from tieout.documents import json_text, json_values
from tieout.documents.json_values import EXACT
from tieout.errors import InputError
from tieout.gate import arguments, facts
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.dialogue import payments
from tieout.gate.dialogue.record import Dialogue, Write
from tieout.gate.policy import Policy
from tieout.gate.settings import names_tool
from tieout.gate.state import Effects, Past, Stage, State, TrackedCall
from tieout.transcripts.messages import Message, ToolCall, ToolResult
from tieout.transcripts.results import answered, has_failed

_MOST_OPEN, _MOST_FINISHED = 1024, 128
_ZERO, _ONE = Decimal(0), Decimal(1)


class History:
    """A state, and the policy by which it changes.

    Where the agent itself reports (`trusted` is false), no report makes room: a failure gives nothing back,
    a repeated check reserves again, a call that the gate never allowed opens no sequence, and a result does
    not replace what a file says.
    """

    def __init__(self, policy: Policy, state: State, *, trusted: bool = True) -> None:
        self.policy, self.state, self._trusted = policy, state, trusted

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if message.text and self.policy.listens and message.role in ("user", "assistant"):
                self.state.dialogue.hear(message.text, by_agent=message.role == "assistant")
            if message.calls:
                self.state.serial += 1
                for call in message.calls:
                    self._announce(call)
            for result in message.results:
                self._answer(result)
            if message.text and self.policy.hearing and message.role in ("user", "assistant"):
                self._hear(message.text, message.role == "assistant", checked=False)

    def sync(self, messages: Iterable[Message]) -> None:
        """Add those of a whole list that are new. The list may have been trimmed or summarised since."""
        seen, position, merged, new = self.state.seen, 0, [], []
        for message in messages:
            mark = f"{_digest(message)};"
            if (found := seen.find(mark, position)) < 0:
                merged.append(mark)
                new.append(message)
            else:
                merged.append(seen[position : found + len(mark)])
                position = found + len(mark)
        self.add(new)
        self.state.seen = "".join(merged) + seen[position:]

    def presume_running(self) -> None:
        """Count every unanswered call. Without a conversation, nothing says that it was stopped."""
        for call in self.state.calls:
            call.write = None  # It may be the very call to be checked, and must not use up its quote.
            self._start(call)

    def past(self, action: Action, call_id: str | None) -> Past:
        tallies, kinds = {}, self.policy.rule_kinds if action.tool else ()
        keys = [key for kind in kinds for key in kind.tallies(action.tool or "", action.args)]
        retried = self._retried(action, call_id) if keys else None
        for key in keys:
            if key in self.state.tallies:
                own = retried.effects.takes.get(key, _ZERO) if retried else _ZERO
                tallies[key] = EXACT.subtract(self.state.tallies[key], own)
        return Past(
            tallies, dict(self.state.recent), self._has_text(action, call_id), self._said(action, call_id)
        )

    def admit(self, case: Case, call_id: str | None, *, runs: bool) -> int | None:
        """Note a checked action. For a call that runs, reserve what it takes and return its ticket."""
        action = case.action
        if action.text and self.policy.hearing and not self._has_text(action, call_id):
            self._hear(action.text, True, checked=True)
        if action.text and self.policy.listens:
            self.state.dialogue.hear(action.text, by_agent=True)
        if action.tool is None:
            return None
        if retried := self._retried(action, call_id):
            return retried.ticket if runs else None
        self.state.serial += 1
        effects = self._effects(action.tool, action.args)
        call = self._awaiting_check(action.tool, call_id, effects)
        write = self._write(action.tool, action.args)
        if call is None and (write or effects != _NO_EFFECTS):
            call = self._track(TrackedCall(action.tool, call_id or "", effects, Stage.REFUSED))
        if call:
            call.effects, call.stage, call.ticket = effects, Stage.REFUSED, self.state.serial
            call.write = next(filter(None, (kind.write(case) for kind in self.policy.rule_kinds)), write)
            call.args = _digest(action.args) if call_id else ""
            if runs:
                self._start(call)
        return self.state.serial if runs else None

    def record(self, ticket: int | None, result: object, *, failed: bool) -> None:
        """Only the first word on a running call counts."""
        for call in reversed(self.state.calls):
            if call.ticket == ticket and call.stage is Stage.RUNNING:
                self._finish(call, result, failed=failed)
                return

    def _said(self, action: Action, call_id: str | None) -> Dialogue | None:
        if not (self.policy.listens and action.tool and self.policy.is_write(action.tool)):
            return None
        whole, retried = self.state.dialogue, self._retried(action, call_id)
        writes = whole.without(retried.write if retried else None)
        dialogue = Dialogue(whole.turns, writes, whole.subjects, hearsay=not self._trusted)
        if action.text:
            dialogue.hear(action.text, by_agent=True)
        return dialogue

    def _write(self, tool: str, args: dict[str, Any]) -> Write | None:
        """Note the subjects that any call names. For a write, return its entry, without an amount."""
        if not self.policy.listens:
            return None
        dialogue, tables = self.state.dialogue, self.policy.money
        subjects = {path: payments.subject_at(path, args) for path in self.policy.subject_paths}
        dialogue.name([subject for subject in subjects.values() if subject])
        subject = subjects.get(tables[tool].subject or "") if tool in tables else None
        return Write(dialogue.clock, tool, subject=subject) if self.policy.is_write(tool) else None

    def _has_text(self, action: Action, call_id: str | None) -> bool:
        state = self.state
        if not action.text or not state.last_text or not self._trusted:
            return False
        of_a_message = call_id or any(call.batch and call.stage is not Stage.FINISHED for call in state.calls)
        return bool(of_a_message) and state.last_text == _digest(action.text)

    def _hear(self, text: str, from_assistant: bool, *, checked: bool) -> None:
        state, digest = self.state, _digest(text) if from_assistant else ""
        echo = state.last_text_checked and not checked and digest == state.last_text
        for kind in () if echo else self.policy.hearing:
            kind.hear(state.recent, text)
        state.last_text, state.last_text_checked = digest, checked

    def _effects(self, tool: str, args: dict[str, Any]) -> Effects:
        takes: dict[str, Decimal] = {}
        opens: list[str] = []
        for kind in self.policy.rule_kinds:
            if effects := kind.effects(tool, args):
                takes |= effects.takes
                opens += effects.opens
        teaches = {
            name: [found for path in kind.arguments for found in arguments.ids_at(args, path)]
            for name, kind in self.policy.fact_kinds.items()
            if names_tool(kind.results, tool) and not kind.source and (self._trusted or not kind.file)
        }
        sets = {
            name: given
            for name in teaches
            if (
                given := {field: args[field] for field in self.policy.fact_kinds[name].stale if field in args}
            )
        }
        return Effects(takes, opens, teaches, sets) if takes or opens or teaches else _NO_EFFECTS

    def _retried(self, action: Action, call_id: str | None) -> TrackedCall | None:
        """The running call that this check repeats, as after a restart."""
        if not call_id or not self._trusted:
            return None
        same = [call for call in self.state.calls if call.id == call_id and call.tool == action.tool]
        if not same or any(call.stage is Stage.UNCHECKED for call in same):
            return None
        args = _digest(action.args)
        return next((call for call in same if call.stage is Stage.RUNNING and call.args == args), None)

    def _awaiting_check(self, tool: str, call_id: str | None, effects: Effects) -> TrackedCall | None:
        stages = (Stage.UNCHECKED, Stage.REFUSED) if call_id else (Stage.UNCHECKED,)
        waiting = [call for call in self.state.calls if call.stage in stages and call.tool == tool]
        if call_id:
            waiting = [call for call in waiting if call.id == call_id]
            waiting.sort(key=lambda call: call.stage is Stage.REFUSED)
        alike = next((call for call in waiting if call.effects == effects), None)
        # A framework may convert the arguments between the message and the call.
        return alike or next((call for call in waiting if call.stage is Stage.UNCHECKED), None)

    def _announce(self, made: ToolCall) -> None:
        effects = self._effects(made.name, made.args)
        for call in self.state.calls:
            if call.batch or call.tool != made.name:
                continue
            if call.id == made.id if call.id else call.effects == effects:
                call.id, call.batch = made.id, self.state.serial
                return
        write = self._write(made.name, made.args)
        self._track(TrackedCall(made.name, made.id, effects, Stage.UNCHECKED, self.state.serial, write=write))

    def _answer(self, result: ToolResult) -> None:
        calls = self.state.calls
        waiting = (
            (call.batch, call.tool, place)
            for place, call in enumerate(calls)
            if call.id == result.call_id and (call.id or call.batch)
        )
        if (place := answered(result, waiting)) is None:
            return
        call = calls.pop(place)
        if call.stage is Stage.UNCHECKED and not self._trusted:
            call.effects = Effects(call.effects.takes)
        if call.stage is Stage.UNCHECKED:
            self._start(call)
        if call.stage is Stage.RUNNING:
            self._finish(call, result.content, failed=result.is_error)

    def _track(self, call: TrackedCall) -> TrackedCall:
        """Keep the list short. A call that is forgotten stays counted, and can open nothing."""
        calls = self.state.calls
        if len(calls) >= _MOST_FINISHED:
            over = [place for place, old in enumerate(calls) if old.stage in (Stage.FINISHED, Stage.REFUSED)]
            if len(over) >= _MOST_FINISHED:  # Many at once, so that most calls need not look.
                dropped = set(over[: _MOST_FINISHED // 2])
                calls[:] = [old for place, old in enumerate(calls) if place not in dropped]
            elif len(calls) >= _MOST_OPEN:
                for old in calls[: _MOST_OPEN // 2]:
                    if old.stage is Stage.UNCHECKED:
                        self._start(old)
                del calls[: _MOST_OPEN // 2]
        calls.append(call)
        return call

    def _start(self, call: TrackedCall) -> None:
        call.stage = Stage.RUNNING
        if call.write:
            self.state.dialogue.begin(call.write)
        for key, amount in call.effects.takes.items():
            self.state.tallies[key] = EXACT.add(self.state.tallies.get(key, _ZERO), amount)

    def _finish(self, call: TrackedCall, result: object, *, failed: bool) -> None:
        call.stage, tallies = Stage.FINISHED, self.state.tallies
        if has_failed(result, failed, self.policy.settings.history.error_prefix):
            for key, amount in call.effects.takes.items() if self._trusted else ():
                tallies[key] = EXACT.subtract(tallies[key], amount)
            self.state.dialogue.writes = self.state.dialogue.without(call.write)
            return
        tallies.update(dict.fromkeys(call.effects.opens, _ONE))
        if call.effects.teaches:
            with suppress(InputError):  # A result that is not JSON holds no record.
                self._learn(call, _as_data(result))

    def _learn(self, call: TrackedCall, result: object) -> None:
        for name, asked in call.effects.teaches.items():
            kind = self.policy.fact_kinds.get(name)
            for record_id, record in facts.records_in(result, kind, asked) if kind else ():
                if given := call.effects.sets.get(name):
                    self.state.corrections.setdefault(name, {}).setdefault(record_id, {}).update(given)
                corrections = self.state.corrections.get(name, {}).get(record_id, {})
                self.state.records.setdefault(name, {})[record_id] = record | corrections


_NO_EFFECTS = Effects()


def _as_data(result: object) -> object:
    if isinstance(result, str):
        return json_text.loads(result, "")
    result = json_values.plain(result, finite=True)
    json_text.dumps(result)  # Refuses what could not be stored.
    return result


def _digest(value: object) -> str:
    return hashlib.blake2b(json_text.dumps(value, sort_keys=True), digest_size=8).hexdigest()
