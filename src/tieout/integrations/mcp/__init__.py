"""A proxy that gates the tool calls of the Model Context Protocol."""
