"""Recorded conversations, put through the gate and reconciled against what their tools did."""
