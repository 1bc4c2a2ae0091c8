"""The parts of the adapter for pydantic-ai, whose public face is `pydantic_ai`."""
