"""Systems of record. Each is read only, with a time-out; a source has one method, `read`."""
