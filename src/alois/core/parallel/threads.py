"""Threads inside one fit. They take whole blocks of work, and BLAS is held to one thread."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  (Numba calls SciPy's BLAS, which must be loaded to be limited)
from threadpoolctl import ThreadpoolController

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def thread_count(jobs: int) -> int:
    """The threads that `--jobs` asks for. As in joblib, -1 is every core and -2 all but one."""
    return max(1, jobs if jobs >= 0 else int(joblib.cpu_count()) + 1 + jobs)


@contextmanager
def thread_map(threads: int | None) -> Iterator[Map]:
    """A `map` on this many threads; with None, on as many as BLAS may use now."""
    blas = _blas()
    allowed = max((library["num_threads"] for library in blas.info()), default=1)
    count = thread_count(threads) if threads else allowed
    with blas.limit(limits=1) if allowed > 1 else nullcontext():
        if count == 1:
            yield map
        else:
            with ThreadPoolExecutor(count) as pool:
                yield partial(_mapped, pool)


def _mapped(
    pool: ThreadPoolExecutor, work: Callable[[Any], Any], items: Iterable[Any]
) -> Iterable[Any]:
    listed = list(items)
    return pool.map(work, listed) if len(listed) > 1 else map(work, listed)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
