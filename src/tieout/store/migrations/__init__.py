"""Alembic migrations. A file in versions/ is named NNNN_what.py, and NNNN is its revision."""
