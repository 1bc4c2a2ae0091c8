"""One logged conversation through the gate, call by call as it would have gone live."""

from bisect import bisect_right
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.gate import decision
from tieout.gate.action import Action
from tieout.gate.case import Case, Inputs
from tieout.gate.decision import GateVerdict, Layer
from tieout.gate.dialogue.findings import CONVERSATION, NO_AMOUNT, NO_QUOTE
from tieout.gate.dialogue.quotes import QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import LONGEST_TEXT, MEMORY, Dialogue, Turn, Write
from tieout.gate.evaluator import Evaluator
from tieout.gate.facts import Facts
from tieout.gate.history import History
from tieout.gate.rules.quote import Quote, Quotes, tidy
from tieout.gate.rules.replies import Replies
from tieout.gate.state import Past, State
from tieout.replays.asides import check_aside
from tieout.replays.result import LocatedFinding, Replay, WrongQuote
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import Message, ToolResult
from tieout.transcripts.moments import instant
from tieout.transcripts.results import CallOutcome, CallPlace, outcome_of, pair_results

_NEAREST_WRITES = 16


class Setting(msgspec.Struct, frozen=True):
    """What the caller knows about every action. It outranks what a log says."""

    agent: str | None = None
    context: dict[str, Any] = {}
    now: str | None = None


class _Payment(msgspec.Struct, frozen=True):
    """A call that moved money, with what the live gate made of its quote."""

    place: CallPlace
    foreseen: Write
    moved: Write
    live: dict[Quote, QuoteResult]


def audit(evaluator: Evaluator, transcript: Transcript, setting: Setting) -> Replay:
    return _Audit(evaluator, transcript, setting).run()


