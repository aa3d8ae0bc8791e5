"""`alois demo`: the first run, which compiles the kernels, and a later one."""

import os
import tempfile
from unittest.mock import patch

from benchmarks.measure import Figure, run_command


def figures():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        for run in "first", "second":
            cost = run_command("demo", "-o", f"{folder}/{run}")
            yield Figure(f"The whole demo, {run} run: seconds", cost.seconds)
