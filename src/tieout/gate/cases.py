"""`policy test`: the cases in a policy's tests.toml, and the rules that none of them reaches."""

from typing import Any

import msgspec

from tieout.documents import json_values, shapes
from tieout.documents.files import StrPath
from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
from tieout.gate.action import Action
from tieout.gate.clock import Reading, microseconds
from tieout.gate.decision import Decision, GateVerdict, RuleSummary
from tieout.gate.evaluator import Evaluator
from tieout.gate.facts import LookedUp, Records
from tieout.gate.history import History
from tieout.gate.scope import Scope
from tieout.gate.spending import Spending
from tieout.gate.state import State
from tieout.gate.tallies import LocalTallies
from tieout.transcripts.messages import Message, read_messages
from tieout.transcripts.moments import instant

CASES = "tests.toml"
_NOW = "2000-01-01T00:00:00Z"  # A case that gives no time must not pass today and fail tomorrow.


class _Earlier(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    tool: str
    args: dict[str, Any] = {}
    result: Any = None
    failed: bool = False
    now: Any = None
    """When the call was made. By default, at the time of the action."""
    agent: str | None = None
    conversation: str | None = None
    """Either of these two puts the call in another conversation than the action's."""


class _WrittenCase(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    action: dict[str, Any]
    verdict: GateVerdict
    rules: list[str] | None = None
    earlier: list[_Earlier] = []
    facts: dict[str, Records] = {}
    """By kind: records that stand in for those of a file or a source."""


class _CasesFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    case: list[_WrittenCase] = []


class CaseResult(msgspec.Struct, frozen=True):
    """What one [[case]] expected, and the decision that it got."""

    name: str
    source: str
    passed: bool
    expected_verdict: GateVerdict
    expected_rules: list[str] | None
    decision: Decision


class Report(msgspec.Struct, frozen=True):
    """The result of each case, and the rules that gave a finding in none of them."""

    passed: bool
    cases: list[CaseResult]
    unreached: list[RuleSummary]


def run_cases(evaluator: Evaluator, path: StrPath) -> Report:
    """Decide every case in a file. A file without cases is refused."""
    document = TomlDocument.load(path)
    cases = document.convert(_CasesFile).case
    if not cases:
        raise InputError(f"{document.name}: there is no [[case]], so nothing was tested")
    outcomes = []
    for index, case in enumerate(cases):
        source = f"{document.name}:{document.line('case', index)}"
        try:
            decision = _decide(evaluator, case)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        fired = {finding.rule for finding in decision.findings}
        # A denial that comes from a broken engine is not the denial that the case means.
        as_meant = "engine-error" not in fired if case.rules is None else fired == set(case.rules)
        passed = decision.verdict is case.verdict and as_meant
        outcomes.append(CaseResult(case.name, source, passed, case.verdict, case.rules, decision))
    findings = [finding for outcome in outcomes for finding in outcome.decision.findings]
    reached = {finding.source for finding in findings if finding.rule != "not-allowed"}
    if any(finding.rule == "not-allowed" for finding in findings):
        reached |= {rule.source for rule in evaluator.policy.rules if rule.id == "not-allowed"}
    unreached = [rule for rule in evaluator.policy.rules if rule.source not in reached]
    return Report(all(outcome.passed for outcome in outcomes), outcomes, unreached)


def _decide(evaluator: Evaluator, case: _WrittenCase) -> Decision:
    kinds, facts = evaluator.policy.fact_kinds, json_values.plain(case.facts)
    for kind in facts.keys() - kinds.keys():
        raise InputError(f"facts: the policy has no [facts.{kind}]; {shapes.suggestion(kind, kinds)}")
    given = {"now": _NOW} | case.action
    own = [call for call in case.earlier if not _is_elsewhere(call, case)]
    action, messages = Scope().read(given)
    if "now" not in case.action and any(call.now is not None for call in case.earlier):
        raise InputError("action: needs a 'now', since an earlier call has one")
    looked_up: LookedUp = {
        (kind, name): record for kind in facts if kinds[kind].source for name, record in facts[kind].items()
    }
    shared = LocalTallies()
    for call in case.earlier:
        if _is_elsewhere(call, case):
            other = Spending(shared=shared, agent=call.agent or action.agent, clock=_given_time)
            History(evaluator.policy, State(), spending=other).add(_messages(call), Action(now=action.now))
    spending = Spending(shared=shared, agent=action.agent, clock=_given_time)
    history = History(evaluator.policy, State(), spending=spending)
    for kind, records in facts.items():
        for name, record in records.items():
            history.learned.put(kind, name, record)
    history.add_whole(messages + [message for call in own for message in _messages(call)], action)
    return evaluator.evaluate(action, history, None, looked_up)[0]


def _given_time(now: str | None) -> Reading | None:
    time = microseconds(now)
    return None if time is None else Reading(time)


def _is_elsewhere(call: _Earlier, case: _WrittenCase) -> bool:
    return call.conversation is not None or call.agent not in (None, case.action.get("agent"))


def _messages(call: _Earlier) -> list[Message]:
    time = instant(json_values.plain(call.now))
    if call.now is not None and time is None:
        raise InputError(f'earlier: {call.tool}: now: expected a time such as "2025-03-01T09:30:00Z"')
    messages = [
        {"role": "assistant", "tool_calls": [{"id": "earlier", "name": call.tool, "args": call.args}]},
        {"role": "tool", "tool_call_id": "earlier", "content": call.result, "is_error": call.failed},
    ]
    return [msgspec.structs.replace(message, time=time) for message in read_messages(messages, "earlier")]
