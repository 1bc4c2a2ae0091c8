"""Parquet files that are joined in portions give the results of one join."""

import duckdb
import pytest

import tieout
from tieout.drills.tables import engine, portions

ROWS = "select {key} as id, i % 7 as line, 'name ' || i as name, {amount} as amount from {numbers} rows(i)"
BASELINE = "(from range(-50, 250) union all select null)"
#: It lacks ten rows, has ten others, and has one twice.
EXPORT = "(from range(-40, 260) union all values (null), (7))"


def write(folder, first_key, second_key):
    sides = {
        folder / "b.parquet": ROWS.format(key=first_key, amount="i", numbers=BASELINE),
        folder / "e.parquet": ROWS.format(key=second_key, amount="if(i % 10 = 3, 0, i)", numbers=EXPORT),
    }
    with duckdb.connect() as db:
        for path, query in sides.items():
            db.sql(query).write_parquet(str(path))
    return list(sides)


@pytest.fixture
def drill(tmp_path, monkeypatch):
    """Drills with room in memory for so many bytes. Gives the results, and how many joins there were."""
    joins, table = [], engine.Engine.table

    def noting(self, *queries):
        joins.extend(query for query in queries if "full join" in query)
        return table(self, *queries)

    def run(sides, key, room):
        joins.clear()
        monkeypatch.setattr(portions, "_ROOM", room / (128 * 2**20))
        receipt = tieout.drill(*sides, key=key, differences=tmp_path / "faults.csv", memory_mib=128)
        return (receipt.payload, (tmp_path / "faults.csv").read_bytes()), len(joins)

    monkeypatch.setattr(engine.Engine, "table", noting)
    return run


@pytest.mark.parametrize(
    ("first_key", "second_key", "key", "joins"),
    [
        ("i", "i", "id", 3),
        ("i", "i", ["id", "line"], 3),
        ("'k' || i", "'k' || i", "id", 3),
        ("i / 4", "i / 4", "id", 3),
        ("date '2026-01-01' + i::integer", "date '2026-01-01' + i::integer", "id", 3),
        (
            "(timestamp '2026-01-01 12:00' + to_minutes(i))::varchar",
            "strftime(timestamp '2026-01-01 12:00' + to_minutes(i), '%d %b %Y %H:%M')",
            "id",
            3,
        ),
        ("i", "i::integer", "id", 1),
    ],
)
def test_portions_pair_every_row_once(tmp_path, drill, first_key, second_key, key, joins):
    sides = write(tmp_path, first_key, second_key)
    whole, _ = drill(sides, key, room=10**6)
    assert drill(sides, key, room=12_000) == (whole, joins)
    [counts] = whole[0].dimensions
    assert (counts.missing_count, counts.extra_count, counts.invalid_count) == (10, 11, 25)


@pytest.mark.parametrize(("room", "joins"), [(30_000, 1), (20_000, 2), (9_000, 3), (7_000, 1)])
def test_portions_are_for_rows_that_a_few_of_them_bring_into_memory(tmp_path, drill, room, joins):
    assert drill(write(tmp_path, "i", "i"), "id", room)[1] == joins


def test_long_text_counts_towards_the_size_of_a_row(tmp_path, drill):
    joins = [
        drill(write(tmp_path, key, key), "id", 40_000)[1] for key in ("'k' || i", "repeat('k', 99) || i")
    ]
    assert joins == [1, 2]
