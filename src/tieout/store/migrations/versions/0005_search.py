"""The index for search and for counts of rules, and the names of policies.

The index starts empty, and `workspace.ledger.indexing` reads the existing entries into it.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    position = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "entry_words",
        sa.Column("entry", position, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text) for name in ("request", "conversation")),
        sa.Column("words", sa.Text, nullable=False),
        sa.Index("entry_words_by_request", "request"),
        sa.Index("entry_words_by_conversation", "conversation", "entry"),
    )
    op.create_table(
        "fired_rules",
        sa.Column("entry", position, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("time", "policy", "rule", "verdict")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("shadow", "unchecked")),
        sa.Index("fired_rules_by_time", "time"),
    )
    op.create_table(
        "policy_names", *(sa.Column(name, sa.Text, primary_key=True) for name in ("digest", "name"))
    )
