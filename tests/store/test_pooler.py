"""The store and a SQL source behind PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import tieout
from support import pgbouncer
from support.desk import BOOKS, Desk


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
