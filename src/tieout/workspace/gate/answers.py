"""What a policy would have said to a recorded action.

An entry holds only the history and the facts that its own policy asked for. A rule that needs more is a
doubt, and is never run on an empty history as if that were the truth.
"""

from collections.abc import Iterator, Set
from typing import Any

import msgspec

from tieout.gate.action import Action
from tieout.gate.case import Case, Inputs
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.evaluator import Evaluator
from tieout.gate.facts import Facts, LookedUp
from tieout.gate.phrases import Wording
from tieout.gate.policy import Policy
from tieout.gate.rules.budget import Budget
from tieout.gate.rules.kind import ListedRules, Rule, RuleKind
from tieout.gate.rules.schema import Schemas
from tieout.gate.state import Past
from tieout.replays import changes
from tieout.replays.changes import Answer, Doubt, Objection

#: These options change what a rule makes of its history, but not which history it reads.
_THRESHOLDS = {"message", "verdict", "shadow", "hazard", "loss", "limit", "share", "min_messages"}
_NO_HISTORY = "The entry does not hold the history that this rule needs; compare over logs instead."


def answer(policy: Policy, inputs: Inputs, recorder: Policy | None, lacking: Set[str]) -> Answer:
    """`recorder` is the policy that made the entry. `lacking` names the kinds of fact that are not known."""
    case, objections, doubts = Case(inputs), list[Objection](), list[Doubt]()
    for kind in policy.rule_kinds:
        if kind.remembers and not isinstance(kind, ListedRules):
            if not inputs.action.is_reply:
                continue
            if not _has_same_table(kind, recorder):
                name = kind.tables[0]
                doubts.append(Doubt(name, _NO_HISTORY, GateVerdict.DENY, policy.document.data.get(name)))
                continue
        if lacking and _reads_facts(kind):
            reason = (
                f"The entry does not hold the records of {', '.join(sorted(lacking))} that the policy needs."
            )
            doubts.append(Doubt("facts", reason, GateVerdict.DENY, object()))
            continue
        blind = list(_blind_rules(kind, inputs.action, recorder))
        objections += map(_objection, _sure_findings(kind, case, blind))
        doubts += [
            Doubt(
                rule.id, _NO_HISTORY, GateVerdict(rule.verdict), (rule, changes.remembering_settings(policy))
            )
            for rule in blind
            if not (rule.shadow or policy.in_shadow(rule.id))
        ]
    return Answer(objections, doubts)


def facts_anew(
    evaluator: Evaluator, inputs: Inputs, recorder: Policy | None, changed_files: Set[str]
) -> tuple[Facts, set[str]]:
    """The facts from the policy's own files, with the kinds of fact that neither they nor the entry give.

    A record that came from a tool or a source is taken from the entry, if its kind is declared as it was.
    """
    kinds, lacking = evaluator.policy.fact_kinds, set[str]()
    kept = {
        name: records
        for name, records in inputs.facts.records.items()
        if recorder
        and recorder.fact_kinds.get(name) == kinds.get(name)
        and kinds[name].file not in changed_files
    }

    def learned(kind: str, id: str) -> dict[str, Any] | None:
        if not kinds[kind].results:
            return None
        if id not in kept.get(kind, {}):
            lacking.add(kind)
        return kept.get(kind, {}).get(id)

    looked_up: LookedUp = {(kind, id): record for kind in kept for id, record in kept[kind].items()}
    known = set(looked_up)
    facts = evaluator.knowledge.gather(inputs.action, Wording(inputs.action), learned, looked_up)
    if inputs.action.is_reply:
        kinds_of_rule = evaluator.policy.rule_kinds
        wanted = [one for kind in kinds_of_rule for one in kind.records_wanted(inputs.action, inputs.past)]
        facts = evaluator.knowledge.add(facts, wanted, learned, looked_up)
    return facts, lacking | {kind for kind, _ in looked_up.keys() - known}


def _objection(finding: Finding) -> Objection:
    return Objection(finding.rule, finding.verdict, finding.shadow, finding.detail or finding.message)


def _reads_facts(kind: RuleKind) -> bool:
    return kind.reads_facts if isinstance(kind, ListedRules) else not isinstance(kind, Schemas)


def _blind_rules(kind: RuleKind, action: Action, recorder: Policy | None) -> Iterator[Rule]:
    """The kind's rules that bear on the action, and read a history that the recorder did not keep."""
    if not isinstance(kind, ListedRules) or not (kind.layer is Layer.HISTORY or kind.remembers):
        return
    if not (action.tool or kind.judges_words) or (kind.listens and not kind.is_write(action.tool or "")):
        return
    kept = (
        [_reading(rule) for _, rule in recorder.listed()]
        if recorder and _remembers_alike(kind, recorder)
        else []
    )
    yield from (rule for rule in kind.covering(action.tool) if _reading(rule) not in kept)


def _remembers_alike(kind: RuleKind, recorder: Policy) -> bool:
    return changes.remembering_settings(kind.policy) == changes.remembering_settings(recorder)


def _reading(rule: Rule) -> tuple[type, dict[str, object]]:
    """What decides which history a rule reads."""
    options = {name: value for name, value in msgspec.structs.asdict(rule).items() if name not in _THRESHOLDS}
    return type(rule), options | {"at_most": options.get("at_most") is not None}


def _has_same_table(kind: RuleKind, recorder: Policy | None) -> bool:
    def options(policy: Policy) -> object:
        table = policy.document.data.get(kind.tables[0])
        return (
            None
            if table is None
            else {name: value for name, value in table.items() if name not in _THRESHOLDS | {"checks"}}
        )

    return (
        recorder is not None
        and _remembers_alike(kind, recorder)
        and options(kind.policy) == options(recorder)
    )


def _sure_findings(kind: RuleKind, case: Case, blind: list[Rule]) -> Iterator[Finding]:
    """Without those of the blind rules, except a budget that this one call breaks whatever came before."""
    if not blind:
        yield from kind.check(case)
        return
    unsure = {rule.id for rule in blind}
    sure = {rule.id for _, rule in kind.listed()} - unsure
    places = {kind.policy.source(*steps) for steps, rule in kind.listed() if rule.id in unsure}
    yield from (each for each in kind.check(case) if each.rule in sure or each.source not in places)
    if isinstance(blind[0], Budget):
        alone = Case(Inputs(case.action, Past(), case.facts))
        yield from (each for each in kind.check(alone) if each.rule in unsure)
