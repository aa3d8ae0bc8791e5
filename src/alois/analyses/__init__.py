"""The four analyses: from the types in `data` to the tables of a result."""
