"""What can still be saved from a damaged SQLite file."""

import sqlite3
from contextlib import closing

import tieout


def test_the_ledger_is_exported_though_every_index_is_damaged(desk, cli):
    desk.reconcile()
    whole, trust = desk.export().read_bytes(), desk.workspace.trust()
    desk.workspace.close()
    path = desk.folder / ".tieout/tieout.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("pragma wal_checkpoint(truncate)")
        [size] = db.execute("pragma page_size").fetchone()
        pages = db.execute("select rootpage from sqlite_master where type = 'index'").fetchall()
    with path.open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * size)
            file.write(bytes(size))

    assert cli("ledger", "export", "saved.jsonl").exit_code == 0
    assert (desk.folder / "saved.jsonl").read_bytes() == whole
    assert tieout.verify(desk.folder / "saved.jsonl", trust)
    refused = cli("ledger", "list")
    assert (refused.exit_code, "`tieout ledger export`" in refused.stderr) == (3, True)
