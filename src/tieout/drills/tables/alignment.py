"""Lines a table's two sides up: which columns answer to each other, and how the cells of each are read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import msgspec

from tieout.documents import shapes
from tieout.drills.tables import shown_cells, strays
from tieout.drills.tables.column_rules import ColumnRules
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.fields import ComparedField
from tieout.drills.tables.plan import File, Query, Table
from tieout.drills.tables.side import Column, Side
from tieout.drills.tables.survey import survey
from tieout.errors import InputError, UnavailableError
from tieout.scoring.matching import RELATIVE
from tieout.tables import columns
from tieout.tables.columns import Census, ColumnType, Form
from tieout.tables.delimited import ENCODING_ADVICE
from tieout.tables.header import column_key, find_column
from tieout.values.spellings import Spelling

#: Opens a source, given the names of its key.
Open = Callable[[File | Query, Sequence[str]], Side]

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
    """The `_rows` tables have one row for each of a side's, with the cells of its key and references."""

    table: Table
    baseline: Side
    export: Side
    baseline_rows: str
    export_rows: str
    key: list[ComparedField]
    compared: list[ComparedField]
    references: list[list[ComparedField]]
    #: What the receipt's digest of keys and field rules covers.
    scope: object
    warnings: list[str]


def align(engine: Engine, table: Table, open_side: Open) -> Aligned:
    engine.watcher.begin(f"reading the baseline of {table.name}")
    baseline, warnings = open_side(table.baseline, table.key), list[str]()
    key = [_column(engine, baseline, name, "key") for name in table.key]
    references = [
        [_column(engine, baseline, name, "reference") for name in each.columns] for each in table.references
    ]
    rename = {_column(engine, baseline, name, "renamed"): new for name, new in table.rename.items()}
    rules = ColumnRules(table.profile, baseline, warnings.append)
    kept = list(dict.fromkeys(key + [name for names in references for name in names]))
    compared = [name for name in baseline.columns if name not in key and rules.counts(name)]
    used = {name: baseline.columns[name] for name in kept + compared}

    engine.watcher.begin(f"reading the export of {table.name}")
    export = open_side(table.export, [rename.get(name, name) for name in key])
    for name in key:
        _column(engine, export, rename.get(name, name), "key")
    titles = _counterparts(baseline, export, used, rename, warnings)
    pairs = [(used[name], export.columns[title]) for name, title in titles.items()]
    shown_cells.choose(engine, baseline, export, pairs)
    shown_cells.choose(engine, export, baseline, [(second, first) for first, second in pairs])

    engine.watcher.begin(f"finding the types of {table.name}")
    given = {name: kind for name in used if (kind := _given_kind(used[name], rules.type_of(name)))}
    baseline_rows = _read(engine, baseline, used, kept, given, warnings)
    found = {title: export.columns[title] for title in titles.values()}
    kinds = {title: used[name].form.kind for name, title in titles.items()}
    export_rows = _read(
        engine, export, found, [titles[name] for name in kept if name in titles], kinds, warnings
    )

    for side, other in ((baseline, export), (export, baseline)):
        if side.lines_above_header:
            warnings.append(
                f"{side.name}: the header is on line {side.lines_above_header + 1}; "
                "lines above it are not rows"
            )
        for column in side.columns.values():
            column.empty_is_null = other.untyped and not side.untyped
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
        baseline_rows=baseline_rows,
        export_rows=export_rows,
        key=[fields[name] for name in key],
        compared=[fields[name] for name in compared + priced],
        references=[[fields[name] for name in names] for names in references],
        scope={
            "sheet": baseline.sheet,
            "key": sorted(key),
            "columns": {name: column.stated_form or column.form for name, column in used.items()},
            "rename": {name: column_key(new) for name, new in rename.items()},
            "references": sorted(zip((each.table for each in table.references), references, strict=True)),
            "profile": rules.scope(),
        },
        warnings=warnings,
    )


def _column(engine: Engine, side: Side, name: str, role: str) -> str:
    """A column that must be there, as the side spells it."""
    if found := find_column(name, side.columns, side.name):
        return found
    if side.sparse and not engine.count(side.view):
        _add_absent(side, name)
        return name
    advice = ENCODING_ADVICE if side.is_assumed and not name.isascii() else None
    raise InputError(
        f"{side.name}: has no {role} column {name!r}; {advice or shapes.suggestion(name, side.columns)}"
    )


def _add_absent(side: Side, name: str) -> None:
    """JSON that never mentions a field has null in it, as its view has in the anchor."""
    side.columns[name] = Column("anchor", set(), presence="anchor")


def _counterparts(
    baseline: Side, export: Side, used: Iterable[str], rename: Mapping[str, str], warnings: list[str]
) -> dict[str, str]:
    """The export's name for each of the used columns that it has."""
    # A column with the very name is spoken for, so that `Name` does not stand in for a lost `name` too.
    exact = {rename.get(name, name) for name in baseline.columns} & export.columns.keys()
    titles: dict[str, str] = {}
    for name in used:
        wanted = rename.get(name, name)
        title = wanted if wanted in exact else find_column(wanted, export.columns.keys() - exact, export.name)
        if title is None:
            warnings.append(f"{export.name}: has no column {wanted!r}")
            if export.sparse:
                _add_absent(export, title := wanted)
        if title in titles.values():
            raise InputError(
                f"{export.name}: the column {title!r} stands for two of the baseline; rename one"
            )
        if title is not None:
            titles[name] = title
    known = {column_key(rename.get(name, name)) for name in baseline.columns}
    if unknown := [title for title in export.columns if column_key(title) not in known]:
        warnings.append(
            f"{export.name}: not in the baseline, so not compared: {', '.join(map(repr, unknown)):.300}"
        )
    return titles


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


def _read(
    engine: Engine,
    side: Side,
    used: Mapping[str, Column],
    kept: Sequence[str],
    given: Mapping[str, ColumnType],
    warnings: list[str],
) -> str:
    """Give each used column its form, and return the table of the kept cells."""
    spelled = {
        name: column for name, column in used.items() if "text" in column.kinds and given.get(name) != "text"
    }
    table, censuses = survey(engine, side, [used[name] for name in kept], spelled, given)
    count = engine.count(table)
    if count != engine.staged_rows.get(side.view, count) or not side.has_rows(count):
        raise RowsLostError(f"{side.name}: DuckDB read {count:,} rows, which is not as many as there are")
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
    return table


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
