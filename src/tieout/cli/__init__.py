"""Arguments, rendering and exit codes. No decision is made here."""
