"""The four layers. This is the code that decides: it takes values, and reads no clock, file or network."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

from tieout.documents import json_text, shapes
from tieout.documents.json_values import EXACT
from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.decision import Decision, Finding, GateVerdict, Layer, strictest
from tieout.gate.dialogue import payments
from tieout.gate.dialogue.record import Write
from tieout.gate.dialogue.rules import confirmation_findings, quote_findings
from tieout.gate.facts import Facts
from tieout.gate.history import Past, drifting, tally_key
from tieout.gate.phrases import Wording
from tieout.gate.policy import Policy
from tieout.gate.rego.compiler import SETS
from tieout.gate.rego.errors import EngineError
from tieout.gate.rego.outline import LOCATED
from tieout.gate.settings import Budget, Hazard, Sequence, names_tool

#: Recorded with each decision. Raise it in a release that changes any rule's answer to the same inputs.
RULES_VERSION = 1

_ANSWERS = {"ALLOW": GateVerdict.ALLOW, "DENY": GateVerdict.DENY, "MANUAL_REVIEW": GateVerdict.REVIEW}
_SETS = [(layer, name) for layer in (Layer.POLICY, Layer.LOGIC) for name in SETS]
_KEYS = {
    f"{layer}.{prefix}{name}": (layer, name, bool(prefix))
    for layer, name in _SETS
    for prefix in ("", LOCATED)
}
_ORDER = {layer: place for place, layer in enumerate(Layer)}
_MOST_SCHEMA_ERRORS = 5


class Inputs(msgspec.Struct, frozen=True):
    """All that a decision depends on, beside the policy."""

    action: Action
    past: Past
    facts: Facts


def decide(policy: Policy, inputs: Inputs, wording: Wording) -> tuple[Decision, Write | None]:
    """Run every layer, and say what the call will move, if anything. `wording` is the action's."""
    action, dialogue = inputs.action, inputs.past.dialogue
    answer: dict[str, Any] = {}
    findings = [
        *_schema(policy, action),
        *_rego(policy, inputs, answer),
        *_hazards(policy, action, wording),
        *_missing_facts(policy, inputs.facts),
        *_drift(policy, action, inputs.past, wording),
        *_caps(policy, action, inputs.past),
    ]
    payment = None
    if dialogue is not None:
        if money := policy.settings.money.get(action.tool or ""):
            payment = payments.payment(dialogue.clock, money, _document(inputs), answer)
            findings += quote_findings(policy, payment, dialogue)
        findings += confirmation_findings(policy, action, dialogue)
    findings.sort(
        key=lambda f: (f.shadow, f.verdict is GateVerdict.REVIEW, _ORDER[f.layer], f.rule, f.message)
    )
    return Decision(strictest(findings), policy.layers, tuple(findings), policy.digest), payment


def payment_of(policy: Policy, inputs: Inputs, outcome: dict[str, Any]) -> Write:
    """What a call under [money] did move. `outcome` is empty, or has its `result`."""
    money, document, answer = policy.settings.money[inputs.action.tool or ""], _document(inputs) | outcome, {}
    figure = payments.figure_of(money, document)
    if policy.program and any(asked in (figure, money.people) for _, asked in money.references()):
        with suppress(EngineError):  # The amount is then unknown, which is a finding.
            answer = policy.program.evaluate(json_text.dumps(document))
    return payments.payment(0, money, document, answer)


def _document(inputs: Inputs) -> dict[str, Any]:
    """Rego's `input`."""
    document = {
        key: value for key, value in msgspec.structs.asdict(inputs.action).items() if value is not None
    }
    document["entities"], document["facts"] = inputs.facts.entities, inputs.facts.records
    return document


def _schema(policy: Policy, action: Action) -> Iterator[Finding]:
    validator = policy.validators.get(action.tool or "")
    if validator is None or validator.is_valid(action.args):
        return
    errors = islice(validator.iter_errors(action.args), _MOST_SCHEMA_ERRORS)
    detail = "; ".join(f"{shapes.dotted(['args', *e.instance_path])}: {e.message:.200}" for e in errors)
    message = f"The arguments do not fit the schema of {action.tool}."
    source, shadow = policy.source("schemas", action.tool or ""), policy.in_shadow("bad-arguments")
    yield Finding(Layer.POLICY, "bad-arguments", GateVerdict.DENY, message, source, detail, shadow=shadow)


