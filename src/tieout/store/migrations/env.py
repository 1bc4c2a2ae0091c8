"""Alembic runs this with the connection on which `Database.upgrade` holds the write lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="tieout_version")
context.run_migrations()
