"""The one way that restarts, permutations, searches and folds are run, watched and resumed."""

import hashlib
import pickle
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar, cast

import joblib

from alois.core.errors import InputError
from alois.core.parallel import WHOLE_RUN
from alois.core.parallel.cluster import on_cluster, single_threaded_blas, workers_share
from alois.core.parallel.threads import thread_count

Item = TypeVar("Item")
Piece = TypeVar("Piece")
Progress = Callable[[str, int, int], None]  # label, pieces done, pieces in all
_PARTS = 1000  # into which the whole run's progress is divided


class Checkpoints:
    """Pieces of the run with this fingerprint. Those of any other run are never read.

    Pieces are pickles, so `folder` must be one that only this user can write to.
    """

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._folder = folder / fingerprint

    def finished(self, name: str) -> dict[int, Any]:
        """The intact pieces of the step of this name, by their index."""
        pieces = {}
        for path in self._folder.glob(f"{_digest(name.encode())}.*"):
            _, index, digest = path.name.split(".")
            content = path.read_bytes()
            if _digest(content) == digest:  # a piece cut short by a kill is simply done again
                pieces[int(index)] = pickle.loads(content)
        return pieces

    def keep(self, name: str, index: int, piece: Any) -> None:
        """Save one finished piece."""
        content = pickle.dumps(piece, pickle.HIGHEST_PROTOCOL)
        path = self._folder / f"{_digest(name.encode())}.{index}.{_digest(content)}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise InputError(
                f"Cannot write to '{self._folder.parents[2]}': {error.strerror}."
            ) from error

    def discard(self) -> None:
        """Delete this run's pieces."""
        shutil.rmtree(self._folder, ignore_errors=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def silent(label: str, done: int, total: int) -> None:
    """No progress is shown."""


@dataclass
class Runner:
    """Runs independent pieces on threads or a Dask cluster, and keeps those that have finished."""

    jobs: int = 1
    client: Any = None
    checkpoints: Checkpoints | None = None
    progress: Progress = silent
    _rounds: int = field(default=0, init=False)
    _costs: dict[str, float] = field(default_factory=dict, init=False)

    def expect(self, costs: Mapping[str, float]) -> None:
        """From now on, also report the share of the WHOLE_RUN that is done.

        `costs` are the relative times of the long steps to come, in order, by their labels' starts.
        """
        self._costs = dict(costs)
        self.progress(WHOLE_RUN, 0, _PARTS)

    def map(
        self, label: str, work: Callable[[Item], Piece], items: Iterable[Item], local: bool = False
    ) -> list[Piece]:
        """Return `[work(item) for item in items]`.

        Bind the data into `work` with `functools.partial` on a module-level function: it then goes
        to each worker once. Keep items small, and let each carry its own seed, so that the result
        is the same wherever a piece runs. Call this from the main thread, never inside a piece.
        `local` work stays off the cluster.
        """
        todo = dict(enumerate(items))
        total = len(todo)
        self._rounds += 1
        name = f"{self._rounds} {label}"
        done = self.checkpoints.finished(name) if self.checkpoints else {}
        self._report(label, len(done), total)
        task = _Task(work, remote=self.client is not None and not local)
        left = [(index, item) for index, item in todo.items() if index not in done]
        with self._finishing(task, left) as pieces:
            for index, piece in pieces:
                done[index] = piece
                if self.checkpoints:
                    self.checkpoints.keep(name, index, piece)
                self._report(label, len(done), total)
        return [done[index] for index in range(total)]

    @contextmanager
    def _finishing(
        self, task: "_Task", items: list[tuple[int, Any]]
    ) -> Iterator[Iterable[tuple[int, Any]]]:
        """The numbered pieces, in the order in which they finish."""
        threads = min(thread_count(self.jobs), len(items))
        if task.remote and items:
            with on_cluster(self.client, task):
                parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
                yield parallel(joblib.delayed(_run)(task, item) for item in items)
        elif threads > 1:
            # joblib's threads are polled every 10 ms, and an executor's would hold up Ctrl-C.
            with ThreadPool(threads) as pool:
                yield pool.imap_unordered(partial(_run, task), items)
        else:
            yield map(partial(_run, task), items)

    def read(self, read: Callable[[], Piece]) -> Piece:
        """Read the views and the sample table, by calling `read`."""
        with self.step("Reading"):
            return read()

    def begin_fit(self) -> None:
        """Mark that the inputs have passed every check. A `Rehearsal` ends here."""

    def workers_see(self, files: Sequence[Path]) -> bool:
        """Whether there are files, and a cluster whose every worker has them as they are here."""
        return bool(files and self.client and workers_share(self.client, files))

    @contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Show a stretch of work that has no pieces to count."""
        self._report(label, 0, 1)
        yield
        self._report(label, 1, 1)

    def _report(self, label: str, done: int, total: int) -> None:
        before = 0.0
        for start, cost in self._costs.items():
            if label.startswith(start) and done:
                share = (before + cost * done / total) / sum(self._costs.values())
                self.progress(WHOLE_RUN, round(_PARTS * share), _PARTS)
            before += cost
        self.progress(label, done, total)


class Rehearsed(Exception):
    """A rehearsal has reached the fit."""


@dataclass
class Rehearsal(Runner):
    """Runs an analysis up to its fit, on a cohort that was read already."""

    cohort: Any = None

    def read(self, read: Callable[[], Piece]) -> Piece:
        """The cohort, without reading it again."""
        return cast(Piece, self.cohort)

    def begin_fit(self) -> None:
        """End the rehearsal."""
        raise Rehearsed


@dataclass(eq=False)
class _Task:
    work: Callable[[Any], Any]
    remote: bool


def _run(task: _Task, numbered: tuple[int, Any]) -> tuple[int, Any]:
    index, item = numbered
    with single_threaded_blas() if task.remote else nullcontext():
        return index, task.work(item)
