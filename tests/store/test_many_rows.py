"""Many rows or keys at once take other statements than a few do, and must give the same."""

import psycopg
import pytest
from sqlalchemy import select

import tieout
from support.desk import BOOKS, Desk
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


@pytest.fixture
def encoded(postgres):
    """Gives the URL of an empty database in some encoding."""

    def create(encoding):
        url = postgres.new_database() + "encoded"
        with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
            admin.execute(f"create database {url.rpartition('/')[2]} encoding {encoding} template template0")
        return url

    return create


@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize(("server", "client"), [("UTF8", "LATIN1"), ("SQL_ASCII", None)])
def test_text_is_stored_whole_whatever_the_client_encoding(tmp_path, encoded, server, client, count):
    desk = Desk(tmp_path, encoded(server) + (f"?client_encoding={client}" if client else ""))
    with desk.workspace, desk.runtime.database.writing() as db:
        paths = {f"{ODD}{number}": ODD for number in range(count)}
        quoted_texts.insert(db, "ours", 1, paths)
        assert quoted_texts.get(db, "ours", list(paths)) == dict.fromkeys(paths, (1, ODD))


@pytest.mark.parametrize("count", [1, 9])
def test_text_that_the_database_cannot_hold_is_refused_with_the_cause(tmp_path, encoded, count):
    desk = Desk(tmp_path, encoded("LATIN1"))
    with desk.workspace:
        refusal = pytest.raises(UnavailableError, match=r"LATIN1.*nothing was written")
        with refusal, desk.runtime.database.writing() as db:
            quoted_texts.insert(db, "ours", 1, {str(number): ODD for number in range(count)})
        assert desk.reconcile().status == "CERTIFIED"


def test_a_source_without_an_encoding_is_read_as_utf8(tmp_path, encoded):
    url = encoded("SQL_ASCII")
    with psycopg.connect(url, client_encoding="UTF8") as books:
        books.execute(BOOKS.replace("Treasury", "Trésor"))
    desk = Desk(tmp_path)
    desk.workspace.close()
    desk.config.write_text(f'connections.books = "{url}"\n')
    with tieout.open(tmp_path) as workspace:
        assert workspace.reconcile(desk.trader.sign(desk.claim(owner="Trésor"))).status == "CERTIFIED"
