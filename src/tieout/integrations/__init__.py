"""The gate in the path of tool calls: an MCP proxy, and an adapter for each framework."""
