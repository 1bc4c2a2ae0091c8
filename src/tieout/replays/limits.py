"""Limits with `per` or `window`, applied to the calls of all conversations in the order of their times."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from tieout.gate.clock import Reading, microseconds
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.policy import Policy
from tieout.gate.rules.counting_rule import CountingRule, reaching_limits
from tieout.gate.state import TallyKey
from tieout.gate.tallies import ZERO, LocalTallies
from tieout.replays.audit import Setting
from tieout.replays.result import LocatedFinding, Place, Replay, locate, place_in
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import ToolCall
from tieout.transcripts.moments import instant
from tieout.transcripts.results import CallOutcome, outcome_of, pair_results


class _LoggedCall(NamedTuple):
    place: Place
    number: int
    tool: str
    failed: bool

    def locate(self, finding: Finding) -> LocatedFinding:
        return locate(finding, self.place, self.tool, self.number)


class _Share(NamedTuple):
    time: int
    call: _LoggedCall
    rule: CountingRule
    tally: TallyKey
    amount: Decimal


class TimedLimits:
    """Keeps a few numbers for each call that such a limit covers, until all conversations have been read."""

    def __init__(self, policy: Policy, setting: Setting) -> None:
        self._policy, self._setting, self._rules = policy, setting, reaching_limits(policy)
        self._shares: list[_Share] = []
        self._conversations = 0

    def take(self, transcript: Transcript) -> list[LocatedFinding]:
        """Note a conversation's calls. Returns, for each rule, the first call that it cannot check."""
        self._conversations += 1
        agent = self._setting.agent or transcript.agent
        whose = {"conversation": str(self._conversations), "agent": agent, "all": None}
        untimed: dict[str, LocatedFinding] = {}
        for time, made, call in self._calls(transcript) if self._rules else ():
            for rule in (rule for rule in self._rules if rule.covers(call.tool)):
                if time is not None:
                    key, amount = rule.share(made.args)
                    tally = TallyKey(rule.per, whose[rule.per], key)
                    self._shares.append(_Share(time, call, rule, tally, amount))
                elif not call.failed:
                    untimed.setdefault(rule.id, call.locate(self._no_time(rule)))
        return list(untimed.values())

    def add_findings(self, whole: Replay) -> None:
        """Add each call that went past a limit, unless its own conversation was enough to show that."""
        known = {_identity(finding) for finding in whole.findings + whole.attempts} if self._shares else set()
        for call, finding in self._breaches():
            if _identity(located := call.locate(finding)) not in known:
                (whole.attempts if call.failed else whole.findings).append(located)

    def _calls(self, transcript: Transcript) -> Iterator[tuple[int | None, ToolCall, _LoggedCall]]:
        """A message without a time has that of the latest one before it, or else the conversation's."""
        answers, prefix = pair_results(transcript.messages), self._policy.settings.history.error_prefix
        now = self._setting.now or instant(transcript.time)
        for index, message in enumerate(transcript.messages):
            now = self._setting.now or instant(message.time) or now
            for number, made in enumerate(message.calls):
                if not made.has_arguments:
                    continue  # The audit lists it as not checked.
                _, result = answers.get((index, number), (None, None))
                failed = outcome_of(result, prefix) is CallOutcome.FAILED
                place = place_in(transcript, index)
                yield microseconds(now), made, _LoggedCall(place, number, made.name, failed)

    def _breaches(self) -> Iterator[tuple[_LoggedCall, Finding]]:
        tallies = LocalTallies()
        for time, call, rule, key, amount in sorted(self._shares, key=lambda share: share.time):
            tally = tallies.read(key, rule.reach, Reading(time))
            if cause := rule.excess(tally.spent if tally else ZERO, amount):
                yield call, self._policy.finding(Layer.HISTORY, rule, cause)
            if not call.failed:
                tallies.take(key, amount, rule.reach, Reading(time), None)

    def _no_time(self, rule: CountingRule) -> Finding:
        finding = self._policy.finding(Layer.HISTORY, rule, f"the rule {rule.id}")
        reason = (
            "A limit with 'per' or 'window' needs the time of each call, and the log gives none. "
            "To count all calls as made at one time, give --now."
        )
        return replace(finding, rule="no-time", verdict=GateVerdict.REVIEW, message=reason)


def _identity(finding: LocatedFinding) -> tuple[object, ...]:
    return finding.file, finding.transcript, finding.message, finding.call, finding.rule
