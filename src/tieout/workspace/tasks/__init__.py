"""Tasks for agents, from their submission to their end."""
