"""Drills: whole data sets held against a baseline, their receipts, and the comparison of two receipts."""
