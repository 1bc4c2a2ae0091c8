"""From a signed claim to its verdict."""
