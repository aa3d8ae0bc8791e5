"""Progress bars on a terminal; one line a step in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    console = Console(stderr=True)
    label_column = TextColumn("{task.description}", markup=False)
    columns = (label_column, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    tasks: dict[str, TaskID] = {}
    bars = Progress(*columns, console=console, disable=not console.is_terminal)

    def show(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label, total=total)
            if bars.disable:
                resumed = f" (resuming: {done} of {total} are done)" if done else ""
                console.out(f"{label}{resumed}", highlight=False)
        bars.update(tasks[label], completed=done, total=total)

    with bars if console.is_terminal else nullcontext():
        yield show
