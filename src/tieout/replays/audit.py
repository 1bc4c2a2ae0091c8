"""One conversation through the gate, and then its quotes against the money that moved."""

from bisect import bisect_right
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.gate import decision, layers
from tieout.gate.action import Action
from tieout.gate.decision import GateVerdict, Layer
from tieout.gate.dialogue import rules
from tieout.gate.dialogue.quotes import QuoteOutcome, QuoteResult
from tieout.gate.dialogue.record import LONGEST_TEXT, MEMORY, Dialogue, Turn, Write
from tieout.gate.evaluator import Evaluator
from tieout.gate.history import History, State
from tieout.replays.answers import CallPlace, has_failed, pair_results
from tieout.replays.result import LocatedFinding, Replay, WrongQuote
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import Message, ToolResult
from tieout.transcripts.moments import instant

#: A list of the tools that may be called says nothing against speaking.
_ABOUT_CALLS = ("not-allowed", "decision")
_NEAREST_WRITES = 16


class Setting(msgspec.Struct, frozen=True):
    """What the caller knows about every action. It outranks what a log says."""

    agent: str | None = None
    context: dict[str, Any] = {}
    now: str | None = None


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
        self._quote_rules = {rule.id for rule in evaluator.policy.settings.quote}
        self._turns: list[Turn] = []
        #: Each call that moved money, with the rules under which the live gate objected to its quote.
        self._payments: list[tuple[CallPlace, Write, set[str]]] = []
        self._result = Replay()

    def run(self) -> Replay:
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
        self._reconcile()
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
        if message.text and message.role in ("user", "assistant"):
            self._turns.append(Turn(index, message.role == "assistant", message.text[-LONGEST_TEXT:]))
        if not _acts(message):
            self._history.add([message])
            return
        self._result.counts.replies += bool(message.text)
        if message.calls:
            self._history.add([replace(message, results=())])
            seen: set[decision.Finding] = set()
            for number in range(len(message.calls)):
                self._call(index, number, seen)
            return
        action = replace(self._action, text=message.text)
        if self._policy.judges_words:
            for finding in self._evaluator.weigh(action, self._history, None, {})[0].findings:
                if finding.rule not in _ABOUT_CALLS:
                    self._file((index, None), finding)
        self._history.admit(action, None, runs=True)

    def _call(self, index: int, number: int, seen: set[decision.Finding]) -> None:
        """Calls that share a message are taken in order, each after the result of the one before."""
        message = self._transcript.messages[index]
        call, place = message.calls[number], (index, number)
        result = self._answers[place][1] if place in self._answers else None
        failed = result is not None and has_failed(result, self._policy.settings.history.error_prefix)
        if call.garbled is not None:
            if not failed:
                self._skip(place, "garbled-call", "The call's arguments are not a JSON object.")
            return
        self._result.counts.calls += 1
        action = replace(self._action, tool=call.name, args=call.args, text=message.text)
        decided, inputs = self._evaluator.weigh(action, self._history, call.id or None, {})
        ticket = self._history.admit(action, call.id or None, runs=True)
        if result:
            self._history.record(ticket, result.content, failed=failed)
        for finding in decided.findings:
            is_quote = finding.rule in self._quote_rules or finding.rule in (rules.NO_QUOTE, rules.NO_AMOUNT)
            if not is_quote and finding not in seen:
                self._file(place, finding, failed=failed)
            if finding.span and finding.span.field == "text":  # The words are one fault, however many calls.
                seen.add(finding)
        if (money := self._policy.settings.money.get(call.name)) and not failed:
            foreseen = None if money.moved else self._history.weighed
            payment = foreseen or layers.payment_of(self._policy, inputs, _outcome(result))
            payment = replace(payment, index=index)
            self._payments.append((place, payment, {finding.rule for finding in decided.findings}))

    def _reconcile(self) -> None:
        writes = [payment for _, payment, _ in self._payments]
        counts, subjects = self._result.counts, self._history.state.dialogue.subjects
        for at, (place, payment, live) in enumerate(self._payments):
            end = bisect_right(self._turns, payment.index, key=lambda turn: turn.index)
            others = writes[max(0, at - _NEAREST_WRITES) : at] + writes[at + 1 : at + 1 + _NEAREST_WRITES]
            dialogue = Dialogue(self._turns[max(0, end - MEMORY) : end], others, subjects)
            for rule in self._policy.settings.quote:
                if not rule.covers(payment.tool):
                    continue
                holding = rules.hold_quote(self._policy, rule, payment, dialogue, is_over=True)
                counts.quotes_matched += holding.outcome is QuoteOutcome.MATCHED
                counts.quotes_wrong += holding.outcome is QuoteOutcome.WRONG
                counts.quotes_not_checked += holding.outcome is QuoteOutcome.NOT_CHECKED
                if finding := rules.quote_finding(self._policy, rule, payment, holding):
                    self._file(place, finding, quote=_quote(finding, holding, payment, rule.id in live))

    def _file(
        self,
        place: tuple[int, int | None],
        finding: decision.Finding,
        *,
        failed: bool = False,
        quote: WrongQuote | None = None,
    ) -> None:
        if finding.unchecked and failed:
            return  # Nothing happened that needs a verdict.
        (index, number), result, span = place, self._result, finding.span
        earlier = None
        if span and span.field == rules.CONVERSATION:
            turns = (turn for turn in reversed(self._turns) if turn.index <= index)
            turn = next(turn for turn in turns if turn.text[span.start : span.end] == span.text)
            cut = len(self._transcript.messages[turn.index].text) - len(turn.text)
            earlier, span = turn.index, replace(span, start=span.start + cut, end=span.end + cut)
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
    finding: decision.Finding, holding: QuoteResult, payment: Write, preventable: bool
) -> WrongQuote | None:
    if not (finding.span and holding.mention and holding.quoted is not None and payment.amount is not None):
        return None
    quoted = holding.quoted if holding.mention.direction else holding.quoted.copy_sign(payment.amount)
    return WrongQuote(finding.span.text, quoted, rules.tidy(payment.amount), preventable)
