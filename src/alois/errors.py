"""The error that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something the user can put right. The message names the place, the cause and the remedy."""


def a_few(names: Iterable[object], limit: int = 8) -> str:
    """List names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"
