"""The report of `alois signatures`."""
