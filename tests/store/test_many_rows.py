"""Many rows or keys at once take other statements than a few do, and must give the same."""

import pytest
from sqlalchemy import select

from support.desk import Desk
from tieout.errors import UnavailableError
from tieout.store import entry_index, quoted_texts, reconciliations, tables, tallies
from tieout.store.direct import DirectInsert

ODD = "a\t\\N\n\\. 'é😀\",{}"
TABLES = [
    tables.reconciliations,
    tallies.shares,
    quoted_texts.quoted_texts,
    entry_index.entry_words,
    entry_index.fired_rules,
]


def row(table, number):
    samples = {int: 1000 + number, float: number / 3, bool: number % 2 == 0, str: f"{ODD}{number}"}
    return {
        column.name: None if column.nullable and number % 3 == 0 else samples[column.type.python_type]
        for column in table.c
    }


@pytest.mark.parametrize("count", [1, 7, 60])
def test_rows_come_back_as_they_were_added(any_desk, count):
    with any_desk.runtime.database.writing() as db:
        for table in TABLES:
            rows = [row(table, number) for number in range(count)]
            DirectInsert(table).each(db, rows)
            stored = [dict(found) for found in db.execute(select(table)).mappings()]
            assert sorted(stored, key=str) == sorted(rows, key=str)


@pytest.mark.parametrize("count", [1, 4, 5, 60])
def test_each_key_that_is_asked_for_is_found_and_no_other(any_desk, count):
    paths = {f"{ODD}{number}": str(number) for number in range(70)} | {"NULL": "null"}
    asked = ["NULL", *list(paths)[: count - 1]]
    with any_desk.runtime.database.writing() as db:
        quoted_texts.insert(db, "ours", 1, paths)
        quoted_texts.insert(db, "theirs", 2, paths)
        assert quoted_texts.get(db, "ours", asked) == {key: (1, paths[key]) for key in asked}
        assert quoted_texts.get(db, "ours", ["missing"] * count) == {}


def test_a_batch_that_the_database_refuses_leaves_nothing(tmp_path, postgres):
    desk = Desk(tmp_path, postgres.new_database())
    claims = [desk.trader.sign(desk.claim()) for _ in range(20)]
    with desk.workspace:
        size = desk.workspace.entries(limit=1)[0].index
        with desk.runtime.database.writing() as db:
            db.exec_driver_sql(f"alter table entries add constraint full_up check (position < {size + 15})")
        with pytest.raises(UnavailableError, match="full_up"):
            desk.workspace.reconcile_many(claims)
        assert desk.workspace.entries(limit=1)[0].index == size
        assert [verdict.status for verdict in desk.workspace.reconcile_many(claims[:10])] == [
            "CERTIFIED"
        ] * 10
        assert desk.verify().entries["verdict"] == 10


def test_a_look_up_of_many_keys_does_not_read_a_table_that_has_just_grown(tmp_path, postgres):
    desk, table = Desk(tmp_path, postgres.new_database()), tables.reconciliations
    scans = "select pg_stat_get_xact_numscans('reconciliations'::regclass)"
    keys = [f"claim-{number}" for number in range(48)]
    with desk.workspace, desk.runtime.database.writing() as db:
        for _ in range(12):
            reconciliations.latest(db, keys)
        DirectInsert(table).each(db, [row(table, number) for number in range(3000)])
        before = db.exec_driver_sql(scans).scalar()
        assert reconciliations.latest(db, keys) == {}
        assert db.exec_driver_sql(scans).scalar() == before
