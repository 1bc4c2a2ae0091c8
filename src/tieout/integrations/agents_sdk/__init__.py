"""The parts of the adapter for the OpenAI Agents SDK, whose public face is `openai_agents`."""
