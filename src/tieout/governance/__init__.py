"""Use cases on a workspace, each one transaction. The CLI, the server and the worker all call these."""