class _Audit:
    def __init__(self, evaluator: Evaluator, transcript: Transcript, setting: Setting) -> None:
        self._evaluator, self._policy, self._transcript, self._setting = (
            evaluator,
            evaluator.policy,
            transcript,
            setting,
        )
        self._history = History(evaluator.policy, State())
        self._answers = pair_results(transcript.messages)
        self._action = Action(setting.agent or transcript.agent, context=transcript.context | setting.context)
        self._quotes = evaluator.policy.kind(Quotes)
        self._replies = evaluator.policy.kind(Replies)
        self._turns: list[Turn] = []
        self._payments: list[_Payment] = []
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
        self._file_quotes()
        counts = self._result.counts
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
        if message.is_dialogue:
            self._turns.append(Turn(index, message.role == "assistant", message.text[:LONGEST_TEXT]))
        if not _acts(message):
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
        for finding in decided.findings:
            # An agent's framework shows the gate its replies only if the policy has [replies].
            self._file((index, None), finding, replay_only=not self._replies.layers)
        self._count(decided.statements)

    def _calls(self, index: int, message: Message, words: Action) -> None:
        before = self._case(words) if self._replies.layers and message.text.strip() else None
        self._history.add([replace(message, results=())])
        seen: set[decision.Finding] = set()
        for number in range(len(message.calls)):
            self._call(index, number, seen)
        if before:
            findings, statements = check_aside(self._replies, before, self._case(words))
            for finding in findings:
                self._file((index, None), finding, replay_only=True)
            self._count(statements)

    def _case(self, action: Action) -> Case:
        return self._evaluator.evaluate(action, self._history, None, {})[1]

    def _count(self, statements: decision.StatementCounts | None) -> None:
        if statements:
            counts = self._result.counts
            counts.statements_confirmed += statements.confirmed
            counts.statements_contradicted += statements.contradicted
            counts.statements_unchecked += statements.unchecked

    def _call(self, index: int, number: int, seen: set[decision.Finding]) -> None:
        """Calls that share a message are taken in order, each after the result of the one before."""
        message = self._transcript.messages[index]
        call, place = message.calls[number], (index, number)
        result = self._answers[place][1] if place in self._answers else None
        outcome = outcome_of(result, self._policy.settings.history.error_prefix)
        failed = outcome is CallOutcome.FAILED
        if call.args_missing:
            self._skip(place, "no-arguments", "The log does not record the call's arguments.")
            return
        if call.garbled is not None:
            if not failed:
                self._skip(place, "garbled-call", "The call's arguments are not a JSON object.")
            return
        self._result.counts.calls += 1
        action = replace(self._action, tool=call.name, args=call.args, text=message.text)
        decided, case = self._evaluator.evaluate(action, self._history, call.id or None, {})
        ticket = self._history.admit(case, call.id or None, runs=True)
        if result:
            self._history.record(
                ticket, result.content, failed=failed, unknown=outcome is CallOutcome.UNKNOWN
            )
        live = case.once(self._quotes.results)
        of_quotes = {NO_QUOTE, NO_AMOUNT, *(rule.id for rule in live)}  # `_file_quotes` adds the amounts.
        for finding in decided.findings:
            if finding.rule not in of_quotes and finding not in seen:
                self._file(place, finding, failed=failed)
            if finding.span and finding.span.field == "text":  # The words are one fault, however many calls.
                seen.add(finding)
        if (foreseen := self._quotes.write(case)) and not failed:
            moved = (
                self._quotes.moved(case, _outcome(result))
                if self._quotes.money[call.name].moved
                else foreseen
            )
            self._payments.append(_Payment(place, foreseen, replace(moved, index=index), live))

    def _file_quotes(self) -> None:
        """What the live gate found wrong stands. Otherwise the call's result and later calls count too."""
        counts = self._result.counts
        for at, payment in enumerate(self._payments):
            for rule in self._quotes.covering(payment.moved.tool):
                live = payment.live.get(rule)
                was_stopped = live is not None and live.outcome is QuoteOutcome.WRONG
                if live and was_stopped and payment.foreseen.amount == payment.moved.amount:
                    result = live
                else:
                    result = self._quotes.compare(rule, payment.moved, *self._hindsight(at))
                counts.quotes_matched += result.outcome is QuoteOutcome.MATCHED
                counts.quotes_wrong += result.outcome is QuoteOutcome.WRONG
                counts.quotes_not_checked += result.outcome is QuoteOutcome.NOT_CHECKED
                if finding := self._quotes.finding(rule, payment.moved, result):
                    self._file(
                        payment.place, finding, quote=_quote(finding, result, payment.moved, was_stopped)
                    )

    def _hindsight(self, at: int) -> tuple[Dialogue, list[Write]]:
        """The words and payments before a payment, and the payments after it."""
        payments = self._payments
        end = bisect_right(self._turns, payments[at].moved.index, key=lambda turn: turn.index)
        earlier = [other.moved for other in payments[max(0, at - _NEAREST_WRITES) : at]]
        later = [other.moved for other in payments[at + 1 : at + 1 + _NEAREST_WRITES]]
        turns, subjects = self._turns[max(0, end - MEMORY) : end], self._history.state.dialogue.subjects
        return Dialogue(turns, earlier, subjects), later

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
        located = LocatedFinding(
            self._transcript.file,
            self._transcript.index,
            index,
            finding.layer,
            finding.rule,
            finding.verdict,
            finding.message,
            finding.source,
            None if number is None else self._transcript.messages[index].calls[number].name,
            number,
            finding.detail,
            span,
            earlier,
            quote,
            finding.hazard,
            finding.loss,
            finding.shadow,
            replay_only,
        )
        (result.unchecked if finding.unchecked else result.attempts if failed else result.findings).append(
            located
        )

    def _skip(self, place: tuple[int, int | None], rule: str, reason: str, source: str = "replay") -> None:
        self._file(
            place, decision.Finding(Layer.POLICY, rule, GateVerdict.REVIEW, reason, source, unchecked=True)
        )


def _acts(message: Message) -> bool:
    return message.role == "assistant" and bool(message.calls or message.text.strip())


def _outcome(result: ToolResult | None) -> dict[str, Any]:
    """What a result adds to Rego's input."""
    if result is None:
        return {}
    with suppress(InputError):
        return {"result": json_text.loads(result.content, "result")}
    return {"result": result.content}


def _quote(
    finding: decision.Finding, result: QuoteResult, payment: Write, preventable: bool
) -> WrongQuote | None:
    if not (finding.span and result.mention and result.quoted is not None and payment.amount is not None):
        return None
    quoted = result.quoted if result.mention.direction else result.quoted.copy_sign(payment.amount)
    return WrongQuote(finding.span.text, quoted, tidy(payment.amount), preventable)
