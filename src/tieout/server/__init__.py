"""The HTTP API and the reviewers' console. They need the `server` extra."""
