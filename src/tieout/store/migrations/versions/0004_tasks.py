"""The worker's tasks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tasks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("entry", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("agent", "status", "digest")),
        *(sa.Column(name, sa.Text) for name in ("request", "holder", "due", "answered")),
        sa.Column("ticket", sa.BigInteger),
        sa.Column("retries", sa.Integer, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.Column("answer", sa.LargeBinary),
        sa.Index("tasks_by_entry", "entry"),
        sa.Index("tasks_by_due", "agent", "due", "entry"),
    )
