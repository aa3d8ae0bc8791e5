"""The report of `alois predict`."""
