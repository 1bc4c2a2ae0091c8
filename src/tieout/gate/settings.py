"""What policy.toml may say, apart from its rules."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tieout.documents import shapes
from tieout.documents.shapes import Steps
from tieout.documents.toml_text import TomlDocument
from tieout.gate.arguments import parse_path
from tieout.gate.tool_names import exactly
from tieout.scoring.source_spec import SourceSpec, read_source_spec

Name = Annotated[str, Meta(min_length=1)]
Names = Annotated[tuple[Name, ...], Meta(min_length=1)]
REFERENCE = re.compile(r'data(?:\.[A-Za-z_]\w*|\["[\w./-]+"\])+', re.ASCII)


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of policy.toml, in which an unknown option is refused."""


class FactKind(Table, frozen=True, kw_only=True):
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
    schema: Name | dict[str, Any] | None = None
    """A JSON Schema that each record must fit, or the name of its file."""


class RegoSettings(Table, frozen=True, kw_only=True):
    """The table `[rego]`."""

    decision: str | None = None
    input: str | dict[str, str] | None = None
    timeout: Any = None


class HistorySettings(Table, frozen=True, kw_only=True):
    """The table `[history]`."""

    error_prefix: Name | Names = ()


class ReviewSettings(Table, frozen=True, kw_only=True):
    """The table `[review]`."""

    expires: Any = None


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The top of policy.toml, without the tables that the kinds of rule read for themselves."""

    shadow: bool | tuple[Name, ...] = False
    exact_names: bool = False
    """A tool's name covers no tool that has a prefix or another case."""
    rego: RegoSettings = RegoSettings()
    schemas: dict[str, Name | dict[str, Any]] = {}
    facts: dict[str, Any] = {}
    history: HistorySettings = HistorySettings()
    review: ReviewSettings = ReviewSettings()


def read_settings(document: TomlDocument) -> Settings:
    """The options at the top of policy.toml. Raises InputError for a fault in them."""
    settings = document.convert(Settings)
    _check_rego(document, settings.rego)
    return settings


def _check_rego(document: TomlDocument, rego: RegoSettings) -> None:
    if rego.decision is not None and not REFERENCE.fullmatch(rego.decision):
        raise document.error(("rego", "decision"), 'expected a reference such as "data.trading.allow"')
    if rego.input is not None and rego.decision is None:
        raise document.error(("rego", "input"), "only applies together with 'decision'")
    for path in [rego.input] if isinstance(rego.input, str) else (rego.input or {}).values():
        check_path(document, ("rego", "input"), path)
        steps = parse_path(path)
        if not steps or not all(isinstance(step, str | int) for step in steps):
            raise document.error(("rego", "input"), f'{path!r} must name one value, as "args.amount" does')


def check_path(document: TomlDocument, steps: Steps, path: str) -> None:
    """Raises InputError, naming the setting at `steps`, unless this is a field path."""
    try:
        parse_path(path)
    except ValueError as error:
        raise document.error(steps, f"{path!r} is {error}") from error


def read_kinds(document: TomlDocument, settings: Settings) -> dict[str, FactKind]:
    """The tables under [facts]. Its plain options, `file` and `schema`, are for the knowledge graph."""
    kinds = {}
    for name, table in settings.facts.items():
        steps = ("facts", name)
        if name == "file" or (name == "schema" and isinstance(table, str)):
            document.convert(str, *steps)
            continue
        kind = _read_kind(document, steps)
        kinds[name] = exactly(kind) if settings.exact_names else kind
    for name, kind in kinds.items():
        for other in set(kind.refers.values()) - kinds.keys():
            cause = f"there is no [facts.{other}]; {shapes.suggestion(other, kinds)}"
            raise document.error(("facts", name, "refers"), cause)
    return kinds


def _read_kind(document: TomlDocument, steps: Steps) -> FactKind:
    if not isinstance(document.at(steps), dict):
        raise document.error(
            steps, "unknown option; [facts] has 'file', 'schema' and tables like [facts.orders]"
        )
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
        check_path(document, steps, path)
    return kind
