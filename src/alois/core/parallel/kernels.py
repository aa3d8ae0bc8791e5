"""How every Numba kernel is compiled, and where it is kept."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import numba

_FAST: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}

try:
    numba.njit(cache=True)(lambda: None)
except RuntimeError:
    # Neither the installation nor the home can be written to. Other libraries need a cache too.
    _scratch = TemporaryDirectory(prefix="alois-kernels-")
    numba.config.CACHE_DIR = _scratch.name  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Called from Python. It lets other threads run, and is compiled once for each installation."""
    return numba.njit(cache=True, **_FAST | options)(function)


def exact_kernel(function: Callable[..., Any]) -> Any:
    """For work with NaN, infinities or exact ties."""
    return kernel(function, fastmath=False, error_model="python")


def step(function: Callable[..., Any]) -> Any:
    """Called from kernels only. Without an entry for Python, it compiles faster."""
    options: dict[str, Any] = _FAST | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)
