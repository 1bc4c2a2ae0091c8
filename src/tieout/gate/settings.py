"""What policy.toml may say."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from tieout.documents import shapes
from tieout.documents.shapes import Steps
from tieout.documents.toml_text import TomlDocument
from tieout.gate.arguments import parse_path
from tieout.gate.phrases import fold
from tieout.scoring.source_spec import SourceSpec, read_source_spec
from tieout.values.currencies import is_currency

Name = Annotated[str, Meta(min_length=1)]
Names = Annotated[tuple[Name, ...], Meta(min_length=1)]
_REFERENCE = re.compile(r'data(?:\.[A-Za-z_]\w*|\["[\w./-]+"\])+', re.ASCII)
_FIGURES = {
    "amount": ("args", "data"),
    "moved": ("result", "args", "data"),
    "people": ("args", "data"),
    "subject": ("args",),
}


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Rule(_Table, frozen=True, kw_only=True):
    id: Name
    message: str = ""
    verdict: Literal["deny", "review"] = "deny"
    tools: Names | None = None
    shadow: bool = False
    hazard: str | None = None
    loss: str | None = None

    def covers(self, tool: str | None) -> bool:
        return self.tools is None or names_tool(self.tools, tool)


class PhraseRule(Rule, frozen=True, kw_only=True):
    phrases: Names
    match: Literal["word", "substring"] = "word"


class Hazard(PhraseRule, frozen=True, kw_only=True):
    unless: tuple[Name, ...] = ()


class Drift(PhraseRule, frozen=True, kw_only=True):
    window: Annotated[int, Meta(ge=1, le=10_000)] = 10
    min_messages: Annotated[int, Meta(ge=1)] = 1
    share: Decimal = Decimal("0.5")


class Sequence(Rule, frozen=True, kw_only=True):
    after: Names | None = None
    at_most: Annotated[int, Meta(ge=0)] | None = None
    same: tuple[Name, ...] = ()


class Budget(Rule, frozen=True, kw_only=True):
    sum: Name
    limit: Decimal
    same: tuple[Name, ...] = ()


class Quote(Rule, frozen=True, kw_only=True):
    """It covers the tools under [money], unless `tools` narrows them."""

    currency: Annotated[str, Meta(pattern="^[A-Z]{3}$")] | None = None
    absolute: Decimal | None = None
    relative: Decimal | None = None
    required: bool = False
    """A call with no clear quote is held for review."""


class Confirmation(Rule, frozen=True, kw_only=True):
    tools: Names


class Money(_Table, frozen=True, kw_only=True):
    """What one tool moves: `[money.refund]`. A figure is a path from `args` or `result`, or Rego's `data`."""

    amount: Name | None = None
    """What the customer will pay, as far as it is known before the call."""
    moved: Name | None = None
    """What the customer did pay, once there is a result."""
    refund: bool = False
    """The figures are what the customer gets."""
    cents: bool = False
    difference: bool = False
    """It moves the difference between two prices, and not a whole one."""
    people: Name | None = None
    subject: Name | None = None
    about: tuple[Name, ...] = ()
    not_about: tuple[Name, ...] = ()

    def references(self) -> Iterator[tuple[str, str]]:
        """The options that ask Rego, with what each asks."""
        for option in ("amount", "moved", "people"):
            if _REFERENCE.fullmatch(figure := getattr(self, option) or ""):
                yield option, figure


class FactKind(_Table, frozen=True, kw_only=True):
    """Records of one kind, such as orders: `[facts.orders]`."""

    file: Name | None = None
    source: SourceSpec | None = None
    results: tuple[Name, ...] = ()
    """Tools that answer with such a record, or a list of them."""
    key: Name | None = None
    """Where a record holds its id."""
    arguments: tuple[Name, ...] = ()
    """Where a call names such a record, which must then be known."""
    tools: Names | None = None
    refers: dict[str, Name] = {}
    """From a path in the record to the kind of record whose id stands there."""
    stale: tuple[Name, ...] = ()
    """Fields that results may give out of date. The last successful call with such an argument sets them."""


class RegoSettings(_Table, frozen=True, kw_only=True):
    decision: str | None = None
    input: str | dict[str, str] | None = None
    timeout: Any = None


class HistorySettings(_Table, frozen=True, kw_only=True):
    error_prefix: Name | Names = ()


class ReviewSettings(_Table, frozen=True, kw_only=True):
    expires: Any = None


class Settings(_Table, frozen=True, kw_only=True):
    shadow: bool | tuple[Name, ...] = False
    rego: RegoSettings = RegoSettings()
    schemas: dict[str, Name | dict[str, Any]] = {}
    facts: dict[str, Any] = {}
    history: HistorySettings = HistorySettings()
    review: ReviewSettings = ReviewSettings()
    hazard: tuple[Hazard, ...] = ()
    drift: tuple[Drift, ...] = ()
    sequence: tuple[Sequence, ...] = ()
    budget: tuple[Budget, ...] = ()
    quote: tuple[Quote, ...] = ()
    confirmation: tuple[Confirmation, ...] = ()
    money: dict[str, Money] = {}

    def rules(self) -> Iterator[tuple[Steps, Rule]]:
        for table in ("hazard", "drift", "sequence", "budget", "quote", "confirmation"):
            for index, rule in enumerate(getattr(self, table)):
                yield (table, index), rule

    def named_tools(self) -> set[str]:
        named = {tool for _, rule in self.rules() for tool in rule.tools or ()}
        return {tool for tool in named.union(self.money) if "*" not in tool}


@lru_cache(maxsize=4096)
def names_tool(patterns: tuple[str, ...], tool: str | None) -> bool:
    """Whether a list of tools has this one, by name or by a pattern such as `update_*`."""
    if tool is None:
        return False
    return tool in patterns or any("*" in pattern and fnmatchcase(tool, pattern) for pattern in patterns)


