"""The reviewers' console: pages rendered on the server, with no script."""
