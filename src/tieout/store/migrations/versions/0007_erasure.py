"""Erasure: the one change to an entry that the database allows, and when each conversation last changed."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

#: For each table: the columns that an erasure leaves as they are, and what else must hold of its update.
_ERASURES = {
    "entries": (
        "position kind time agent status previous digest subtrees",
        # It puts in place what the ledger's newest entry, an erasure, has left of this one.
        "new.summary = '(erased)' and old.kind not in ('key', 'profile', 'token', 'erasure') and exists ("
        "select 1 from erased_entries listed join entries erasure on erasure.position = listed.erasure "
        "where listed.entry = old.position and listed.envelope = new.envelope and erasure.kind = 'erasure' "
        "and erasure.position = (select max(position) from entries))",
    ),
    "reconciliations": (
        "entry time agent received status profile profile_version score request",
        "new.claim_digest = '' and new.subject_digest = '' and new.claim_id in ('', old.claim_id) and exists "
        "(select 1 from entries where position = old.entry and summary = '(erased)')",
    ),
}


def upgrade() -> None:
    position = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "erased_entries",
        sa.Column("entry", position, primary_key=True, autoincrement=False),
        sa.Column("erasure", sa.BigInteger, nullable=False),
        sa.Column("envelope", sa.LargeBinary, nullable=False),
    )
    op.add_column("conversations", sa.Column("changed", sa.Text))
    op.execute("update conversations set changed = (select max(time) from entries)")
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    same = "is" if is_sqlite else "is not distinct from"
    for table, (fixed, condition) in _ERASURES.items():
        allowed = " and ".join([*(f"new.{name} {same} old.{name}" for name in fixed.split()), condition])
        (_protect_sqlite if is_sqlite else _protect_postgres)(table, allowed)


def _protect_sqlite(table: str, allowed: str) -> None:
    op.execute(f"drop trigger {table}_no_update")
    op.execute(
        f"create trigger {table}_no_update before update on {table} when ({allowed}) is not true "
        f"begin select raise(abort, '{table} is append-only'); end"
    )


def _protect_postgres(table: str, allowed: str) -> None:
    op.execute(
        f"create function tieout_erase_{table}() returns trigger language plpgsql as $$ begin "
        f"if {allowed} then return new; end if; "
        f"raise exception using message = '{table} is append-only'; end $$"
    )
    op.execute(f"drop trigger append_only on {table}")
    op.execute(
        f"create trigger append_only before delete or truncate on {table} "
        "for each statement execute function tieout_append_only()"
    )
    op.execute(
        f"create trigger erase_only before update on {table} "
        f"for each row execute function tieout_erase_{table}()"
    )
    for trigger in ("append_only", "erase_only"):
        op.execute(f"alter table {table} enable always trigger {trigger}")  # In replica mode too.
