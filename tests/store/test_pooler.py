"""The store and a SQL source behind PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import tieout
from support import pgbouncer
from support.desk import BOOKS, Desk
from tieout.store import reconciliations


@pytest.fixture
def url(postgres, missing_program):
    if pgbouncer.PROGRAM is None:
        missing_program("PgBouncer is not installed")
    with pgbouncer.pooled(postgres) as pooled:
        yield pooled


def test_the_store_and_a_source_work_and_leave_no_setting_behind(tmp_path, url):
    with psycopg.connect(url, autocommit=True) as books:
        books.execute(BOOKS)
    desk = Desk(tmp_path, url)
    desk.workspace.close()
    desk.config.write_text(desk.config.read_text().replace("sqlite:///books.db", url))
    with tieout.open(tmp_path) as workspace, ThreadPoolExecutor(4) as pool:
        claims = [desk.trader.sign(desk.claim()) for _ in range(40)]
        assert {verdict.status for verdict in pool.map(workspace.reconcile, claims)} == {"CERTIFIED"}
        batch = workspace.reconcile_many([desk.trader.sign(desk.claim()) for _ in range(20)])
        assert {verdict.status for verdict in batch} == {"CERTIFIED"}
        workspace.export_ledger(tmp_path / "ledger.jsonl")
        assert tieout.verify(tmp_path / "ledger.jsonl", workspace.trust()).entries["verdict"] == 60

    with psycopg.connect(url) as one, psycopg.connect(url) as other:  # Both of the pool's connections.
        for client in (one, other):
            assert client.execute("select name from pg_settings where source = 'session'").fetchall() in (
                [],
                [("application_name",)],
            )
            assert client.execute("select name from pg_prepared_statements").fetchall() == []


def test_a_direct_connection_still_prepares_its_statements(tmp_path, postgres):
    desk = Desk(tmp_path, postgres.new_database())
    with desk.workspace, desk.runtime.database.reading() as db:
        assert db.connection.driver_connection.prepare_threshold is not None


def test_no_plan_is_kept_for_a_look_up_of_many_keys(tmp_path, postgres):
    desk = Desk(tmp_path, postgres.new_database())
    with desk.workspace, desk.runtime.database.reading() as db:
        for count in (4, 20) * 8:
            reconciliations.latest(db, [f"claim-{number}" for number in range(count)])
        kept = db.exec_driver_sql("select statement from pg_prepared_statements").scalars()
        assert [each.count("$") for each in kept if "claim_id in" in each] == [4]


@pytest.mark.parametrize("is_pooled", [False, True])
def test_a_claim_waits_for_a_locked_table_no_longer_than_the_limit(tmp_path, postgres, request, is_pooled):
    address = request.getfixturevalue("url") if is_pooled else postgres.new_database()
    desk = Desk(tmp_path, address, "lock_timeout = 0.2")
    with desk.workspace, psycopg.connect(address) as maintenance:
        desk.reconcile()
        maintenance.execute("lock table reconciliations")
        with pytest.raises(tieout.UnavailableError, match=r"lock timeout$"):
            desk.reconcile()
        maintenance.rollback()
        assert desk.reconcile().status == "CERTIFIED"


def test_a_commit_is_durable_where_the_server_would_not_wait_for_the_disk(tmp_path, postgres):
    address = postgres.new_database()
    with psycopg.connect(address, autocommit=True) as server:
        server.execute(f'alter database "{server.info.dbname}" set synchronous_commit = off')
    desk = Desk(tmp_path, address)
    with desk.workspace, desk.runtime.database.writing() as db:
        assert db.exec_driver_sql("show synchronous_commit").scalar() == "on"
