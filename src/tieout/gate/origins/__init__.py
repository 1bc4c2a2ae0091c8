"""Where the values in a call came from. `rules/origin.py` decides from that."""
