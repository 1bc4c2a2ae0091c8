"""What `policy check` finds beyond what loading refuses: rules that would silently never apply."""

import difflib
import logging
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from tieout.documents import json_text
from tieout.documents.shapes import suggestion
from tieout.gate.arguments import parse_path
from tieout.gate.decision import Layer
from tieout.gate.dialogue.findings import NO_AMOUNT, NO_QUOTE, NO_WORDS, TOO_LONG
from tieout.gate.dialogue.payments import PATH_OPTIONS
from tieout.gate.policy import Policy
from tieout.gate.rego import compiler, opa
from tieout.gate.rules.fact_schema import BAD_FACT, GRAPH, FactSchemas
from tieout.gate.rules.origin import NO_ORIGIN
from tieout.gate.rules.rego import RegoRules
from tieout.gate.rules.replies import UNREAD_REPLY
from tieout.gate.tool_names import names_tool

if TYPE_CHECKING:
    from tieout.gate.evaluator import Evaluator

_OWN_RULES = (BAD_FACT, NO_ORIGIN, "bad-arguments", "missing-fact", NO_QUOTE, NO_AMOUNT, NO_WORDS, TOO_LONG)
_NAMING_TOOLS = ("tools", "after", "since", "not_after", "records", "text", "once", "results")
_NEAR, _MOST_MISFITS = 0.85, 20
_COMPOSED = {"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"}


class PolicyProblem(msgspec.Struct, frozen=True):
    """A fault in a policy, with its file and line. An error makes `policy check` fail."""

    severity: Literal["error", "warning"]
    source: str
    message: str


def problems(evaluator: "Evaluator") -> list[PolicyProblem]:
    """Every fault and warning that can be found in a policy that has loaded."""
    policy = evaluator.policy
    found = [*_rego_fields(policy), *_settings_fields(policy), *_money(policy), *_loose_ends(evaluator)]
    found += [*_near_names(policy), *_filed_facts(evaluator)]
    explained = {problem.source for problem in found}
    found += [problem for problem in _rego_types(policy) if problem.source not in explained]
    return _located(policy, found)


def warn_of_errors(policy: Policy) -> None:
    """A rule about an argument that its tool lacks never applies. Such a policy loads, but not silently."""
    for problem in _located(policy, [*_rego_fields(policy), *_settings_fields(policy), *_money(policy)]):
        if problem.severity == "error":
            logging.getLogger("tieout").warning("%s: %s", problem.source, problem.message)


def _located(policy: Policy, found: list[PolicyProblem]) -> list[PolicyProblem]:
    folder = PurePath(policy.document.name).parent
    return [msgspec.structs.replace(item, source=str(folder / item.source)) for item in dict.fromkeys(found)]


