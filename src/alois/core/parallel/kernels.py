"""How every Numba kernel is compiled, and where it is kept."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import numba

_FAST: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # no kernel is passed as a value
}

try:
    numba.njit(cache=True)(lambda: None)
except RuntimeError:
    # Neither the installation nor the home can be written to. Other libraries need a cache too.
    _scratch = TemporaryDirectory(prefix="alois-kernels-")
    numba.config.CACHE_DIR = _scratch.name  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls. It frees the GIL, and is cached on disk."""
    return numba.njit(cache=True, **_FAST | options)(function)


def exact_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel without fast maths, for work with NaN, infinities or exact ties."""
    return kernel(function, fastmath=False, error_model="python")


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. Without a Python wrapper, it compiles faster.

    It is inlined, or a first run would call another compiled copy than later runs, and round
    differently.
    """
    options: dict[str, Any] = _FAST | {"no_cpython_wrapper": True}
    return numba.njit(forceinline=True, **options)(function)
