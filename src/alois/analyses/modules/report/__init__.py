"""The report of `alois modules`."""
