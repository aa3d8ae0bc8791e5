"""Linear mixed models with a random intercept and slope, for many variables at once.

For person i, y_i = X_i b + Z_i u_i + e_i with Z_i = [1, t_i], u_i ~ N(0, s^2 L L') and
e_i ~ N(0, s^2 I). The three entries of the triangular L minimise the profiled REML criterion
(Bates et al. 2015) by Newton's method on the average information. Degrees of freedom are
Satterthwaite's (Kuznetsova et al. 2017). Without times the model has random intercepts only, and
with one row a person it is least squares.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from alois.core.errors import NumericalError
from alois.core.parallel.runner import Runner
from alois.stats.reml import fit_one

_BLOCK = 250  # variables in one piece of work
_STALLED = 1e-2  # a fall in the criterion that is still promised at the end
_MISFIT_P = 0.1  # lenient, since a needless robust error costs little


class MixedFit(NamedTuple):
    """One model for each variable, along the first axis. What cannot be estimated is NaN."""

    coefficients: np.ndarray  # variables by columns, as are the next two
    errors: np.ndarray
    degrees_of_freedom: np.ndarray
    relative_covariance: np.ndarray  # L L', variables by 2 by 2, in the unit of the times
    rows: np.ndarray  # the number that had a value
    people: np.ndarray
    robust_errors: np.ndarray  # by the sandwich estimator over people
    robust_degrees: np.ndarray

    def with_robust_errors(self) -> "MixedFit":
        """The fit with the robust error wherever it exceeds the model's by more than chance.

        The model gives everyone the same variances, and patients often vary more than controls.
        """
        limit = special.chdtri(self.robust_degrees, _MISFIT_P) / self.robust_degrees
        misfits = self.robust_errors**2 > limit * self.errors**2
        return self._replace(
            errors=np.where(misfits, self.robust_errors, self.errors),
            degrees_of_freedom=np.where(misfits, self.robust_degrees, self.degrees_of_freedom),
        )

    @property
    def p(self) -> np.ndarray:
        """Two-sided p-values of the t tests."""
        return np.asarray(
            2 * special.stdtr(self.degrees_of_freedom, -np.abs(self.coefficients / self.errors))
        )

    @property
    def half_widths(self) -> np.ndarray:
        """Half the width of each 95% interval."""
        return np.asarray(special.stdtrit(self.degrees_of_freedom, 0.975) * self.errors)


def fit_mixed(
    variables: np.ndarray,
    design: np.ndarray,
    person: np.ndarray,
    time: np.ndarray | None,
    *,
    response: np.ndarray | None = None,
    multiplied: np.ndarray | None = None,
    contrasts: np.ndarray | None = None,
    runner: Runner | None = None,
) -> MixedFit:
    """Fit one model for each column of `variables`, leaving out the rows in which it is missing.

    Each variable is the response, unless `response` is given. Then it is a predictor: its products
    with the columns of `multiplied` follow those of the `design`, whose first is the intercept.
    With `contrasts`, the results are those of each row's combination of the coefficients.
    """
    multiplied = np.zeros((len(design), 0)) if multiplied is None else multiplied
    times = np.zeros(len(design)) if time is None else time
    fixed = np.column_stack([design, multiplied, times, times if response is None else response])
    rows = np.flatnonzero(~np.isnan(fixed).any(axis=1))
    width = design.shape[1] + multiplied.shape[1]
    contrasts = np.eye(width) if contrasts is None else contrasts
    # The fit starts from effects of equal size, which suits times that are centred and scaled.
    centre, scale = (times[rows].mean(), times[rows].std() or 1.0) if len(rows) else (0.0, 1.0)
    work = partial(
        _fit_block,
        np.ascontiguousarray(design[rows].T, float),
        np.ascontiguousarray(multiplied[rows].T, float),
        np.zeros(0) if response is None else response[rows].astype(float),
        np.unique(person[rows], return_inverse=True)[1],
        (times[rows] - centre) / scale,
        np.ascontiguousarray(contrasts, float),
    )
    starts = range(0, variables.shape[1], _BLOCK)

    def of_block(start: int) -> np.ndarray:
        return np.asarray(
            work(np.ascontiguousarray(variables[rows, start : start + _BLOCK].T, float))
        )

    fitted = np.vstack(
        (runner or Runner()).map("Fitting mixed models", of_block, starts, local=True)
    )
    if (fitted[:, -1] > _STALLED).any():
        raise NumericalError(
            "A mixed model did not converge, so there is no result. This is a fault in alois: "
            "please report it."
        )
    a, b, c, counts, people, _ = fitted[:, -6:].T
    factor = np.array([[a - b * centre / scale, -c * centre / scale], [b / scale, c / scale]])
    covariance = np.einsum("ikv,jkv->vij", factor, factor)
    coefficients, errors, degrees, *robust = np.split(fitted[:, :-6], 5, axis=1)
    return MixedFit(
        coefficients, errors, degrees, covariance, counts.astype(int), people.astype(int), *robust
    )


def person_slopes(
    values: np.ndarray,
    person: np.ndarray,
    time: np.ndarray,
    line: np.ndarray,
    covariance: np.ndarray,
) -> np.ndarray:
    """Each person's best linear unbiased prediction of their slope, given the mean `line`."""
    left = np.nan_to_num(values - line[0] - line[1] * time)
    terms = np.stack([np.ones(len(time)), time]) * ~np.isnan(values)
    gram = np.array([[np.bincount(person, one * other) for one in terms] for other in terms]).T
    pulls = np.array([np.bincount(person, one * left) for one in terms]).T
    effects = np.linalg.solve(np.eye(2) + covariance @ gram, (pulls @ covariance)[..., None])
    return np.asarray(line[1] + effects[:, 1, 0])


def _fit_block(
    design: np.ndarray,
    multiplied: np.ndarray,
    response: np.ndarray,
    person: np.ndarray,
    time: np.ndarray,
    contrasts: np.ndarray,
    variables: np.ndarray,
) -> np.ndarray:
    """A row for each variable: the five parts of each contrast, L, rows, people and any stall."""
    fitted = np.full((len(variables), 5 * len(contrasts) + 6), np.nan)
    fitted[:, -3:] = 0
    columns = np.empty((len(design) + len(multiplied) + 1, len(person)))
    columns[: len(design)] = design
    for values, out in zip(variables if len(person) else (), fitted, strict=False):
        known = ~np.isnan(values)
        columns[len(design) : -1] = multiplied * values
        columns[-1] = response if len(response) else values
        # A large mean would leave the sums of squares few digits for the rest.
        mean = columns[-1, known].sum() / max(known.sum(), 1)
        columns[-1] -= mean
        complete = columns if known.all() else np.where(known, columns, 0)
        fit_one(complete, person, person.max() + 1, time, contrasts, out)
        out[: len(contrasts)] += mean * contrasts[:, 0]
    return fitted
