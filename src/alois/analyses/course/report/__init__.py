"""The report of `alois course`."""
