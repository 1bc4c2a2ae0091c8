"""Appending to the ledger, searching it and exporting it."""