def _rego(policy: Policy, inputs: Inputs, answer: dict[str, Any]) -> Iterator[Finding]:
    """Fills `answer`, which also holds the amounts that [money] asks for."""
    action = inputs.action
    if policy.program is None or (policy.rego_tools is not None and action.tool not in policy.rego_tools):
        return
    try:
        answer |= policy.program.evaluate(json_text.dumps(_document(inputs)))
    except EngineError as error:
        yield _engine_error(policy, str(error))
        return
    if policy.needs_allow and answer.get("policy.allow") is not True:
        message = f"No rule allows this {f'call of {action.tool}' if action.tool else 'action'}."
        source, shadow = policy.allow_source(action.tool), policy.in_shadow("not-allowed")
        yield Finding(Layer.POLICY, "not-allowed", GateVerdict.DENY, message, source, shadow=shadow)
    if policy.settings.rego.decision:
        yield from _existing_decision(policy, answer)
    for key, found in answer.items():
        if key in _KEYS and found is not False and found != []:
            yield from _rego_findings(policy, *_KEYS[key], found)


def _engine_error(policy: Policy, cause: str) -> Finding:
    """OPA's own faults start with the place, as in `logic.rego:7:1: var assignment conflict`."""
    assert policy.rego is not None
    file, _, rest = cause.removeprefix("./").partition(":")
    line, rules = rest.partition(":")[0], [rule for rule in policy.rego.rules if rule.file == file]
    builtin = next((rule for rule in policy.rego.rules if file in rule.calls), None)
    if rules and line.isdigit():
        source, package = f"{file}:{line}", rules[0].package
    elif builtin:
        source, package = f"{builtin.file}:{builtin.calls[file]}", builtin.package
    else:
        source, package = f"{next(iter(policy.contents.modules))}:1", ""
    layer = Layer.LOGIC if package == "tieout.logic" or Layer.POLICY not in policy.layers else Layer.POLICY
    message, shadow = f"The Rego engine gave no answer: {cause}", policy.settings.shadow is True
    return Finding(layer, "engine-error", GateVerdict.DENY, message, source, shadow=shadow, unchecked=True)


def _existing_decision(policy: Policy, answer: dict[str, Any]) -> Iterator[Finding]:
    value = answer.get("decision")
    if isinstance(value, bool):
        verdict: GateVerdict | None = GateVerdict.ALLOW if value else GateVerdict.DENY
    else:
        verdict = _ANSWERS.get(value) if isinstance(value, str) else None
    if verdict is GateVerdict.ALLOW:
        return
    said = f"is {_shown(value)}" if "decision" in answer else "gave no answer"
    detail = None if verdict else f"expected true, false, {', '.join(_ANSWERS)}"
    message, source = f"{policy.settings.rego.decision} {said}.", policy.source("rego", "decision")
    shadow = policy.in_shadow("decision")
    yield Finding(
        Layer.POLICY, "decision", verdict or GateVerdict.DENY, message, source, detail, shadow=shadow
    )


def _rego_findings(policy: Policy, layer: Layer, name: str, located: bool, found: Any) -> Iterator[Finding]:
    """Anything in `deny` or `review` is a finding, whatever its shape: a slip must not let an action pass."""
    if not located:
        source = next(rule for rule in policy.rego_rules(layer, name)).source
        found = [(source, item) for item in (found if isinstance(found, list | dict) else [found])]
    for source, item in found:
        fields = item if isinstance(item, dict) else {}
        texts = {key: value for key, value in fields.items() if isinstance(value, str)}
        rule = texts.get("rule", name)
        message = item if isinstance(item, str) else texts.get("message") or texts.get("msg")
        if not message:
            message = f"The action breaks the rule {rule}." if item is True or rule != name else _shown(item)
        yield Finding(
            layer,
            rule,
            GateVerdict(name),
            message,
            source,
            texts.get("detail"),
            hazard=texts.get("hazard"),
            loss=texts.get("loss"),
            shadow=fields.get("shadow") is True or policy.in_shadow(rule),
        )


