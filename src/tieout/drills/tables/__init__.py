"""Drills of tables, on DuckDB. Only `plan` can be imported without the `tables` extra."""
