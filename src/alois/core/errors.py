"""The error that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something the user can put right. The message names the place, the cause and the remedy."""


def a_few(names: Iterable[object], limit: int = 8) -> str:
    """List names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"


class NumericalError(ArithmeticError):
    """A computation gave a number that is not finite. That is a fault, and never a finding."""


def require_finite(what: str, *arrays: object) -> None:
    """Raise `NumericalError` if any array holds NaN or an infinity."""
    import numpy as np  # not at the top, so that `alois --help` stays instant

    if not all(np.isfinite(np.asarray(array)).all() for array in arrays):
        raise NumericalError(
            f"{what} gave a number that is not finite, so there is no result. Look for extreme "
            "values in the inputs. If there are none, this is a fault in alois: please report it."
        )
