"""Bounded reading of what users write and save, and all-or-nothing writing."""
