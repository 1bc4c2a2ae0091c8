"""A claim against a record, field by field. Values in, values out: no disk, clock or network."""
