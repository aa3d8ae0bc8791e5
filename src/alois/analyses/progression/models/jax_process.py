"""Where JAX runs: on about one thread a fit, and never in a fork of a process that had started it.

A fork copies none of JAX's threads, and would wait for them for ever. It hands its work to new
processes, which end when it does.
"""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

_THREADS = "PJRT_NPROC"  # XLA sizes its pools by it, once
_SERVE = f"from {__name__} import serve; serve()"

# The process that started JAX. A worker that finds JAX loaded may have it from its parent.
_owner = -1 if "jax" in sys.modules and multiprocessing.parent_process() else None
_fits_at_once = 1
_starting = threading.Lock()
_idle: dict[int, list[subprocess.Popen[bytes]]] = {}  # by the process that they serve


def _after_fork() -> None:
    global _owner
    if "jax" in sys.modules:
        _owner = -1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def expect_fits(at_once: int) -> None:
    """Fits queue for XLA's threads, whose number is fixed when JAX starts. It changes no result."""
    global _fits_at_once
    _fits_at_once = at_once


def usable(start: Callable[[], object]) -> bool:
    """Whether this process may run JAX. The first call starts it, by calling `start`."""
    global _owner
    if _owner is None:
        with _starting:
            if _owner is None:
                preset = _THREADS in os.environ
                os.environ.setdefault(_THREADS, str(_fits_at_once))
                start()
                if not preset:
                    del os.environ[_THREADS]
                _owner = os.getpid()
    return _owner == os.getpid()


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a child process, which is kept for later calls."""
    idle = _idle.setdefault(os.getpid(), [])
    try:
        worker: Any = idle.pop()
    except IndexError:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        worker = subprocess.Popen([sys.executable, "-c", _SERVE], env=environment, **pipes)
    pickle.dump((function, arguments), worker.stdin, pickle.HIGHEST_PROTOCOL)
    worker.stdin.flush()
    answer = pickle.load(worker.stdout)
    idle.append(worker)
    return answer


def serve() -> None:
    """Answer the pickled calls of `in_new_process`, until the parent closes the pipe."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(function(*arguments), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
