"""Lines a table's two sides up: how each column's cells are read, and by which rules they are compared."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy

import msgspec
from msgspec.structs import replace

from tieout.drills.tables import strays
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import ComparedField
from tieout.drills.tables.outline import Outline
from tieout.drills.tables.plan import Table
from tieout.drills.tables.side import Column, Side
from tieout.drills.tables.survey import Survey, survey
from tieout.errors import InputError, UnavailableError
from tieout.scoring.matching import RELATIVE
from tieout.tables import columns
from tieout.tables.columns import Census, ColumnType, Form
from tieout.tables.header import column_key
from tieout.values.spellings import Spelling

_KINDS_OF_TYPES: dict[str | None, ColumnType] = {
    "float": "float",
    "integer": "integer",
    "timestamp": "timestamp",
    "date": "date",
    "boolean": "boolean",
    "string": "text",
}


class RowsLostError(UnavailableError):
    """DuckDB left out a row without a word, as it does with a very long last line."""


class Aligned(msgspec.Struct, frozen=True, kw_only=True):
    """The `_rows` relations have one row for each of a side's, with the cells of its key and references."""

    table: Table
    baseline: Side
    export: Side
    surveys: tuple[Survey, Survey]
    #: Every column that is used, whether in the key, in a reference or in the comparison.
    fields: list[ComparedField]
    key: list[ComparedField]
    compared: list[ComparedField]
    references: list[list[ComparedField]]
    #: What the receipt's digest of keys and field rules covers.
    scope: object
    warnings: list[str]

    @property
    def baseline_rows(self) -> str:
        return self.surveys[0].rows

    @property
    def export_rows(self) -> str:
        return self.surveys[1].rows


def align(engine: Engine, outline: Outline, surveys: Sequence[Survey | None] = (None, None)) -> Aligned:
    """`surveys` are any that were already made of the baseline and the export. The outline is not changed."""
    baseline, export, rules, titles = outline.baseline, outline.export, outline.rules, outline.titles
    key, compared, references = outline.key, outline.compared, outline.references
    table, warnings = outline.table, list(outline.warnings)
    used = {name: copy(column) for name, column in outline.used.items()}
    given = {name: kind for name in used if (kind := _given_kind(used[name], rules.type_of(name)))}
    first = _survey(engine, baseline, used, outline.baseline_kept, given, surveys[0])
    _read(engine, baseline, used, first.censuses, outline.kept, given, warnings)
    found = {title: copy(export.columns[title]) for title in titles.values()}
    kinds = {title: used[name].form.kind for name, title in titles.items()}
    second = _survey(engine, export, found, outline.export_kept, kinds, surveys[1])
    _read(engine, export, found, second.censuses, (), kinds, warnings)

    warnings += [
        f"{side.name}: the header is on line {side.lines_above_header + 1}; lines above it are not rows"
        for side in (baseline, export)
        if side.lines_above_header
    ]
    fields = {
        name: ComparedField(
            name=name,
            baseline=column,
            export=found[titles[name]] if name in titles else None,
            node=rules.node(name),
            timezone=rules.timezone,
        )
        for name, column in used.items()
    }
    warnings += _idle_tolerances(baseline, (fields[name] for name in compared))
    # Keys pair by their amounts, so their currencies are compared like any other field's.
    priced = [name for name in key if fields[name].may_have_currencies and rules.counts(name)]
    return Aligned(
        table=table,
        baseline=baseline,
        export=export,
        surveys=(first, second),
        fields=list(fields.values()),
        key=[fields[name] for name in key],
        compared=[fields[name] for name in compared + priced],
        references=[[fields[name] for name in names] for names in references],
        scope={
            "sheet": baseline.sheet,
            "key": sorted(key),
            "columns": {name: column.stated_form or column.form for name, column in used.items()},
            "rename": {name: column_key(new) for name, new in outline.rename.items()},
            "references": sorted(zip((each.table for each in table.references), references, strict=True)),
            "profile": rules.scope(),
        },
        warnings=warnings,
    )


