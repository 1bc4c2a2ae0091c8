"""The gate with a workspace: recorded decisions, stored conversations and held calls."""
