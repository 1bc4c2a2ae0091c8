"""The database refuses to lose history, and a fault leaves nothing half written."""

import importlib
import pkgutil

import psycopg
import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import tieout
from support import writers
from support.desk import PROFILE, Desk
from support.postgres import free_port
from tieout.store import ledger, tables
from tieout.values.timestamps import utc_now


def contents(desk):
    with desk.runtime.database.reading() as db:
        names = sqlalchemy.inspect(db).get_table_names()
        return {name: db.exec_driver_sql(f"select * from {name}").all() for name in names}


@pytest.mark.parametrize("table", ["entries", "profiles", "reconciliations"])
def test_history_cannot_be_updated_deleted_or_truncated(any_desk, table):
    any_desk.reconcile()
    before, database = contents(any_desk), any_desk.runtime.database
    statements = [f"update {table} set time = ''", f"delete from {table}"]
    if database.is_sqlite:  # There, DELETE without WHERE is the truncation.
        statements += [f"insert or replace into {table} select * from {table}"]
    else:
        statements += [f"truncate {table}", f"set session_replication_role = replica; delete from {table}"]
    for statement in statements:
        with (
            pytest.raises(tieout.UnavailableError, match=f"{table} is append-only"),
            database.writing() as db,
        ):
            db.exec_driver_sql(statement)
    assert contents(any_desk) == before


def test_a_full_disk_at_the_last_write_leaves_no_part_of_a_verdict(any_desk, monkeypatch):
    envelope, before, insert = (
        any_desk.trader.sign(any_desk.claim(value=5, note="x" * 100_000)),
        contents(any_desk),
        ledger.insert,
    )

    def fill_the_disk(db, rows):
        if any_desk.runtime.database.is_sqlite:
            db.exec_driver_sql("pragma max_page_count = 1")
        else:
            db.exec_driver_sql("do $$ begin raise disk_full using message = 'the disk is full'; end $$")
        try:
            insert(db, rows)
        finally:
            db.exec_driver_sql("pragma max_page_count = 1000000")

    with (
        monkeypatch.context() as patch,
        pytest.raises(tieout.UnavailableError, match="disk is full; nothing was written"),
    ):
        patch.setattr(ledger, "insert", fill_the_disk)
        any_desk.workspace.reconcile(envelope)
    assert contents(any_desk) == before
    assert any_desk.workspace.reconcile(envelope).request
    assert any_desk.verify().verified


def test_a_file_that_cannot_grow_loses_no_acknowledged_verdict(desk):
    desk.workspace.close()
    receiver, sender = writers.processes.Pipe(duplex=False)
    writer = writers.processes.Process(
        target=writers.reconcile_until_the_file_cannot_grow, args=(desk.folder, utc_now(), sender)
    )
    writer.start()
    sender.close()
    acknowledged, message = receiver.recv()
    writer.join()
    assert message.endswith("; nothing was written")
    assert desk.verify().entries["verdict"] == acknowledged


def test_a_locked_database_says_so_and_can_still_be_read(tmp_path, database_url):
    desk = Desk(tmp_path, database_url, "lock_timeout = 0.2")
    with desk.workspace, tieout.open(tmp_path) as other, other._runtime.database.writing():
        with pytest.raises(tieout.UnavailableError, match=r"lock.*; nothing was written"):
            desk.reconcile()
        assert "verdict" not in desk.verify().entries


def test_a_connection_lost_before_the_commit_leaves_nothing(postgres, tmp_path, monkeypatch):
    desk, insert = Desk(tmp_path, postgres.new_database()), ledger.insert

    def insert_and_hang_up(db, rows):
        insert(db, rows)
        db.exec_driver_sql("select pg_terminate_backend(pg_backend_pid())")

    with desk.workspace:
        before = contents(desk)
        with (
            monkeypatch.context() as patch,
            pytest.raises(tieout.UnavailableError, match="nothing was written"),
        ):
            patch.setattr(ledger, "insert", insert_and_hang_up)
            desk.reconcile(value=5)
        assert contents(desk) == before
        assert desk.reconcile().status == "CERTIFIED"


def test_an_unreachable_database_is_exit_3_without_its_password(cli, desk, monkeypatch):
    monkeypatch.setenv("TIEOUT_DATABASE_URL", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/ledger")
    done = cli("agent", "list")
    assert (done.exit_code, "the database ledger" in done.stderr, "hunter2" in done.stderr) == (
        3,
        True,
        False,
    )


def test_a_newer_database_is_refused_untouched(any_desk, cli):
    with any_desk.runtime.database.writing() as db:
        db.exec_driver_sql("update tieout_version set version_num = '9999'")
    before = contents(any_desk)
    for command in (["agent", "add", "new", "--key-out", "new.key"], ["init"]):
        done = cli(*command)
        assert (done.exit_code, "newer tieout" in done.stderr) == (2, True)
    assert contents(any_desk) == before


def test_the_migrations_make_the_tables_that_the_code_uses(any_desk):
    for module in pkgutil.iter_modules(tieout.store.__path__):
        importlib.import_module(f"tieout.store.{module.name}")
    with any_desk.runtime.database.reading() as db:
        context = MigrationContext.configure(db, opts={"version_table": "tieout_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_connections_that_a_restart_has_cut_are_replaced(postgres, tmp_path):
    url = postgres.new_database()
    desk = Desk(tmp_path, url)
    others = "from pg_stat_activity where datname = current_database() and pid != pg_backend_pid()"
    with desk.workspace, psycopg.connect(url, autocommit=True) as server:
        for use in (desk.reconcile, desk.workspace.agents, lambda: desk.workspace.add_agent("new")):
            assert server.execute(f"select pg_terminate_backend(pid, 5000) {others}").fetchall()
            assert use()


def test_a_claim_sees_what_another_process_has_just_changed(any_desk):
    any_desk.reconcile()
    with tieout.open(any_desk.folder) as other:
        other.add_agent("late", any_desk.folder / "late.key")
        (any_desk.folder / "profile.toml").write_text(f"{PROFILE}# Changed.\n")
        other.put_profile(any_desk.folder / "profile.toml")
    late = tieout.Signer.load(any_desk.folder / "late.key")
    verdict = any_desk.workspace.reconcile(late.sign(any_desk.claim()))
    assert (verdict.status, verdict.profile_version) == ("CERTIFIED", 2)