def _given_kind(column: Column, field_type: str | None) -> ColumnType | None:
    """A column's kind, if the profile or the source's own types say it."""
    if column.nested:
        return "text"
    if field_type in _KINDS_OF_TYPES:
        return _KINDS_OF_TYPES[field_type]
    if "text" in column.kinds:
        return "text" if field_type == "exact" else None
    if len(column.kinds) == 1:
        return next(iter(column.kinds))
    return (
        "float"
        if column.kinds == {"integer", "float"}
        else "timestamp"
        if column.kinds == {"date", "timestamp"}
        else "text"
    )


def _survey(
    engine: Engine,
    side: Side,
    used: Mapping[str, Column],
    kept: Sequence[Column],
    given: Mapping[str, ColumnType],
    made: Survey | None,
) -> Survey:
    """The survey of every column whose form depends on its cells. No row is left out of it."""
    spelled = {
        name: column for name, column in used.items() if "text" in column.kinds and given.get(name) != "text"
    }
    if made and spelled.keys() <= made.columns.keys():
        made = replace(made, columns=spelled, censuses={name: made.censuses[name] for name in spelled})
    else:
        made = survey(engine, side, kept, spelled, given)
    count = engine.count(made.rows)
    if count != engine.staged_rows.get(side.view, count) or not side.has_rows(count):
        raise RowsLostError(f"{side.name}: DuckDB read {count:,} rows, which is not as many as there are")
    return made


def _read(
    engine: Engine,
    side: Side,
    used: Mapping[str, Column],
    surveyed: Mapping[str, Census],
    kept: Sequence[str],
    given: Mapping[str, ColumnType],
    warnings: list[str],
) -> None:
    """Give each used column its form."""
    censuses = {name: dict(census) for name, census in surveyed.items()}
    if side.untyped:
        untold = {name: each for name, each in censuses.items() if name not in given and name not in kept}
        censuses |= strays.set_aside(engine, side, used, untold)
    for name, census in censuses.items():
        if "float" in used[name].kinds and Spelling.OPEN_POINT in census:
            census.setdefault(Spelling.POINT, census[Spelling.OPEN_POINT])  # A stored number has a point.
        used[name].spellings = frozenset(census)
    forms = _forms(side, censuses, given)
    # Version 1 took uncommon spellings for text. The digest still does, so that its receipts compare.
    stated = forms
    with suppress(InputError):
        stated = _forms(side, {name: columns.only_common(each) for name, each in censuses.items()}, given)
    for name, column in used.items():
        column.form = forms.get(name) or Form(given[name])
        if (
            column.form.kind == "text"
            and side.untyped
            and (doubt := columns.why_text(name, censuses.get(name, {})))
        ):
            warnings.append(f"{side.name}: {doubt}; until then it is compared as text")
        if name in given or not column.stated_form:
            column.stated_form = stated.get(name)


def _forms(side: Side, censuses: Mapping[str, Census], given: Mapping[str, ColumnType]) -> dict[str, Form]:
    kinds = dict(given)
    for name, census in censuses.items():
        if name not in kinds and not side.untyped and not _holds_values(side.columns[name], census):
            kinds[name] = "text"  # A source that has numbers of its own means "42" as text.
    return columns.choose_forms(
        censuses, side.conventions, side.name, point_is_usual=side.point_is_usual, kinds=kinds
    )


def _holds_values(column: Column, census: Census) -> bool:
    """Whether a typed source's text is dates or times, or an `n/a` beside the source's own numbers."""
    if Spelling.ABSENT in census and column.kinds & {"integer", "float"}:
        return True
    return columns.kind_of(census) in ("date", "timestamp", "time")


def _idle_tolerances(baseline: Side, fields: Iterable[ComparedField]) -> list[str]:
    """A column of whole numbers, or one with a stray word, would silently do without its tolerance."""
    return [
        f"{baseline.name}: column {field.name!r} is {field.kind}, "
        'so its tolerance needs type = "float" to apply'
        for field in fields
        if field.node.named
        and field.tolerance
        and not (field.tolerance.type or field.nested or field.kind == "float")
        if (field.tolerance.absolute, field.tolerance.relative) != (None, RELATIVE)
    ]
