"""What a table drill compares: from a plan file, or from the arguments for one table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from tieout.documents import files, shapes
from tieout.documents.shapes import Steps
from tieout.documents.toml_text import TomlDocument
from tieout.drills.receipt import Coverage, Name
from tieout.scoring.profile import Profile
from tieout.tables.columns import Conventions, DateOrder
from tieout.tables.header import column_key
from tieout.values import durations
from tieout.values.numbers import DecimalMark

DRILL_ID, SOURCE_SYSTEM, ONLY_TABLE = "table-drill", "unnamed", "rows"
TIMEOUT = 3600.0

_Names = Name | Annotated[list[Name], msgspec.Meta(min_length=1)]


class File(msgspec.Struct, frozen=True):
    """`own` conventions were given for this file alone, and so outrank what is usual for its delimiter."""

    path: str
    sheet: str | None = None
    conventions: Conventions = Conventions()
    own: bool = False


class Query(msgspec.Struct, frozen=True, kw_only=True):
    """`place` is what messages call it: the URL may hold a secret."""

    place: str
    url: str
    query: str
    folder: Path
    timeout: float
    conventions: Conventions


class Reference(msgspec.Struct, frozen=True):
    """Columns that hold the key of a row in a table of the same export."""

    columns: tuple[str, ...]
    table: str


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """Columns go by the baseline's names; `rename` gives the export's where they differ."""

    name: str
    baseline: File | Query
    export: File | Query
    key: tuple[str, ...]
    rename: dict[str, str] = {}
    references: tuple[Reference, ...] = ()
    coverage: Coverage = Coverage.COMPLETE
    profile: Profile | None = None


class Plan(msgspec.Struct, frozen=True):
    tables: tuple[Table, ...]
    drill_id: str = DRILL_ID
    source_system: str = SOURCE_SYSTEM

    def sources(self) -> list[File | Query]:
        return [source for table in self.tables for source in (table.baseline, table.export)]

    def files(self) -> list[str]:
        """Every file that the drill reads."""
        profiles = [table.profile.document.name for table in self.tables if table.profile]
        return [side.path for side in self.sources() if isinstance(side, File)] + profiles


class _Side(msgspec.Struct, forbid_unknown_fields=True):
    path: Name | None = None
    sheet: str | None = None
    url: Name | None = None
    query: Name | None = None
    timeout: object = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None


class _Reference(msgspec.Struct, forbid_unknown_fields=True):
    columns: _Names
    table: str


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    baseline: Name | _Side
    export: Name | _Side
    key: _Names
    rename: dict[str, Name] = {}
    references: list[_Reference] = []
    coverage: Coverage = Coverage.COMPLETE
    profile: Name | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    tables: dict[str, _Table]
    drill_id: Name = DRILL_ID
    source_system: Name = SOURCE_SYSTEM
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None


def load(path: files.StrPath) -> Plan:
    """Read a plan file. Paths in it start from its own folder."""
    document, folder = TomlDocument.load(path), Path(path).parent
    settings = document.convert(_File)
    if not settings.tables or not all(name.strip() for name in settings.tables):
        raise document.error(("tables",), "give each table a section with a name, as in [tables.customers]")
    tables = tuple(_table(document, folder, settings, name) for name in settings.tables)
    return Plan(tables, settings.drill_id, settings.source_system)


def repeated(names: Sequence[str]) -> str | None:
    """The first column that is named twice."""
    keys = [column_key(name) for name in names]
    return next((name for index, name in enumerate(names) if keys[index] in keys[:index]), None)


def _table(document: TomlDocument, folder: Path, settings: _File, name: str) -> Table:
    table, steps = settings.tables[name], ("tables", name)
    shared = _conventions(document, steps, table, _conventions(document, (), settings, Conventions()))
    if twice := repeated(_names(table.key)):
        raise document.error((*steps, "key"), f"{twice!r} is named twice")
    references = tuple(Reference(_names(each.columns), each.table) for each in table.references)
    for index, reference in enumerate(references):
        place = (*steps, "references", index)
        if reference.table not in settings.tables:
            advice = shapes.suggestion(reference.table, settings.tables)
            raise document.error(place, f"the plan has no table {reference.table!r}; {advice}")
        key = _names(settings.tables[reference.table].key)
        if len(key) != len(reference.columns):
            raise document.error(
                place, f"give one column for each in the key of {reference.table}: {', '.join(key)}"
            )
    return Table(
        name=name,
        baseline=_side(document, folder, (*steps, "baseline"), table.baseline, shared),
        export=_side(document, folder, (*steps, "export"), table.export, shared),
        key=_names(table.key),
        rename=table.rename,
        references=references,
        coverage=table.coverage,
        profile=Profile.load(_path(folder, table.profile)) if table.profile else None,
    )


def _side(
    document: TomlDocument, folder: Path, steps: Steps, side: str | _Side, shared: Conventions
) -> File | Query:
    side = _Side(path=side) if isinstance(side, str) else side
    conventions = _conventions(document, steps, side, shared)
    if side.path and "://" not in side.path and (side.url, side.query, side.timeout) == (None, None, None):
        return File(_path(folder, side.path), side.sheet, conventions, own=side.decimal is not None)
    if side.url and side.query and not (side.path or side.sheet):
        timeout = durations.setting(document, *steps, "timeout", default=TIMEOUT)
        place = document.place(steps)
        return Query(
            place=place,
            url=side.url,
            query=side.query,
            folder=folder,
            timeout=timeout,
            conventions=conventions,
        )
    raise document.error(steps, 'give a file\'s path, or a database as { url = "...", query = "..." }')


def _conventions(
    document: TomlDocument, steps: Steps, own: _File | _Table | _Side, outer: Conventions
) -> Conventions:
    try:
        return Conventions(
            own.decimal or outer.decimal, own.dates or outer.dates, own.encoding or outer.encoding
        )
    except ValueError as error:
        raise document.error((*steps, "encoding"), str(error)) from error


def _path(folder: Path, path: str) -> str:
    return os.fspath(folder / os.path.expanduser(path))  # noqa: PTH111 - Path raises for an unknown user


def _names(names: str | list[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
