"""The report of `alois staging`."""
