"""The report of `alois progression`."""
