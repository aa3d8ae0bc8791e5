"""What every benchmark shares: a clock, the real data and the row that it prints."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import alois


class Unavailable(Exception):
    """A peer or a data set is absent, so the benchmark is skipped with this reason."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str = ""

    def __str__(self):
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        value = value.replace("nan", "none")
        return f"| {self.name} | {value} | {self.detail} |"


def timed(work):
    """The result of one call, and its wall time."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def seconds(work, repeats=3):
    """The best wall time of a few calls."""
    return min(timed(work)[1] for _ in range(repeats))


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float


# The child reports its own peak: the figure that a parent gets includes the parent's size.
_MEASURED = """
import sys
from alois.cli.main import main
main(sys.argv[2:])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
open(sys.argv[1], "w").write(peak.split()[1])
"""


def run_command(*arguments):
    """Wall time and peak memory of `alois ...` in a new process. Linux only."""
    compileall.compile_dir(Path(alois.__file__).parent, quiet=1)  # as pip does on installing
    with tempfile.NamedTemporaryFile("r") as peak:
        line = [sys.executable, "-c", _MEASURED, peak.name, *map(str, arguments)]
        done, wall = timed(lambda: subprocess.run(line, capture_output=True, text=True))
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Cost(wall, int(peak.read()) * 1024 / 1e9)


def speedup(name, ours, peer):
    """The peer's time over ours."""
    return Figure(
        f"{name}: times as fast", peer / ours, detail=f"{ours:.3g} s against {peer:.3g} s"
    )


def false_rate(name, hits, nominal=0.05, detail=""):
    counted = f"{hits.sum():,} of {len(hits):,}; nominal {nominal}"
    return Figure(name, hits.mean(), "; ".join(filter(None, [counted, detail])))


def real_data():
    if not os.environ.get("ALOIS_DATA"):
        raise Unavailable("ALOIS_DATA does not name the folder of real data")
    return Path(os.environ["ALOIS_DATA"]).resolve()
