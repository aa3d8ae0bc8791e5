"""Counts as they read in a message or a report."""

_IRREGULAR = {"person": "people", "spectrum": "spectra", "batch": "batches"}


def count_text(n: int, noun: str) -> str:
    """A count with its noun: 1 module, 2,500 people."""
    start, space, last = noun.rpartition(" ")
    many = start + space + _IRREGULAR.get(last, last + "s")
    return f"{int(n):,} {noun if n == 1 else many}"
