"""Keys, envelopes, the Merkle tree and the checks on them. Checks take bytes and read no disk or clock."""