def _shown(value: object) -> str:
    return json_text.dumps(value).decode()[:200]


def _hazards(policy: Policy, action: Action, wording: Wording) -> Iterator[Finding]:
    if not policy.settings.hazard:
        return
    hits: dict[str, tuple[Hazard, int, int]] = {}
    excused = set()
    for (rule, excuses), start, end in policy.phrases.find(wording.folded):
        if excuses:
            excused.add(rule.id)
        elif isinstance(rule, Hazard) and (rule.id not in hits or hits[rule.id][1] >= start):
            hits[rule.id] = rule, start, end
    for hazard, start, end in hits.values():
        if hazard.id not in excused and hazard.covers(action.tool):
            span = wording.span(start, end)
            detail = f"{span.field} holds {_shown(span.text)}"
            if hazard.unless:
                detail += f" and none of {', '.join(map(_shown, hazard.unless[:10]))}"
            yield policy.finding(Layer.HAZARD, hazard, detail, span)


def _missing_facts(policy: Policy, facts: Facts) -> Iterator[Finding]:
    for missing in dict.fromkeys(facts.missing):
        yield Finding(
            Layer.LOGIC,
            "missing-fact",
            GateVerdict.REVIEW,
            f"The policy needs a record from {missing.kind} that could not be had.",
            policy.source("facts", missing.kind),
            missing.cause,
            shadow=policy.in_shadow("missing-fact"),
            unchecked=True,
        )


def _drift(policy: Policy, action: Action, past: Past, wording: Wording) -> Iterator[Finding]:
    if not policy.settings.drift:
        return
    text = "" if past.has_text else wording.folded.partition("\n")[0]
    hits = drifting(policy, text) if text else set()
    for rule in policy.settings.drift:
        marks = (past.recent.get(rule.id, "") + ("1" if rule.id in hits else "0" if text else ""))[
            -rule.window :
        ]
        count = marks.count("1")
        enough = len(marks) >= rule.min_messages and count >= EXACT.multiply(rule.share, len(marks))
        if enough and rule.covers(action.tool):
            detail = f"{count} of the last {len(marks)} messages hold one of its phrases"
            yield policy.finding(Layer.HISTORY, rule, detail)


def _caps(policy: Policy, action: Action, past: Past) -> Iterator[Finding]:
    for rule in policy.counting(action.tool):
        cause = (
            _overspent(rule, action, past) if isinstance(rule, Budget) else _out_of_turn(rule, action, past)
        )
        if cause:
            yield policy.finding(Layer.HISTORY, rule, cause)


def _out_of_turn(rule: Sequence, action: Action, past: Past) -> str | None:
    same = f" with the same {' and '.join(rule.same)}" if rule.same else ""
    # A rule for every tool must not shut out the very call that it waits for.
    if rule.after and not names_tool(rule.after, action.tool):
        for path in rule.same:
            if any(arguments.identity(value) is None for value in arguments.values_at(action.args, path)):
                return f"the call has no {path}"
        if tally_key(rule, "after", action.args) not in past.tallies:
            return f"no call of {' or '.join(rule.after)}{same} has succeeded"
    if rule.at_most is not None:
        count = past.tallies.get(tally_key(rule, "count", action.args), 0) + 1
        if count > rule.at_most:
            return f"this would be call {count}{same}; the limit is {rule.at_most}"
    return None


def _overspent(rule: Budget, action: Action, past: Past) -> str | None:
    amount = arguments.amount_at(action.args, rule.sum)
    if amount is None:
        return f"{rule.sum} must be a number, 0 or more"
    spent = past.tallies.get(tally_key(rule, "sum", action.args), Decimal(0))
    total = EXACT.add(spent, amount)
    return f"{spent:f} + {amount:f} = {total:f}; the limit is {rule.limit:f}" if total > rule.limit else None
