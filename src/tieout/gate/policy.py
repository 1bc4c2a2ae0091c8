"""A policy, checked whole and ready to decide."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from tieout.documents import json_text
from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
from tieout.gate.arguments import parse_path
from tieout.gate.bundle import SETTINGS, Contents
from tieout.gate.decision import Finding, GateVerdict, Layer, Span
from tieout.gate.phrases import Phrases
from tieout.gate.rego import compiler
from tieout.gate.rego.compiler import PACKAGES, SETS, Compiled, Sources
from tieout.gate.rego.errors import EngineError, RegoError
from tieout.gate.rego.outline import RegoRule
from tieout.gate.settings import (
    Budget,
    Confirmation,
    Drift,
    Hazard,
    Quote,
    Rule,
    Sequence,
    names_tool,
    read_kinds,
    read_settings,
)
from tieout.values import durations

if TYPE_CHECKING:
    from tieout.gate.rego.runtime import Program

_TIMEOUT, _APPROVAL_LIFE = 1.0, 3600.0

WithoutText = Literal[
    "not applied", "applied to arguments only", "applied to empty text", "holds its tools for review"
]


class RuleSummary(msgspec.Struct, frozen=True, omit_defaults=True):
    layer: Layer
    id: str
    source: str
    without_text: WithoutText | None = None
    """What becomes of the rule where the gate sees no words of the conversation. None if nothing changes."""


class Policy:
    def __init__(self, contents: Contents, document: TomlDocument, compiled: Compiled | None) -> None:
        """`document` holds `contents.settings`. `compiled` spares OPA if it is of the same Rego."""
        self.contents, self.document = contents, document
        self.digest = contents.digest()
        self.settings = settings = read_settings(document)
        self.kinds = read_kinds(document, settings)
        self.approval_seconds = durations.setting(document, "review", "expires", default=_APPROVAL_LIFE)
        self.validators = {tool: self._validator(tool, schema) for tool, schema in contents.schemas.items()}
        self._sources = {rule.id: self.source(*steps) for steps, rule in settings.rules()}
        #: Whether any rule reads what was said to and by the customer.
        self.listens = bool(settings.quote or settings.confirmation)
        self.subject_paths = sorted({money.subject for money in settings.money.values() if money.subject})
        self.rego, self.program = self._load_rego(compiled)
        packages = self.rego.packages if self.rego else []
        present = {
            Layer.POLICY: PACKAGES["policy"] in packages or settings.rego.decision or settings.schemas,
            Layer.HAZARD: settings.hazard,
            Layer.LOGIC: PACKAGES["logic"] in packages or any(kind.arguments for kind in self.kinds.values()),
            Layer.HISTORY: settings.drift or settings.sequence or settings.budget or self.listens,
        }
        self.layers = tuple(layer for layer, has_rules in present.items() if has_rules)
        self.needs_allow = PACKAGES["policy"] in packages
        #: The only tools that the Rego can object to, or None where that is not plain from its text.
        self.rego_tools = self._rego_tools()
        #: Whether any rule can object to an action that calls no tool.
        self.judges_words = bool(settings.hazard or settings.drift or self.rego_tools is None)
        self.allow_source = lru_cache(maxsize=1024)(self._allow_source)
        self.rules = list(self._summaries())
        if not self.rules and not self.validators and not any(kind.arguments for kind in self.kinds.values()):
            folder = PurePath(document.name).parent
            raise InputError(
                f"{folder}: the policy is empty; it needs rules in {SETTINGS} or in a .rego file"
            )
        #: Each phrase means its rule, and whether it excuses the action.
        self.phrases: Phrases[tuple[Hazard | Drift, bool]] = Phrases(
            (phrase, (rule, excuses), rule.match == "word")
            for rule in settings.hazard + settings.drift
            for excuses, phrases in ((False, rule.phrases), (True, getattr(rule, "unless", ())))
            for phrase in phrases
        )
        self.counting = lru_cache(maxsize=1024)(self._counting)
        self.opening = lru_cache(maxsize=1024)(self._opening)

    def source(self, *steps: str | int) -> str:
        return f"{SETTINGS}:{self.document.line(*steps)}"

    def in_shadow(self, rule: str) -> bool:
        shadow = self.settings.shadow
        return shadow if isinstance(shadow, bool) else rule in shadow

    def finding(self, layer: Layer, rule: Rule, detail: str, span: Span | None = None) -> Finding:
        """That a rule of policy.toml is broken."""
        return Finding(
            layer,
            rule.id,
            GateVerdict(rule.verdict),
            rule.message or f"The action breaks the rule {rule.id}.",
            self._sources[rule.id],
            detail,
            span,
            rule.hazard,
            rule.loss,
            rule.shadow or self.in_shadow(rule.id),
        )

    def is_write(self, tool: str) -> bool:
        """Whether a tool moves money, or needs the customer's yes."""
        return tool in self.settings.money or any(rule.covers(tool) for rule in self.settings.confirmation)

    def rego_rules(self, layer: Layer, *names: str) -> list[RegoRule]:
        rules = self.rego.rules if self.rego else []
        return [rule for rule in rules if rule.package == PACKAGES[layer] and rule.name in names]

    def _rego_tools(self) -> frozenset[str] | None:
        objections = [*self.rego_rules(Layer.POLICY, *SETS), *self.rego_rules(Layer.LOGIC, *SETS)]
        is_open = self.needs_allow or self.settings.rego.decision or "tieout" in self.contents.data
        # In the old syntax a rule may give the name `input` to something else.
        if is_open or (self.rego and self.rego.old_syntax) or not all(rule.tools for rule in objections):
            return None
        return frozenset(tool for rule in objections for tool in rule.tools).union(self.settings.money)

    def _allow_source(self, tool: str | None) -> str:
        """The `allow` that comes nearest to letting a tool through."""
        rules = sorted(
            self.rego_rules(Layer.POLICY, "allow"),
            key=lambda rule: (tool not in rule.tools, not rule.is_default),
        )
        others = [
            rule for rule in (self.rego.rules if self.rego else []) if rule.package == PACKAGES["policy"]
        ]
        return (rules or others)[0].source if rules or others else f"{next(iter(self.contents.modules))}:1"

    def _counting(self, tool: str | None) -> list[Sequence | Budget]:
        """The sequences and budgets that a call of this tool must satisfy."""
        rules = self.settings.sequence + self.settings.budget
        return [rule for rule in rules if tool is not None and rule.covers(tool)]

    def _opening(self, tool: str) -> list[Sequence]:
        """The sequences that a successful call of this tool satisfies."""
        return [rule for rule in self.settings.sequence if names_tool(rule.after or (), tool)]

    def _validator(self, tool: str, schema: Any) -> Any:
        import jsonschema_rs

        def refuse(uri: str) -> Any:
            raise ValueError("a schema may refer only to its own parts")

        if not isinstance(schema, dict):
            raise self.document.error(("schemas", tool), "a JSON Schema must be an object")
        try:
            return jsonschema_rs.validator_for(schema, retriever=refuse, validate_formats=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).partition("\n")[0]
            raise self.document.error(("schemas", tool), f"not a usable JSON Schema: {cause}") from error

    def rego_sources(self) -> Sources:
        rego = self.settings.rego
        given: str | dict[str, str] | None = None
        if isinstance(rego.input, dict):
            given = {name: _reference(path) for name, path in rego.input.items()}
        elif rego.input:
            given = _reference(rego.input)
        questions = {
            asked: asked for money in self.settings.money.values() for _, asked in money.references()
        }
        questions |= {"decision": rego.decision} if rego.decision else {}
        return Sources(self.contents.modules, questions, given)

    def _load_rego(self, compiled: Compiled | None) -> "tuple[Compiled | None, Program | None]":
        seconds = durations.setting(self.document, "rego", "timeout", default=_TIMEOUT)
        if seconds == 0:
            raise self.document.error(("rego", "timeout"), "must be more than 0")
        if not self.contents.modules:
            if self.settings.rego.decision:
                raise self.document.error(("rego", "decision"), "the policy has no .rego file")
            for tool, money in self.settings.money.items():
                for option, _ in money.references():
                    raise self.document.error(("money", tool, option), "the policy has no .rego file")
            return None, None
        from tieout.gate.rego import builtins, runtime

        folder, sources = PurePath(self.document.name).parent, self.rego_sources()
        try:
            if compiled is None or compiled.digest != sources.digest():
                compiled = compiler.compile_rego(sources)
            program = runtime.Program(compiled.wasm, json_text.dumps(self.contents.data), seconds)
            if unsupported := sorted(set(program.host_builtins) - builtins.SUPPORTED.keys()):
                raise RegoError([_unsupported(name, compiled) for name in unsupported])
        except RegoError as error:
            raise RegoError([(str(folder / place), cause) for place, cause in error.problems]) from error
        except EngineError as error:
            raise InputError(f"{folder}: the Rego could not be loaded: {error}") from error
        return compiled, program

    def _summaries(self) -> Iterable[RuleSummary]:
        if self.settings.rego.decision:
            yield RuleSummary(Layer.POLICY, "decision", self.source("rego", "decision"))
        if self.needs_allow:
            yield RuleSummary(Layer.POLICY, "not-allowed", self.allow_source(None))
        for layer in (Layer.POLICY, Layer.LOGIC):
            for found in self.rego_rules(layer, *SETS):
                if not found.is_default:
                    effect: Any = "applied to empty text" if "text" in found.reads else None
                    yield RuleSummary(layer, found.label or found.name, found.source, effect)
        for _, rule in self.settings.rules():
            if isinstance(rule, Hazard):
                yield RuleSummary(Layer.HAZARD, rule.id, self._sources[rule.id], "applied to arguments only")
            else:
                effect = "not applied" if isinstance(rule, Drift | Quote) else None
                if isinstance(rule, Confirmation) or (isinstance(rule, Quote) and rule.required):
                    effect = "holds its tools for review"
                yield RuleSummary(Layer.HISTORY, rule.id, self._sources[rule.id], effect)


def _reference(path: str) -> str:
    return "input" + "".join(f"[{json_text.dumps(step).decode()}]" for step in parse_path(path))


def _unsupported(name: str, compiled: Compiled) -> tuple[str, str]:
    places = (f"{rule.file}:{rule.calls[name]}" for rule in compiled.rules if name in rule.calls)
    return next(places, compiled.rules[0].file), f"the builtin {name} is not supported"
