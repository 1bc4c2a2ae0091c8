"""What a conversation has come to, kept up message by message and call by call.

A call can reach the gate four ways, in almost any order: in the message that makes it, as an action to
check, as a recorded result, and in the message that answers it. `State.calls` ties the four together, so
that each call counts once.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from enum import StrEnum
from typing import Any

import msgspec

from tieout.documents import json_text, json_values
from tieout.documents.json_values import EXACT
from tieout.errors import InputError
from tieout.gate import arguments, facts
from tieout.gate.action import Action
from tieout.gate.dialogue import payments
from tieout.gate.dialogue.record import Dialogue, Write
from tieout.gate.phrases import fold
from tieout.gate.policy import Policy
from tieout.gate.settings import Budget, Drift, Sequence, names_tool
from tieout.transcripts.messages import Message, ToolCall, ToolResult

_MOST_OPEN, _MOST_FINISHED = 1024, 128
_ZERO, _ONE = Decimal(0), Decimal(1)


class Stage(StrEnum):
    UNCHECKED = "unchecked"
    REFUSED = "refused"
    RUNNING = "running"
    FINISHED = "finished"


class Effects(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a call does to the state."""

    takes: dict[str, Decimal] = {}
    """Added to the tallies from when it is allowed, and given back if it fails."""
    opens: list[str] = []
    """Tallies that it sets by succeeding."""
    teaches: dict[str, list[str]] = {}
    """Kinds of record that its result holds, with the ids that it asked for."""
    sets: dict[str, dict[str, Any]] = {}
    """For each of those kinds, its arguments for the fields that results may give stale."""


class TrackedCall(msgspec.Struct, omit_defaults=True):
    tool: str
    id: str
    effects: Effects
    stage: Stage
    batch: int = 0
    """Which message made it; 0 until that message is seen."""
    ticket: int = 0
    args: str = ""
    """The digest of the arguments that were checked."""
    write: Write | None = None


class State(msgspec.Struct, omit_defaults=True):
    """Keyed by rules' ids, so it outlives a change of policy."""

    tallies: dict[str, Decimal] = {}
    recent: dict[str, str] = {}
    """For each drift rule, its window: 1 for a text that held a phrase, 0 for one that did not."""
    records: dict[str, facts.Records] = {}
    corrections: dict[str, facts.Records] = {}
    """The fields that calls have set, which outrank stale results."""
    dialogue: Dialogue = msgspec.field(default_factory=Dialogue)
    calls: list[TrackedCall] = []
    serial: int = 0
    seen: str = ""
    """The digests of the messages that `sync` has taken, in order."""
    last_text: str = ""
    """The digest of the latest text, if it is the assistant's: an action may bring the same words."""
    last_text_checked: bool = False

    def encode(self) -> bytes:
        return json_text.dumps(self)

    @classmethod
    def decode(cls, data: bytes) -> "State":
        return msgspec.json.Decoder(cls, float_hook=Decimal).decode(data)


class Past(msgspec.Struct, frozen=True, omit_defaults=True):
    """The part of the state that one decision reads."""

    tallies: dict[str, Decimal] = {}
    recent: dict[str, str] = {}
    has_text: bool = False
    """The action's text is already the latest in `recent`."""
    dialogue: Dialogue | None = None
    """Only for a call that moves money or needs a yes. It ends with the action's own text."""


def tally_key(rule: Sequence | Budget, role: str, args: dict[str, Any]) -> str:
    same = [[arguments.identity(value) for value in arguments.values_at(args, path)] for path in rule.same]
    return json_text.dumps([role, rule.id, *same]).decode()


def drifting(policy: Policy, folded: str) -> set[str]:
    """The ids of the drift rules that have a phrase in a text."""
    return {rule.id for (rule, _), _, _ in policy.phrases.find(folded) if isinstance(rule, Drift)}


class History:
    """A state, and the policy by which it changes.

    Where the agent itself reports (`trusted` is false), no report makes room: a failure gives nothing back,
    a repeated check reserves again, a call that the gate never allowed opens no sequence, and a result does
    not replace what a file says.
    """

    def __init__(self, policy: Policy, state: State, *, trusted: bool = True) -> None:
        self.policy, self.state, self._trusted = policy, state, trusted
        #: What the call that was last weighed will move. Only the judge can tell, and `admit` must know.
        self.weighed: Write | None = None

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
            if message.text and self.policy.settings.drift and message.role in ("user", "assistant"):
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
        tallies = {}
        if rules := self.policy.counting(action.tool):
            retried = self._retried(action, call_id)
            for key in (tally_key(rule, role, action.args) for rule in rules for role in _roles(rule)):
                if key in self.state.tallies:
                    own = retried.effects.takes.get(key, _ZERO) if retried else _ZERO
                    tallies[key] = EXACT.subtract(self.state.tallies[key], own)
        return Past(
            tallies, dict(self.state.recent), self._has_text(action, call_id), self._said(action, call_id)
        )

    def admit(self, action: Action, call_id: str | None, *, runs: bool) -> int | None:
        """Note a checked action. For a call that runs, reserve what it takes and return its ticket."""
        if action.text and self.policy.settings.drift and not self._has_text(action, call_id):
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
            call.write = self.weighed or write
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
        dialogue, tables = self.state.dialogue, self.policy.settings.money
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
        if not echo and (folded := fold(text)):
            hits = drifting(self.policy, folded)
            for rule in self.policy.settings.drift:
                marks = state.recent.get(rule.id, "") + ("1" if rule.id in hits else "0")
                state.recent[rule.id] = marks[-rule.window :]
        state.last_text, state.last_text_checked = digest, checked

    def _effects(self, tool: str, args: dict[str, Any]) -> Effects:
        takes = {}
        for rule in self.policy.counting(tool):
            if isinstance(rule, Budget):
                takes[tally_key(rule, "sum", args)] = arguments.amount_at(args, rule.sum) or _ZERO
            elif rule.at_most is not None:
                takes[tally_key(rule, "count", args)] = _ONE
        opens = [tally_key(rule, "after", args) for rule in self.policy.opening(tool)]
        teaches = {
            name: [found for path in kind.arguments for found in arguments.ids_at(args, path)]
            for name, kind in self.policy.kinds.items()
            if names_tool(kind.results, tool) and not kind.source and (self._trusted or not kind.file)
        }
        sets = {
            name: given
            for name in teaches
            if (given := {field: args[field] for field in self.policy.kinds[name].stale if field in args})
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
        """Ids may repeat, so a result answers the latest message that used its id, in the order made."""
        calls = self.state.calls
        places = [place for place, call in enumerate(calls) if call.id == result.call_id]
        if not result.call_id:
            places = [
                place for place in places if calls[place].batch and result.name in ("", calls[place].tool)
            ]
        if not places:
            return
        call = calls.pop(max(places, key=lambda place: calls[place].batch))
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
        prefixes = self.policy.settings.history.error_prefix
        if failed or (isinstance(result, str) and result.lstrip().startswith(prefixes)):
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
            kind = self.policy.kinds.get(name)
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


def _roles(rule: Sequence | Budget) -> Iterator[str]:
    if isinstance(rule, Budget):
        yield "sum"
        return
    if rule.after:
        yield "after"
    if rule.at_most is not None:
        yield "count"


def _digest(value: object) -> str:
    return hashlib.blake2b(json_text.dumps(value, sort_keys=True), digest_size=8).hexdigest()
