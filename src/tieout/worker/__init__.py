"""Runs tasks: gates the plan, runs the agent, and has its answer reconciled."""
