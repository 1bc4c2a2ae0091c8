"""The rules that a policy writes in Rego: `allow`, `deny` and `review`, or a decision of its own."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from tieout.gate import arguments
from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer, RuleSummary, WithoutText
from tieout.gate.rego.compiler import PACKAGES, SETS
from tieout.gate.rego.errors import EngineError
from tieout.gate.rego.outline import LOCATED
from tieout.gate.rules.kind import RuleKind

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


_ANSWERS = {"ALLOW": GateVerdict.ALLOW, "DENY": GateVerdict.DENY, "MANUAL_REVIEW": GateVerdict.REVIEW}
_SETS = [(layer, name) for layer in (Layer.POLICY, Layer.LOGIC) for name in SETS]
_KEYS = {
    f"{layer}.{prefix}{name}": (layer, name, bool(prefix))
    for layer, name in _SETS
    for prefix in ("", LOCATED)
}


class RegoRules(RuleKind):
    """Turns the answer of the policy's Rego into findings."""

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        packages = policy.rego.packages if policy.rego else []
        self.needs_allow = PACKAGES["policy"] in packages
        present = {
            Layer.POLICY: self.needs_allow or policy.settings.rego.decision,
            Layer.LOGIC: PACKAGES["logic"] in packages,
        }
        self.layers = tuple(layer for layer, has_rules in present.items() if has_rules)
        #: The only tools that the Rego can object to, or None where that is not plain from its text.
        self._tools = self._tools_judged()
        self.judges_words = self._tools is None
        self.allow_source = lru_cache(maxsize=1024)(self._allow_source)

    def check(self, case: Case) -> Iterator[Finding]:
        policy, tool = self.policy, case.action.tool
        if self._tools is not None and tool not in self._tools:
            return
        answer = case.once(policy.ask_rego)
        if isinstance(answer, EngineError):
            yield engine_error(policy, str(answer))
            return
        if not case.action.is_reply:  # A list of the tools that may be called says nothing against speaking.
            yield from self._permission(tool, answer)
        for key, found in answer.items():
            if key in _KEYS and found is not False and found != []:
                yield from _rego_findings(policy, *_KEYS[key], found)

    def summaries(self) -> Iterator[RuleSummary]:
        if self.policy.settings.rego.decision:
            yield RuleSummary(Layer.POLICY, "decision", self.policy.source("rego", "decision"))
        if self.needs_allow:
            yield RuleSummary(Layer.POLICY, "not-allowed", self.allow_source(None))
        for layer in (Layer.POLICY, Layer.LOGIC):
            for found in self.policy.rego_rules(layer, *SETS):
                if not found.is_default:
                    effect: WithoutText | None = "applied to empty text" if "text" in found.reads else None
                    yield RuleSummary(layer, found.label or found.name, found.source, effect)

    def _permission(self, tool: str | None, answer: dict[str, Any]) -> Iterator[Finding]:
        if self.needs_allow and answer.get("policy.allow") is not True:
            message = f"No rule allows this {f'call of {tool}' if tool else 'action'}."
            source, shadow = self.allow_source(tool), self.policy.in_shadow("not-allowed")
            yield Finding(Layer.POLICY, "not-allowed", GateVerdict.DENY, message, source, shadow=shadow)
        if self.policy.settings.rego.decision:
            yield from _existing_decision(self.policy, answer)

    def _tools_judged(self) -> frozenset[str] | None:
        policy = self.policy
        objections = [*policy.rego_rules(Layer.POLICY, *SETS), *policy.rego_rules(Layer.LOGIC, *SETS)]
        is_open = self.needs_allow or policy.settings.rego.decision or "tieout" in policy.contents.data
        # In the old syntax a rule may give the name `input` to something else.
        if is_open or (policy.rego and policy.rego.old_syntax) or not all(rule.tools for rule in objections):
            return None
        return frozenset(tool for rule in objections for tool in rule.tools)

    def _allow_source(self, tool: str | None) -> str:
        """The `allow` that comes nearest to letting a tool through."""
        rules = sorted(
            self.policy.rego_rules(Layer.POLICY, "allow"),
            key=lambda rule: (tool not in rule.tools, not rule.is_default),
        )
        others = [
            rule
            for rule in (self.policy.rego.rules if self.policy.rego else [])
            if rule.package == PACKAGES["policy"]
        ]
        return (
            (rules or others)[0].source
            if rules or others
            else f"{next(iter(self.policy.contents.modules))}:1"
        )


def engine_error(policy: "Policy", cause: str) -> Finding:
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
    layer = Layer.LOGIC if package == PACKAGES["logic"] or Layer.POLICY not in policy.layers else Layer.POLICY
    message, shadow = f"The Rego engine gave no answer: {cause}", policy.settings.shadow is True
    return Finding(layer, "engine-error", GateVerdict.DENY, message, source, shadow=shadow, unchecked=True)


def _existing_decision(policy: "Policy", answer: dict[str, Any]) -> Iterator[Finding]:
    value = answer.get("decision")
    if isinstance(value, bool):
        verdict: GateVerdict | None = GateVerdict.ALLOW if value else GateVerdict.DENY
    else:
        verdict = _ANSWERS.get(value) if isinstance(value, str) else None
    if verdict is GateVerdict.ALLOW:
        return
    said = f"is {arguments.shown(value)}" if "decision" in answer else "gave no answer"
    detail = None if verdict else f"expected true, false, {', '.join(_ANSWERS)}"
    message, source = f"{policy.settings.rego.decision} {said}.", policy.source("rego", "decision")
    shadow = policy.in_shadow("decision")
    yield Finding(
        Layer.POLICY, "decision", verdict or GateVerdict.DENY, message, source, detail, shadow=shadow
    )


def _rego_findings(policy: "Policy", layer: Layer, name: str, located: bool, found: Any) -> Iterator[Finding]:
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
            message = (
                f"The action breaks the rule {rule}."
                if item is True or rule != name
                else arguments.shown(item)
            )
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
