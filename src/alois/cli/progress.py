"""Progress bars on a terminal; in a log, a line for each step and more during a long one."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from alois.core.parallel import WHOLE_RUN

QUIET_SECONDS = 30  # between a log's lines on one step; nor is a shorter wait worth an estimate
_MIN_TIMED_SHARE = 0.02  # of the work; less says too little of how long the rest will take


@dataclass
class _Pace:
    first: int  # pieces that an earlier run had done
    started: float = field(default_factory=lambda: time.monotonic())
    end: float = 0.0

    def update(self, done: int, total: int) -> None:
        if done - self.first > _MIN_TIMED_SHARE * total:
            now = time.monotonic()
            self.end = now + (now - self.started) * (total - done) / (done - self.first)

    @property
    def left(self) -> str:
        seconds = self.end - time.monotonic()
        return f"about {max(round(seconds / 60), 1)} min left" if seconds >= QUIET_SECONDS else ""


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yield the function that shows progress, given a step's label, pieces done and total."""
    console = Console(stderr=True)
    label_column = TextColumn("{task.description}", markup=False)
    left = TextColumn("{task.fields[pace].left}", markup=False)
    columns = (label_column, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), left)
    bars = Progress(*columns, console=console, disable=not console.is_terminal)
    tasks, paces, logged = {}, dict[str, _Pace](), 0.0

    def show(label: str, done: int, total: int) -> None:
        nonlocal logged
        if new := label not in tasks:
            paces[label] = _Pace(done)
            tasks[label] = bars.add_task(label, total=total, pace=paces[label])
        paces[label].update(done, total)
        bars.update(tasks[label], completed=done, total=total)
        due = new or (done < total and time.monotonic() - logged > QUIET_SECONDS)
        if bars.disable and due and label != WHOLE_RUN:
            count = f"{'resuming: ' * new}{done} of {total} are done" * bool(done)
            details = "; ".join(filter(None, [count, paces.get(WHOLE_RUN, paces[label]).left]))
            console.out(f"{label} ({details})" if details else label, highlight=False)
            logged = time.monotonic()

    with bars if console.is_terminal else nullcontext():
        yield show
