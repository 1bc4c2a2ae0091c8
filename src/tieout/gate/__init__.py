"""The gate: four deterministic layers between an agent and its tools."""
