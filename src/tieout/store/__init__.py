"""The workspace's database: the append-only ledger, and tables that index it. SQLite or PostgreSQL."""