def _fields(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments that a schema declares, or None where it leaves that open."""
    if schema.keys() & _COMPOSED or schema.get("additionalProperties"):
        return None
    return schema.get("properties")


def _lacking(policy: Policy, tools: list[str], field: object, *, in_all: bool) -> str | None:
    """Why a field is not an argument of each of these tools (`in_all`), or of any."""
    declared = {tool: _fields(policy.contents.schemas.get(tool, {})) for tool in tools}
    without = {
        tool: fields for tool, fields in declared.items() if fields is not None and field not in fields
    }
    if not without or not isinstance(field, str) or (not in_all and len(without) < len(declared)):
        return None
    known = {name for fields in without.values() for name in fields}
    return f"the schema of {' and '.join(without)} has no argument {field!r}; {suggestion(field, known)}"


def _rego_fields(policy: Policy) -> Iterator[PolicyProblem]:
    for rule in policy.rego.rules if policy.rego and not policy.settings.rego.input else ():
        for path, line in rule.reads.items():
            top, _, field = path.partition(".")
            tools = rule.tools or list(policy.contents.schemas)
            if top == "args" and field and (cause := _lacking(policy, tools, field, in_all=False)):
                # A rule that names no tool may be meant for one that has no schema.
                yield PolicyProblem("error" if rule.tools else "warning", f"{rule.file}:{line}", cause)
            if top == "facts" and field and field not in policy.fact_kinds:
                cause = f"there is no [facts.{field}]; {suggestion(field, policy.fact_kinds)}"
                yield PolicyProblem("error", f"{rule.file}:{line}", cause)


def _settings_fields(policy: Policy) -> Iterator[PolicyProblem]:
    for steps, rule in policy.listed():
        for option, path in rule.argument_paths():
            tools = [tool for tool in policy.contents.schemas if rule.reads_arguments_of(tool, option)]
            if cause := _lacking(policy, tools, next(iter(parse_path(path)), None), in_all=True):
                yield PolicyProblem("error", policy.source(*steps, option), cause)


def _near_names(policy: Policy) -> Iterator[PolicyProblem]:
    """A rule for a misspelt tool never applies."""
    known = list(policy.contents.schemas)
    for source, name, is_exact in _tool_names(policy):
        is_known = name in known or (not is_exact and any(names_tool((name,), tool) for tool in known))
        spellings = {tool.lower(): tool for tool in known}
        near = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=_NEAR)
        if near and not is_known and "*" not in name:
            yield PolicyProblem(
                "warning", source, f"{name!r} has no schema; did you mean {spellings[near[0]]!r}?"
            )


def _tool_names(policy: Policy) -> Iterator[tuple[str, str, bool]]:
    """Each place that names a tool, the name, and whether it must match exactly."""
    exact = policy.settings.exact_names
    kinds = ((("facts", name), kind) for name, kind in policy.fact_kinds.items())
    for steps, options in chain(policy.listed(), kinds):
        for option in _NAMING_TOOLS:
            yield from (
                (policy.source(*steps, option), name, exact) for name in getattr(options, option, None) or ()
            )
    yield from ((policy.source("money", tool), tool, exact) for tool in policy.money)
    for rule in policy.rego.rules if policy.rego else ():
        yield from ((rule.source, name, True) for name in rule.tools)


def _filed_facts(evaluator: "Evaluator") -> Iterator[PolicyProblem]:
    policy = evaluator.policy
    for kind, schema in policy.kind(FactSchemas).schemas.items():
        records = evaluator.graph.entities if kind == GRAPH else evaluator.filed.get(kind, {})
        misfits = filter(None, (schema.misfit(record, name) for name, record in records.items()))
        for misfit in islice(misfits, _MOST_MISFITS):
            yield PolicyProblem("error", policy.source(*schema.steps), f"a record does not fit: {misfit}")


def _money(policy: Policy) -> Iterator[PolicyProblem]:
    for tool, money in policy.money.items():
        if not money.amount:
            cause = f"{tool} has no 'amount', so only replay checks its quotes"
            yield PolicyProblem("warning", policy.source("money", tool), cause)
        for option, reference in money.references():
            if undefined := _undefined(policy, reference):
                yield PolicyProblem("error", policy.source("money", tool, option), undefined)
        for option in PATH_OPTIONS:
            path = getattr(money, option) or ""
            field = parse_path(path)[1] if path.startswith("args.") else None
            if lacking := _lacking(policy, [tool], field, in_all=True):
                yield PolicyProblem("error", policy.source("money", tool, option), lacking)


def _undefined(policy: Policy, reference: str) -> str | None:
    names = {f"data.{rule.package}.{rule.name}" for rule in policy.rego.rules} if policy.rego else set()
    if "[" in reference or any(f"{reference}.".startswith(f"{name}.") for name in names):
        return None
    return f"no rule defines {reference}; {suggestion(reference, names)}"


def _rego_types(policy: Policy) -> Iterator[PolicyProblem]:
    """OPA's type checker, told of the action's keys and of every argument that has one declared type."""
    if policy.rego is None or policy.settings.rego.input:
        return
    if opa.find() is None:
        yield PolicyProblem("warning", policy.source("rego"), f"types were not checked: {opa.HOW_TO_GET}")
        return
    declared: dict[str, Any] = {}
    for schema in policy.contents.schemas.values():
        for name, field in (_fields(schema) or {}).items():
            field = {} if b'"$ref"' in json_text.dumps(field) else field
            declared[name] = field if declared.get(name, field) == field and isinstance(field, dict) else {}
    for rule in policy.rego.rules:  # `_rego_fields` reports an undeclared argument, tool by tool.
        for path in rule.reads:
            if path.startswith("args."):
                known = all(tool in policy.contents.schemas for tool in rule.tools)
                declared[path[5:]] = declared.get(path[5:], {}) if known else {}
    keys: dict[str, Any] = {key: {"type": "string"} for key in ("agent", "tool", "bare_tool", "text", "now")}
    keys |= {key: {"type": "object"} for key in ("context", "entities", "facts")}
    keys["reply"] = {"type": "boolean"}
    keys |= {"result": {}} if policy.money else {}
    keys["args"] = {"type": "object", "properties": declared} if declared else {"type": "object"}
    schema = json_text.dumps({"type": "object", "properties": keys})
    for source, cause in compiler.check_types(policy.rego_sources(), policy.rego, schema):
        yield PolicyProblem("error", source, cause)


def _loose_ends(evaluator: "Evaluator") -> Iterator[PolicyProblem]:
    policy, settings = evaluator.policy, evaluator.policy.settings
    ids = [*(rule.id for rule in policy.rules), *_OWN_RULES, UNREAD_REPLY]
    for name in () if isinstance(settings.shadow, bool) else settings.shadow:
        if name not in ids:
            yield PolicyProblem(
                "warning", policy.source("shadow"), f"no rule has the id {name!r}; {suggestion(name, ids)}"
            )
    if settings.shadow is True:
        yield PolicyProblem(
            "warning", policy.source("shadow"), "the policy is in shadow mode, and blocks nothing"
        )
    if policy.kind(RegoRules).needs_allow and not policy.rego_rules(Layer.POLICY, "allow"):
        yield PolicyProblem(
            "warning",
            policy.kind(RegoRules).allow_source(None),
            "there is no `allow` rule, so every action is denied",
        )
    if settings.rego.decision and (cause := _undefined(policy, settings.rego.decision)):
        yield PolicyProblem("error", policy.source("rego", "decision"), cause)
    ends = {node for start, _, end in evaluator.graph.relations for node in (start, end)}
    for node in sorted(ends - evaluator.graph.entities.keys())[:20]:
        yield PolicyProblem(
            "warning", policy.source("facts", "file"), f"a relation names {node!r}, which is no entity"
        )
