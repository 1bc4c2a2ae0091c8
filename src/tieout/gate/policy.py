"""A policy, checked whole and ready to decide."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar, cast

from tieout.documents import json_text
from tieout.documents.shapes import Steps, suggestion
from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
from tieout.gate.arguments import parse_path
from tieout.gate.bundle import SETTINGS, Contents
from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer, Span
from tieout.gate.dialogue.payments import read_money
from tieout.gate.rego import compiler
from tieout.gate.rego.compiler import PACKAGES, Compiled, Sources
from tieout.gate.rego.errors import EngineError, RegoError
from tieout.gate.rego.outline import RegoRule
from tieout.gate.rules import KINDS
from tieout.gate.rules.kind import Rule, RuleKind
from tieout.gate.rules.missing_facts import MissingFacts
from tieout.gate.settings import Settings, read_kinds, read_settings
from tieout.gate.tool_names import ByTool, names_tool
from tieout.values import durations

if TYPE_CHECKING:
    from tieout.gate.rego.runtime import Program

K = TypeVar("K", bound=RuleKind)

_TIMEOUT, _APPROVAL_LIFE = 1.0, 3600.0
#: Rego can reach `input.entities` only by that name, or by using `input` other than through a named key.
_MAY_READ_ENTITIES = re.compile(r"entities|\binput\b(?!\.\w)")
_VERDICTS = {verdict.value: verdict for verdict in GateVerdict}


class Policy:
    """A policy's settings, rules and Rego. Making one raises InputError for any fault in them."""

    def __init__(self, contents: Contents, document: TomlDocument, compiled: Compiled | None) -> None:
        """`document` holds `contents.settings`. `compiled` spares OPA if it is of the same Rego."""
        self.contents, self.document = contents, document
        self.digest = contents.digest()
        self.settings = settings = read_settings(document)
        _refuse_unknown_tables(document)
        self.fact_kinds = read_kinds(document, settings)
        self.money = ByTool(read_money(document), exact=settings.exact_names)
        self.subject_paths = sorted({money.subject for money in self.money.values() if money.subject})
        self.approval_seconds = durations.setting(document, "review", "expires", default=_APPROVAL_LIFE)
        self.rego, self.program = self._load_rego(compiled)
        self._reads_entities = bool(settings.rego.input) or any(
            map(_MAY_READ_ENTITIES.search, contents.modules.values())
        )
        self._every_kind = {kind: kind(self) for kind in KINDS}
        #: The kinds of rule that this policy has.
        self.rule_kinds = [kind for kind in self._every_kind.values() if kind.layers]
        self.rules = [summary for kind in self.rule_kinds for summary in kind.summaries()]
        if not (self.rules or contents.schemas or self.kind(MissingFacts).layers):
            folder = PurePath(document.name).parent
            raise InputError(
                f"{folder}: the policy is empty; it needs rules in {SETTINGS} or in a .rego file"
            )
        self._sources = self._rule_sources()
        self.layers = tuple(layer for layer in Layer if any(layer in kind.layers for kind in self.rule_kinds))
        #: Whether any rule reads what was said to and by the customer.
        self.listens = any(kind.listens for kind in self.rule_kinds)
        #: Whether any rule can object to an action that calls no tool.
        self.judges_words = any(kind.judges_words for kind in self.rule_kinds)
        #: The kinds that remember something of every text.
        self.hearing = self._overriding("hear")
        #: The kinds that keep tallies or marks of calls.
        self.counting = self._overriding("tallies", "marks", "effects")
        self.is_write = lru_cache(maxsize=1024)(self._is_write)

    def kind(self, wanted: type[K]) -> K:
        """The policy's rules of one kind, which may be none."""
        return cast(K, self._every_kind[wanted])

    def _overriding(self, *methods: str) -> list[RuleKind]:
        return [
            kind
            for kind in self.rule_kinds
            if any(getattr(type(kind), name) is not getattr(RuleKind, name) for name in methods)
        ]

    def listed(self) -> Iterator[tuple[Steps, Rule]]:
        """The rules in policy.toml, each with its place."""
        return (found for kind in self.rule_kinds for found in kind.listed())

    def named_tools(self) -> set[str]:
        """The tools that the rules and [money] name outright, and not by a pattern."""
        named = {tool for _, rule in self.listed() for tool in rule.tools or ()}
        return {tool for tool in named.union(self.money) if "*" not in tool}

    def names_for(self, tool: str) -> set[str]:
        """Those of `named_tools` that cover a tool."""
        named = self.named_tools()
        return (
            named & {tool}
            if self.settings.exact_names
            else {name for name in named if names_tool((name,), tool)}
        )

    def ask_rego(self, case: Case) -> dict[str, Any] | EngineError:
        """Rego's answer, which also holds the amounts that [money] asks for. Call it through `case.once`."""
        try:
            return self.run_rego(case.document())
        except EngineError as error:
            return error

    def run_rego(self, document: dict[str, Any]) -> dict[str, Any]:
        """Rego's answer for this `input`. Raises EngineError."""
        if not self._reads_entities:  # They repeat the facts, and parsing takes much of Rego's time.
            document = document | {"entities": {}}
        return self.program.evaluate(json_text.dumps(document)) if self.program else {}

    def source(self, *steps: str | int) -> str:
        """The place of a setting, such as `policy.toml:12`."""
        return f"{SETTINGS}:{self.document.line(*steps)}"

    def in_shadow(self, rule: str) -> bool:
        """Whether the top-level option `shadow` covers the rule of this id."""
        shadow = self.settings.shadow
        return shadow if isinstance(shadow, bool) else rule in shadow

    def finding(self, layer: Layer, rule: Rule, detail: str, span: Span | None = None) -> Finding:
        """That a rule of policy.toml is broken."""
        return Finding(
            layer,
            rule.id,
            _VERDICTS[rule.verdict],
            rule.message or f"The action breaks the rule {rule.id}.",
            self._sources[rule.id],
            detail,
            span,
            rule.hazard,
            rule.loss,
            rule.shadow or self.in_shadow(rule.id),
        )

    def _is_write(self, tool: str) -> bool:
        """Whether a tool moves money, or needs the customer's yes."""
        return any(kind.is_write(tool) for kind in self.rule_kinds)

    def rego_rules(self, layer: Layer, *names: str) -> list[RegoRule]:
        """The Rego rules of these names in a layer's package."""
        rules = self.rego.rules if self.rego else []
        return [rule for rule in rules if rule.package == PACKAGES[layer] and rule.name in names]

    def _rule_sources(self) -> dict[str, str]:
        seen: dict[str, Steps] = {}
        for steps, rule in self.listed():
            if seen.setdefault(rule.id, steps) != steps:
                cause = (
                    f"{rule.id!r} is already the id of the rule on line {self.document.line(*seen[rule.id])}"
                )
                raise self.document.error((*steps, "id"), cause)
        return {rule_id: self.source(*steps) for rule_id, steps in seen.items()}

    def rego_sources(self) -> Sources:
        """What must be compiled: the modules, and the references that policy.toml asks about."""
        rego = self.settings.rego
        given: str | dict[str, str] | None = None
        if isinstance(rego.input, dict):
            given = {name: _reference(path) for name, path in rego.input.items()}
        elif rego.input:
            given = _reference(rego.input)
        questions = {asked: asked for money in self.money.values() for _, asked in money.references()}
        questions |= {"decision": rego.decision} if rego.decision else {}
        return Sources(self.contents.modules, questions, given)

    def _load_rego(self, compiled: Compiled | None) -> "tuple[Compiled | None, Program | None]":
        seconds = durations.positive_setting(self.document, "rego", "timeout", default=_TIMEOUT)
        if not self.contents.modules:
            if self.settings.rego.decision:
                raise self.document.error(("rego", "decision"), "the policy has no .rego file")
            for tool, money in self.money.items():
                for option, _ in money.references():
                    raise self.document.error(("money", tool, option), "the policy has no .rego file")
            return None, None
        from tieout.gate.rego import builtins, runtime

        folder, sources = PurePath(self.document.name).parent, self.rego_sources()
        try:
            if compiled is None or compiled.digest != sources.digest():
                compiled = compiler.compile_rego(sources)
            elif compiled.uncorrected():
                compiled = compiler.correct(compiled, sources, str(folder))
            program = runtime.Program(compiled.wasm, json_text.dumps(self.contents.data), seconds)
            if unsupported := sorted(set(program.host_builtins) - builtins.SUPPORTED.keys()):
                raise RegoError([_unsupported(name, compiled) for name in unsupported])
        except RegoError as error:
            raise RegoError([(str(folder / place), cause) for place, cause in error.problems]) from error
        except EngineError as error:
            raise InputError(f"{folder}: the Rego could not be loaded: {error}") from error
        return compiled, program


def _refuse_unknown_tables(document: TomlDocument) -> None:
    known = [*Settings.__struct_fields__, *(table for kind in KINDS for table in kind.tables)]
    for name in document.data:
        if name not in known:
            raise document.error((name[:100],), f"unknown option; {suggestion(name, known)}")


def _reference(path: str) -> str:
    return "input" + "".join(f"[{json_text.dumps(step).decode()}]" for step in parse_path(path))


def _unsupported(name: str, compiled: Compiled) -> tuple[str, str]:
    places = (f"{rule.file}:{rule.calls[name]}" for rule in compiled.rules if name in rule.calls)
    return next(places, compiled.rules[0].file), f"the builtin {name} is not supported"
