"""Pieces of a wide matrix, so that a temporary copy of one takes little memory."""

_BLOCK_COLUMNS = 256  # 40 MB in single precision, for 40,000 people


def column_blocks(columns: int, size: int = _BLOCK_COLUMNS) -> list[slice]:
    """Consecutive slices of at most `size` columns."""
    return [slice(start, start + size) for start in range(0, columns, size)]
