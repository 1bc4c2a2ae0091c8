"""Chat messages and logs of them, in the formats that agents already write."""
