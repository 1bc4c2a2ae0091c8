"""Opens a table's two sides, and finds which of their columns answer to each other."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from tieout.documents import shapes
from tieout.drills.tables import shown_cells
from tieout.drills.tables.column_rules import ColumnRules
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.plan import File, Query, Table
from tieout.drills.tables.side import Column, Side
from tieout.errors import InputError
from tieout.tables.delimited import ENCODING_ADVICE
from tieout.tables.header import column_key, find_column

#: Opens a source, given the names of its key.
Open = Callable[[File | Query, Sequence[str]], Side]


class Outline(msgspec.Struct, frozen=True, kw_only=True):
    """All that is known of a table before its cells are typed. Columns go by the baseline's names."""

    table: Table
    baseline: Side
    export: Side
    rules: ColumnRules
    key: list[str]
    compared: list[str]
    references: list[list[str]]
    rename: dict[str, str]
    #: The columns of the key and of the references, whose cells are needed after the comparison.
    kept: list[str]
    #: The kept and the compared columns.
    used: dict[str, Column]
    #: The export's name for each of those that it has.
    titles: dict[str, str]
    warnings: list[str]

    @property
    def baseline_kept(self) -> list[Column]:
        return [self.used[name] for name in self.kept]

    @property
    def export_kept(self) -> list[Column]:
        return [self.export.columns[self.titles[name]] for name in self.kept if name in self.titles]


def draw(engine: Engine, table: Table, open_side: Open) -> Outline:
    """Raises InputError if a side lacks a column that it must have."""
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
    for side, other in ((baseline, export), (export, baseline)):
        for column in side.columns.values():
            column.empty_is_null = other.untyped and not side.untyped
    return Outline(
        table=table,
        baseline=baseline,
        export=export,
        rules=rules,
        key=key,
        compared=compared,
        references=references,
        rename=rename,
        kept=kept,
        used=used,
        titles=titles,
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