def argument_paths(rule: Rule) -> Iterator[tuple[str, str]]:
    """The options of a rule that name arguments, with each path."""
    if isinstance(rule, Sequence | Budget):
        yield from (("same", path) for path in rule.same)
    if isinstance(rule, Budget):
        yield "sum", rule.sum


def read_settings(document: TomlDocument) -> Settings:
    settings = document.convert(Settings)
    seen: dict[str, Steps] = {}
    for steps, rule in settings.rules():
        if seen.setdefault(rule.id, steps) != steps:
            line = document.line(*seen[rule.id])
            raise document.error((*steps, "id"), f"{rule.id!r} is already the id of the rule on line {line}")
        for option, cause in _faults(rule):
            raise document.error((*steps, option), cause)
        for option, path in argument_paths(rule):
            _check_path(document, (*steps, option), path)
    _check_rego(document, settings.rego)
    _check_money(document, settings)
    return settings


def _faults(rule: Rule) -> Iterator[tuple[str, str]]:
    for option in ("phrases", "unless"):
        for phrase in getattr(rule, option, ()):
            if not fold(phrase):
                yield option, f"{phrase!r} has nothing to match once spaces and hyphens are set aside"
    if isinstance(rule, Drift):
        if not (rule.share.is_finite() and 0 < rule.share <= 1):
            yield "share", "must be more than 0 and at most 1"
        if rule.min_messages > rule.window:
            yield "min_messages", f"is more than the window of {rule.window}, so the rule could never fire"
    if isinstance(rule, Sequence) and rule.after is None and rule.at_most is None:
        yield "after", "a sequence needs 'after' or 'at_most'"
    if isinstance(rule, Budget) and not (rule.limit.is_finite() and rule.limit >= 0):
        yield "limit", "must be a number, 0 or more"
    if isinstance(rule, Quote):
        for option, limit in (("absolute", rule.absolute), ("relative", rule.relative)):
            if limit is not None and not (limit.is_finite() and limit >= 0):
                yield option, "must be a number, 0 or more"
        if rule.absolute is not None and rule.relative is not None:
            yield "relative", "a quote takes 'absolute' or 'relative', not both"
        if rule.currency and not is_currency(rule.currency):
            yield "currency", "is not among the currencies whose amounts can be read"


def _check_money(document: TomlDocument, settings: Settings) -> None:
    for index, rule in enumerate(settings.quote):
        if not any(map(rule.covers, settings.money)):
            raise document.error(("quote", index), "covers no tool that has a table such as [money.refund]")
    for tool, money in settings.money.items():
        if "*" in tool or not any(rule.covers(tool) for rule in settings.quote):
            raise document.error(("money", tool), "must be the name of one tool that a [[quote]] covers")
        if not (money.amount or money.moved):
            raise document.error(("money", tool), "needs 'amount' or 'moved'")
        asked = dict(money.references())
        for option, roots in _FIGURES.items():
            if (figure := getattr(money, option)) and not (option in asked and "data" in roots):
                _check_path(document, ("money", tool, option), figure)
                if next(iter(parse_path(figure)), None) not in set(roots) - {"data"}:
                    starts = " or ".join(f'"{root}."' for root in roots)
                    raise document.error(("money", tool, option), f"must start with {starts}")


def _check_rego(document: TomlDocument, rego: RegoSettings) -> None:
    if rego.decision is not None and not _REFERENCE.fullmatch(rego.decision):
        raise document.error(("rego", "decision"), 'expected a reference such as "data.trading.allow"')
    if rego.input is not None and rego.decision is None:
        raise document.error(("rego", "input"), "only applies together with 'decision'")
    for path in [rego.input] if isinstance(rego.input, str) else (rego.input or {}).values():
        _check_path(document, ("rego", "input"), path)
        steps = parse_path(path)
        if not steps or not all(isinstance(step, str | int) for step in steps):
            raise document.error(("rego", "input"), f'{path!r} must name one value, as "args.amount" does')


def _check_path(document: TomlDocument, steps: Steps, path: str) -> None:
    try:
        parse_path(path)
    except ValueError as error:
        raise document.error(steps, f"{path!r} is {error}") from error


def read_kinds(document: TomlDocument, settings: Settings) -> dict[str, FactKind]:
    """The tables under [facts]. Its one plain option, `file`, names the knowledge graph."""
    kinds = {}
    for name, table in settings.facts.items():
        steps = ("facts", name)
        if name == "file":
            document.convert(str, *steps)
            continue
        if not isinstance(table, dict):
            raise document.error(steps, "unknown option; [facts] has 'file', and tables like [facts.orders]")
        kind = document.convert(FactKind, *steps)
        if kind.source:
            kind = msgspec.structs.replace(kind, source=read_source_spec(document, *steps, "source"))
        if not (kind.file or kind.source or kind.results):
            raise document.error(steps, "needs a 'file', a 'source' or 'results' to take records from")
        if kind.file and kind.source:
            raise document.error(steps, "takes a 'file' or a 'source', not both")
        if kind.results and not (kind.key or kind.arguments):
            raise document.error((*steps, "results"), "needs 'key' or 'arguments' to tell a record's id")
        if kind.stale and not kind.results:
            raise document.error((*steps, "stale"), "only applies together with 'results'")
        for path in [*kind.arguments, *kind.refers, *filter(None, [kind.key])]:
            _check_path(document, steps, path)
        kinds[name] = kind
    for name, kind in kinds.items():
        for other in set(kind.refers.values()) - kinds.keys():
            cause = f"there is no [facts.{other}]; {shapes.suggestion(other, kinds)}"
            raise document.error(("facts", name, "refers"), cause)
    return kinds
