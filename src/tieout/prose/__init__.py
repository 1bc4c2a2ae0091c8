"""Reads what agents and customers write, in English and Markdown. It knows nothing of policies."""
