"""A plan's tables held against their baselines, one dimension each."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import duckdb

from tieout.documents.digests import digest_of
from tieout.drills.differences import Record
from tieout.drills.receipt import TABLES, Coverage, Dimension, Measurement
from tieout.drills.tables import findings, outline, references
from tieout.drills.tables.alignment import RowsLostError
from tieout.drills.tables.engine import Engine, start
from tieout.drills.tables.fields import exported
from tieout.drills.tables.findings import Findings
from tieout.drills.tables.pairing import MISSING
from tieout.drills.tables.plan import File, Plan, Query, Table
from tieout.drills.tables.readers import Reader
from tieout.drills.tables.side import Side
from tieout.drills.watcher import Watcher
from tieout.tables.delimited import ENCODING_ADVICE


def measure(plan: Plan, memory_limit: int, record: Record | None, watcher: Watcher) -> Measurement:
    with start(memory_limit, watcher) as engine, ThreadPoolExecutor(1) as hasher:
        reader, queried = Reader(engine, hasher), _read_queries(engine, plan)
        tables = {
            table.name: _find(engine, table, reader, queried, record is not None) for table in plan.tables
        }
        dimensions = tuple(_dimension(engine, found, tables, record) for found in tables.values())
        aligned = {name: found.aligned for name, found in tables.items()}
        baselines = {
            name: each.baseline.sha256([field.baseline for field in each.key])
            for name, each in aligned.items()
        }
        exports = {name: each.export.sha256(exported(each.key)) for name, each in aligned.items()}
    return Measurement(
        format=TABLES,
        drill_id=plan.drill_id,
        source_system=plan.source_system,
        baseline_sha256=_together(baselines),
        export_sha256=_together(exports),
        rules_sha256=digest_of({name: each.scope for name, each in aligned.items()}),
        dimensions=dimensions,
    )


def _read_queries(engine: Engine, plan: Plan) -> dict[Query, Side]:
    queries = [source for source in plan.sources() if isinstance(source, Query)]
    if not queries:
        return {}
    from tieout.drills.tables.formats import database

    return database.read_all(engine, queries)


def _find(
    engine: Engine, table: Table, reader: Reader, queried: Mapping[Query, Side], in_detail: bool
) -> Findings:
    def attempt(*, careful: bool) -> Findings:
        def open_side(source: File | Query, key: Sequence[str]) -> Side:
            return queried[source] if isinstance(source, Query) else reader.open(source, key, careful=careful)

        return findings.find(engine, outline.draw(engine, table, open_side), in_detail=in_detail)

    try:
        found = attempt(careful=False)
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except (duckdb.Error, UnicodeError, RowsLostError):
        # The careful readers either cope with the file or name its fault.
        found = attempt(careful=True)
    for warning in found.aligned.warnings:
        engine.watcher.warn(warning)
    return found


def _dimension(
    engine: Engine, found: Findings, tables: Mapping[str, Findings], record: Record | None
) -> Dimension:
    aligned, table = found.aligned, found.aligned.table
    engine.watcher.begin(f"counting {table.name}")
    expected, rows = engine.count(aligned.baseline_rows), engine.count(aligned.export_rows)
    dangling = references.dangling(engine, found, tables)
    invalid = (
        f"{found.invalid_keys(engine)} union all select {', '.join(found.export_key.names())} from {dangling}"
    )
    if record:
        engine.watcher.begin(f"writing the differences of {table.name}")
        record(found.differences(engine))
        record(references.differences(engine, found, dangling))
    counts = Dimension.of(
        table.name,
        Coverage.UNAVAILABLE if table.coverage is Coverage.COMPLETE and not expected else table.coverage,
        expected=expected,
        exported=rows,
        found=expected - engine.count(f"{found.table} where place = {MISSING}"),
        restored=rows - engine.count(f"(select distinct number from {dangling})"),
        invalid=engine.count(f"(select distinct * from ({invalid}))"),
    )
    for side in (aligned.baseline, aligned.export):
        if side.is_assumed and (counts.missing_count or counts.invalid_count):
            engine.watcher.warn(f"{side.name}: {ENCODING_ADVICE}")
    return counts


def _together(digests: dict[str, str]) -> str:
    """One table's digest stays that of its file, which anyone can check."""
    return digest_of(digests) if len(digests) > 1 else next(iter(digests.values()))
