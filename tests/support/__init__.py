"""Real servers and ready-made workspaces for the tests and benchmarks."""
