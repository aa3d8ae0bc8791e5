"""Reaching a Dask scheduler, and making its workers compute as the local machine does."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before it can be limited)
from threadpoolctl import threadpool_limits

from alois.core.errors import InputError

CONNECT_SECONDS = 5  # a scheduler that is running answers at once
WORKER_SECONDS = 600  # a queue may take a while to start the first worker


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, so that sums round alike whatever `--jobs` is."""
    return threadpool_limits(1)


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """A Dask client, or None when no address is given."""
    if address is None:
        yield None
        return
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install alois with its 'cluster' extra.")
    from distributed import Client
    from distributed.comm import CommClosedError

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answered at '{address}' within {CONNECT_SECONDS} seconds. "
            "Check the address that `dask scheduler` printed, such as tcp://HOST:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler at '{address}' has no workers.") from error
        try:
            yield client
        except Exception as error:
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise InputError(
                f"The Dask scheduler at '{address}' stopped answering. Start it again, or leave "
                "out --scheduler: the same command then resumes from the finished pieces."
            ) from error


def on_cluster(client: Any, shared: object) -> AbstractContextManager[Any]:
    """Send joblib's calls to the cluster, and `shared` to every worker once.

    Dask may evict the copy of a worker that falls idle, which then fetches it from another.
    """
    return joblib.parallel_config("dask", client=client, scatter=[shared], n_jobs=-1)


def workers_share(client: Any, files: Sequence[Path]) -> bool:
    """Whether every worker sees these files with the size and date that they have here."""
    here = _stamps(files)
    return all(there == here for there in client.run(_stamps, files).values())


def _stamps(files: Sequence[Path]) -> list[tuple[int, int]]:
    states = [file.stat() for file in files if os.access(file, os.R_OK)]
    return [(state.st_size, state.st_mtime_ns) for state in states]
