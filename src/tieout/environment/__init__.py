"""What settings point at on this machine: databases, secrets, Python code, programs and ports."""
