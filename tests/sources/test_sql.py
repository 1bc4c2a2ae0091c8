import datetime as dt
import uuid
from decimal import Decimal

import pytest
import sqlalchemy

from support.desk import Desk
from tieout.environment import database_urls
from tieout.errors import UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources import sql
from tieout.sources.connections import Connections


@pytest.fixture
def books(database_url, tmp_path):
    engine = sqlalchemy.create_engine(
        database_urls.parse(database_url, tmp_path),
        isolation_level="AUTOCOMMIT",
        poolclass=sqlalchemy.NullPool,
    )
    with engine.connect() as db:
        if db.dialect.name == "sqlite":
            db.exec_driver_sql("pragma journal_mode = wal")
        db.exec_driver_sql("create table t (id text, n integer, extra text)")
        db.exec_driver_sql("""insert into t values ('a', 1, '{"x": 1.50}'), ('b', 2, null), ('b', 3, null)""")
        yield db


@pytest.fixture
def read(books, database_url, tmp_path):
    connections = Connections({"books": database_url}, tmp_path)
    return lambda subject=None, **spec: connections.read(SourceSpec("books", **spec), subject or {})


def test_a_record_is_a_row_with_its_objects_and_lists(read):
    record = read(
        {"id": "a"},
        query="select n, extra, ':id 5%' as colon from t where id = :id",
        objects={"top": "select max(n) as n from t"},
        lists={"others": "select n from t where id <> :id order by n"},
        json=["extra"],
    )
    assert record == {
        "n": 1,
        "extra": {"x": Decimal("1.50")},
        "colon": ":id 5%",
        "top": {"n": 3},
        "others": [{"n": 2}, {"n": 3}],
    }


def test_a_subject_is_only_ever_a_parameter(read):
    assert read({"id": "a' or '1'='1"}, query="select n from t where id = :id") is None


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select n from t where id = 'b'", "several rows where one is due"),
        ("select n from t where id = :id", "the subject has no 'id'"),
        ("select n, n from t where id = 'a'", "two columns have the same name"),
        ("select n from nowhere", "nowhere"),
        ("delete from t returning n", "read-?only"),
        ("commit; delete from t", "one statement"),
    ],
)
def test_faults_are_no_answer_and_nothing_is_written(read, books, query, message):
    with pytest.raises(UnavailableError, match=message):
        read(query=query)
    assert books.exec_driver_sql("select count(*) from t").scalar() == 3


def test_an_endless_query_is_stopped(read):
    endless = "with recursive r(n) as (select 1 union all select n from r) select count(*) as n from r"
    with pytest.raises(UnavailableError, match=r"no answer in 0\.2 seconds"):
        read(query=endless, timeout=0.2)


def test_all_queries_see_one_snapshot(books, database_url):
    with sql.read_only(database_url, 10) as db:
        before = db.exec_driver_sql("select sum(n) from t").scalar()
        books.exec_driver_sql("update t set n = 100")
        assert db.exec_driver_sql("select sum(n) from t").scalar() == before == 6


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(UnavailableError, match=r"typo\.db"):
        Connections({"b": "sqlite:///typo.db"}, tmp_path).read(SourceSpec("b", query="select 1"), {})
    assert list(tmp_path.iterdir()) == []


def test_postgres_types_survive_in_evidence(postgres, tmp_path):
    desk = Desk(tmp_path, settings=f'connections.pg = "{postgres.new_database()}"')
    desk.put_profile(
        'name = "typed"\n[source]\nconnection = "pg"\nquery = """'
        "select 10.00::numeric as total, :id::uuid as id, "
        "'NaN'::float as odd, date '2026-03-01' as day, timestamptz '2026-03-01 12:00Z' as at, "
        """'{"a": 0.1}'::jsonb as doc, array[1, 2] as list\"\"\""""
    )
    state = {
        "total": 10.001,
        "id": uuid.UUID(int=1),
        "day": dt.date(2026, 3, 1),
        "at": "2026-03-01T13:00+01:00",
    }
    claim = {
        "profile": "typed",
        "subject": {"id": state["id"]},
        "state": state | {"doc": {"a": 0.1}, "list": [1, 2]},
    }
    with desk.workspace as workspace:
        verdict = workspace.reconcile(desk.trader.sign(claim))
        assert verdict.status == "CERTIFIED", verdict.reason
        types = workspace.entry(verdict.entry).body["reading"]["record"]["types"]
        assert (
            types.items() >= {"/id": "uuid", "/odd": "not finite", "/day": "date", "/at": "datetime"}.items()
        )
        assert desk.verify().verified


@pytest.mark.parametrize(
    ("query", "ordered"),
    [
        ("select a from t ORDER\nBY a", True),
        ("select a from (select a from t order by a)", False),
        ("select sum(a) over (order by a) from t", False),
        ("select 'order by' from t -- order by a", False),
    ],
)
def test_only_the_outermost_order_by_counts(query, ordered):
    assert sql.is_ordered(query) is ordered
