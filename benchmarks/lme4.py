"""The peer of the mixed models: a loop over R's lmerTest."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import Unavailable

_SCRIPT = """
suppressMessages(library(lmerTest))
read <- function(name) as.matrix(read.table(name))
y <- read("y"); x <- read("x"); keys <- read("keys"); person <- factor(keys[, 1]); t <- keys[, 2]
bare <- system.time(for (j in 1:ncol(y)) lme4::lmer(y[, j] ~ 0 + x + (1 + t | person)))[[3]]
fit <- function(j) tryCatch(coef(summary(lmer(y[, j] ~ 0 + x + (1 + t | person))))[, 1:3],
  warning = function(w) matrix("nan", ncol(x), 3))
tested <- system.time(fits <- lapply(1:ncol(y), fit))[[3]]
write.table(do.call(rbind, fits), "fits", quote = FALSE, row.names = FALSE, col.names = FALSE)
cat(bare, tested)
"""


def lmer(values, design, person, time):
    """Estimates, errors and df by variable and term; the seconds of lme4 alone and with tests.

    A fit that R warns of, as it did not converge, is NaN.
    """
    if not shutil.which("Rscript"):
        raise Unavailable("R with lmerTest is not installed")
    with TemporaryDirectory() as folder:
        for name, array in ("y", values), ("x", design), ("keys", np.c_[person, time]):
            np.savetxt(Path(folder, name), array)
        done = subprocess.run(
            ["Rscript", "-e", _SCRIPT], cwd=folder, capture_output=True, check=True
        )
        fits = np.loadtxt(Path(folder, "fits")).reshape(values.shape[1], -1, 3)
    return fits, *map(float, done.stdout.split())
