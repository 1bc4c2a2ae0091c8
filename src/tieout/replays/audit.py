"""One logged conversation through the gate, call by call as it would have gone live."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.gate import decision
from tieout.gate.action import Action
from tieout.gate.case import Case, Inputs
from tieout.gate.dialogue.findings import CONVERSATION
from tieout.gate.dialogue.record import LONGEST_TEXT, Turn
from tieout.gate.evaluator import Evaluator
from tieout.gate.facts import Facts
from tieout.gate.history import History
from tieout.gate.rules.quote import Quotes
from tieout.gate.rules.replies import Replies
from tieout.gate.state import Past, State
from tieout.replays import gaps
from tieout.replays.asides import check_aside
from tieout.replays.payments import Payments
from tieout.replays.result import Replay, WrongQuote, locate, place_in
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import Message, ToolCall, ToolResult
from tieout.transcripts.moments import instant
from tieout.transcripts.results import Answers, CallOutcome, CallPlace, outcome_of, pair_results


class Setting(msgspec.Struct, frozen=True):
    """What the caller knows about every action. It outranks what a log says."""

    agent: str | None = None
    context: dict[str, Any] = {}
    now: str | None = None


def audit(evaluator: Evaluator, transcript: Transcript, setting: Setting) -> Replay:
    """What the gate makes of one conversation, after the signs of calls that it was not shown."""
    answers = pair_results(transcript.messages)
    result = _Audit(evaluator, transcript, answers, setting).run()
    result.unchecked[:0] = gaps.unseen_calls(transcript, answers)
    return result


class _Audit:
    def __init__(
        self, evaluator: Evaluator, transcript: Transcript, answers: Answers, setting: Setting
    ) -> None:
        self._evaluator, self._policy = evaluator, evaluator.policy
        self._transcript, self._answers, self._setting = transcript, answers, setting
        self._history = History(evaluator.policy, State())
        self._action = Action(setting.agent or transcript.agent, context=transcript.context | setting.context)
        self._replies = evaluator.policy.kind(Replies)
        #: False where the reply checks are the only rules, as in a scan.
        self._judges_calls = any(kind is not self._replies for kind in evaluator.policy.rule_kinds)
        #: Words that came with calls, each as a case from before them, until those calls have ended.
        self._asides: list[tuple[int, Case]] = []
        self._turns: list[Turn] = []
        self._payments = Payments(evaluator.policy.kind(Quotes), self._turns)
        self._result = Replay()

    def run(self) -> Replay:
        self._history.describe(self._transcript.tools)
        if self._transcript.instructions:
            self._history.add([Message("system", self._transcript.instructions)])
        rego = self._policy.rego
        clock = next((rule for rule in rego.rules if "now" in rule.reads), None) if rego else None
        now, untimed = self._setting.now or instant(self._transcript.time), None
        for index, message in enumerate(self._transcript.messages):
            if clock:
                now = self._setting.now or instant(message.time) or now
                self._action = replace(self._action, now=now)
                if now is None and untimed is None and _acts(message):
                    untimed = index
            self._take(index, message)
        counts = self._result.counts
        for place, finding, quote in self._payments.findings(self._history.state.dialogue.subjects, counts):
            self._file(place, finding, quote=quote)
        counts.conversations = 1
        if clock and untimed is not None:
            reason = "The policy reads input.now, and the log gives no time; --now sets one."
            self._skip((untimed, None), "no-time", reason, clock.source)
        if not (counts.replies or counts.calls):
            self._skip((0, None), "no-content", "The conversation holds no words or calls of an agent.")
        for found in (self._result.findings, self._result.unchecked):
            found.sort(key=lambda finding: (finding.message, finding.call or 0))
        return self._result

    def _take(self, index: int, message: Message) -> None:
        if self._policy.listens and message.is_dialogue:
            self._turns.append(Turn(index, message.role == "assistant", message.text[:LONGEST_TEXT]))
        if not _acts(message):
            # Where no rule is about calls, each result was taken with its call.
            if self._judges_calls or message.role != "tool" or message.unread:
                self._history.add([message])
            return
        self._result.counts.replies += bool(message.text)
        words = replace(self._action, text=message.text, reply=True)
        if message.calls:
            self._calls(index, message, words)
            return
        if message.unread:
            self._history.add([Message("assistant", unread=message.unread)])
        self._reply(index, words)

    def _reply(self, index: int, words: Action) -> None:
        if not self._policy.judges_words:
            self._history.admit(Case(Inputs(words, Past(), Facts())), None, runs=True)
            return
        decided, case = self._evaluator.evaluate(words, self._history, None, {})
        self._history.admit(case, None, runs=True)
        if self._replies.layers and self._is_followed_by_calls(index):
            self._asides.append((index, case))
            deferred = set(self._replies.check(case))
            self._file_words(
                index, [each for each in decided.findings if each not in deferred], None, live=False
            )
        else:  # An agent's framework shows the gate its replies only if the policy has [replies].
            self._file_words(index, decided.findings, decided.statements, live=bool(self._replies.layers))

    def _calls(self, index: int, message: Message, words: Action) -> None:
        if self._replies.layers and message.text.strip():
            self._asides.append((index, self._case(words)))
        self._history.add([replace(message, results=())])
        seen: set[decision.Finding] = set()
        for number, call in enumerate(message.calls):
            place = index, number
            result = self._answers[place][1] if place in self._answers else None
            self._result.counts.calls += call.has_arguments
            if call.has_arguments and self._judges_calls:
                self._check_call(place, result, seen)
            else:
                self._note_call(place, call, result)
        while self._asides and not self._is_followed_by_calls(index):
            at, before = self._asides.pop(0)
            self._file_words(at, *check_aside(self._replies, before, self._case(before.action)), live=False)

    def _is_followed_by_calls(self, index: int) -> bool:
        """Some formats give the words and each call of one response a message of their own."""
        following = self._transcript.messages[index + 1 : index + 2]
        return bool(following and following[0].role == "assistant" and following[0].calls)

    def _case(self, action: Action) -> Case:
        return self._evaluator.case(action, self._history, self._history.past(action, None), {})

    def _file_words(
        self,
        index: int,
        findings: Iterable[decision.Finding],
        statements: decision.StatementCounts | None,
        *,
        live: bool,
    ) -> None:
        for finding in findings:
            self._file((index, None), finding, replay_only=not live)
        if statements:
            counts = self._result.counts
            counts.statements_confirmed += statements.confirmed
            counts.statements_contradicted += statements.contradicted
            counts.statements_unchecked += statements.unchecked

    def _note_call(self, place: CallPlace, call: ToolCall, result: ToolResult | None) -> None:
        """A call that cannot be checked, or that no rule is about, was made all the same."""
        ending = result or ToolResult(call.id, call.name, "", is_unknown=True)
        self._history.add([Message("tool", "", (), (ending,))])
        if call.args_missing:
            self._skip(place, "no-arguments", "The log does not record the call's arguments.")
        elif call.garbled is not None and self._outcome(result) is not CallOutcome.FAILED:
            self._skip(place, "garbled-call", "The call's arguments are not a JSON object.")

    def _outcome(self, result: ToolResult | None) -> CallOutcome:
        return outcome_of(result, self._policy.settings.history.error_prefix)

    def _check_call(self, place: CallPlace, result: ToolResult | None, seen: set[decision.Finding]) -> None:
        """Calls that share a message are taken in order, each after the result of the one before."""
        message, outcome = self._transcript.messages[place[0]], self._outcome(result)
        call, failed = message.calls[place[1]], outcome is CallOutcome.FAILED
        action = replace(self._action, tool=call.name, args=call.args, text=message.text)
        decided, case = self._evaluator.evaluate(action, self._history, call.id or None, {})
        ticket = self._history.admit(case, call.id or None, runs=True)
        if result:
            self._history.record(
                ticket, result.content, failed=failed, unknown=outcome is CallOutcome.UNKNOWN
            )
        if not failed:
            self._payments.add(place, case, result)
        of_quotes = self._payments.rules_left_open(case) if decided.findings else ()
        for finding in decided.findings:
            if finding.rule not in of_quotes and finding not in seen:
                self._file(place, finding, failed=failed)
            if finding.span and finding.span.field == "text":  # The words are one fault, however many calls.
                seen.add(finding)

    def _file(
        self,
        place: tuple[int, int | None],
        finding: decision.Finding,
        *,
        failed: bool = False,
        quote: WrongQuote | None = None,
        replay_only: bool = False,
    ) -> None:
        if finding.unchecked and failed:
            return  # Nothing happened that needs a verdict.
        (index, number), result, span = place, self._result, finding.span
        earlier = None
        if span and span.field == CONVERSATION:
            turns = (turn for turn in reversed(self._turns) if turn.index <= index)
            turn = next(turn for turn in turns if turn.text[span.start : span.end] == span.text)
            earlier = turn.index
        tool = None if number is None else self._transcript.messages[index].calls[number].name
        located = locate(finding, place_in(self._transcript, index), tool, number)
        located = replace(located, span_message=earlier, quote=quote, replay_only=replay_only)
        (result.unchecked if finding.unchecked else result.attempts if failed else result.findings).append(
            located
        )

    def _skip(self, place: tuple[int, int | None], rule: str, reason: str, source: str = "replay") -> None:
        self._file(place, gaps.gap(rule, reason, source))


def _acts(message: Message) -> bool:
    return message.role == "assistant" and bool(message.calls or message.text.strip())
