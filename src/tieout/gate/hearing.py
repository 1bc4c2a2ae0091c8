"""What a conversation keeps of the texts in it, for the rules that read them."""

from typing import Any

from msgspec.structs import replace

from tieout.gate.action import Action
from tieout.gate.dialogue import payments
from tieout.gate.dialogue.record import MEMORY, Dialogue, Turn, Write
from tieout.gate.memory import Memory
from tieout.gate.policy import Policy
from tieout.gate.rules.kind import RuleKind
from tieout.gate.seen import short_digest
from tieout.gate.state import Speaker, Stage, State
from tieout.transcripts.messages import Message


class Hearing:
    """The agent's words count once, though they may come with an action and again in a message."""

    def __init__(
        self, policy: Policy, state: State, memory: Memory, watchers: list[tuple[RuleKind, Memory]]
    ) -> None:
        self._policy, self._state, self._watchers = policy, state, watchers
        self._turns, self._trusted = memory.part("turns"), memory.trusted

    def before_calls(self, message: Message) -> None:
        """A message's words come before its own calls in the dialogue."""
        if self._policy.listens and message.is_dialogue:
            self._add_turn(message.text, by_agent=message.role == "assistant")

    def after_results(self, message: Message) -> None:
        """Pass a message's words to the rules that remember them, once its results have been taken."""
        if not message.text or message.role == "tool":
            return
        if message.role == "system":
            for kind, memory in self._watchers:
                kind.on_message(memory, "system", message.text)
        else:
            self._tell("user" if message.is_from_user else "agent", message.text, checked=False)

    def with_action(self, action: Action, call_id: str | None) -> None:
        """Take the text of an action that was checked, unless its message has brought it already."""
        if action.text and not self.has_text(action, call_id):
            self._tell("agent", action.text, checked=True)
        if action.text and self._policy.listens:
            self._add_turn(action.text, by_agent=True)

    def has_text(self, action: Action, call_id: str | None) -> bool:
        """Whether the action's text was already heard, in the message that makes its call."""
        state = self._state
        if not action.text or not state.last_text or not self._trusted:
            return False
        of_a_message = call_id or any(call.batch and call.stage is not Stage.FINISHED for call in state.calls)
        return bool(of_a_message) and state.last_text == short_digest(action.text)

    def dialogue_before(self, action: Action, own: Write | None) -> Dialogue | None:
        """For a write: the latest turns, ending with the action's own text. `own` is the call's own entry."""
        if not (action.tool and self._policy.is_write(action.tool)):
            return None
        kept = self._state.dialogue
        indexes = range(max(1, kept.clock + 1 - MEMORY), kept.turns[0].index) if kept.turns else ()
        keys = [str(index) for index in indexes]
        older = self._turns.get_many(keys, Turn)
        turns = [older[key] for key in keys if key in older] + kept.turns
        dialogue = replace(kept, turns=turns, writes=kept.without(own), hearsay=not self._trusted)
        if action.text:
            dialogue.hear(action.text, by_agent=True)
        return dialogue

    def note_subjects(self, args: dict[str, Any]) -> None:
        """Note the orders, accounts or other subjects that a call names."""
        for path in self._policy.subject_paths:
            if subject := payments.subject_at(path, args):
                self._state.dialogue.name(subject)

    def write(self, tool: str, args: dict[str, Any]) -> Write | None:
        """For a write, its entry as the arguments show it."""
        policy = self._policy
        if not policy.is_write(tool):
            return None
        return payments.write_of(self._state.dialogue.clock, tool, args, policy.money.get(tool))

    def _add_turn(self, text: str, *, by_agent: bool) -> None:
        dialogue = self._state.dialogue
        dialogue.hear(text, by_agent=by_agent)
        for turn in dialogue.turns[:-1]:
            self._turns.put(str(turn.index), turn)
        dialogue.turns = dialogue.turns[-1:]
        if dialogue.clock > MEMORY:
            self._turns.delete(str(dialogue.clock - MEMORY))

    def _tell(self, speaker: Speaker, text: str, *, checked: bool) -> None:
        if not (self._policy.hearing or self._watchers):
            return
        state, digest = self._state, short_digest(text) if speaker == "agent" else ""
        is_echo = state.last_text_checked and not checked and digest == state.last_text
        state.last_text, state.last_text_checked = digest, checked
        if is_echo:
            return
        for kind in self._policy.hearing:
            kind.hear(state.recent, text)
        for kind, memory in self._watchers:
            kind.on_message(memory, speaker, text)
