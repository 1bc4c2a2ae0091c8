"""The ledger, its indexes, and the triggers that keep history from changing."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_APPEND_ONLY = {"entries": ["position"], "profiles": ["name", "version"], "reconciliations": ["entry"]}


def _texts(*names: str, nullable: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=nullable) for name in names]


def _position(name: str) -> sa.Column[int]:
    kind = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "workspace",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("registry_version", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "entries",
        _position("position"),
        *_texts("kind", "time"),
        *_texts("agent", "status", nullable=True),
        *_texts("summary", "previous", "digest"),
        sa.Column("subtrees", sa.LargeBinary, nullable=False),
        sa.Column("envelope", sa.LargeBinary, nullable=False),
        sa.Index("entries_by_time", "time"),
        sa.Index("entries_by_agent", "agent", "position"),
        sa.Index("entries_by_status", "status", "position"),
    )
    op.create_table(
        "holders",
        sa.Column("name", sa.Text, primary_key=True),
        *_texts("role"),
        sa.Column("watched", sa.Boolean, nullable=False),
        *_texts("suspended_by", nullable=True),
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("name", "role", "public_key", "state", "since"),
        *_texts("until", nullable=True),
    )
    op.create_table(
        "profiles",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        *_texts("text", "time"),
        sa.Column("entry", sa.BigInteger, nullable=False),
    )
    certified, joined = sa.text("status = 'CERTIFIED'"), sa.text("request is not null")
    op.create_table(
        "reconciliations",
        _position("entry"),
        *_texts("time", "agent", "claim_id", "claim_digest", "received", "status", "profile"),
        sa.Column("profile_version", sa.Integer, nullable=False),
        *_texts("subject_digest"),
        sa.Column("score", sa.Float),
        *_texts("request", nullable=True),
        sa.Index("reconciliations_by_claim", "claim_id", "agent"),
        sa.Index(
            "snapshots",
            "profile",
            "subject_digest",
            "entry",
            sqlite_where=certified,
            postgresql_where=certified,
        ),
        sa.Index("reconciliations_by_request", "request", sqlite_where=joined, postgresql_where=joined),
    )
    op.create_table(
        "requests",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("kind", "agent", "status", "summary", "time"),
        sa.Column("entry", sa.BigInteger, nullable=False),
        *_texts("reviewer", "reason", "decided_time", nullable=True),
        sa.Column("decided_entry", sa.BigInteger),
        sa.Index("requests_by_status", "status", "entry"),
        sa.Index("requests_by_agent", "agent", "status"),
    )
    op.create_table(
        "notices",
        _position("entry"),
        *_texts("title", "body"),
        *_texts("due", nullable=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        *_texts("reached"),
        *_texts("error", nullable=True),
        sa.Index("notices_by_due", "due"),
    )
    if op.get_bind().dialect.name == "sqlite":
        _protect_sqlite()
    else:
        _protect_postgres()


def _protect_sqlite() -> None:
    for table, key in _APPEND_ONLY.items():
        refuse = f"begin select raise(abort, '{table} is append-only'); end"
        op.execute(f"create trigger {table}_no_update before update on {table} {refuse}")
        op.execute(f"create trigger {table}_no_delete before delete on {table} {refuse}")
        # INSERT OR REPLACE deletes a row without firing the trigger above.
        taken = f"exists (select 1 from {table} where {' and '.join(f'{name} = new.{name}' for name in key)})"
        op.execute(f"create trigger {table}_no_replace before insert on {table} when {taken} {refuse}")


def _protect_postgres() -> None:
    op.execute(
        "create function tieout_append_only() returns trigger language plpgsql as "
        "$$ begin raise exception using message = tg_table_name || ' is append-only'; end $$"
    )
    for table in _APPEND_ONLY:
        op.execute(
            f"create trigger append_only before update or delete or truncate on {table} "
            "for each statement execute function tieout_append_only()"
        )
        op.execute(f"alter table {table} enable always trigger append_only")  # In replica mode too.
