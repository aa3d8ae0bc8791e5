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
from alois.core.parallel.kernels import kernel
from alois.core.parallel.runner import Runner

_BLOCK = 250  # variables in one piece of work
_MAX_STEPS = 300
_CONVERGED, _STALLED = 1e-8, 1e-2  # the fall in the criterion that Newton's step still promises
_DELTA = 1e-5  # of the finite differences, relative to each entry of L
_COLLINEAR = 1e-9  # the share of a column that the earlier ones leave
_MIN_RESIDUAL_DF = 3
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
    left, terms = values - line[0] - line[1] * time, np.stack([np.ones(len(time)), time])
    gram = np.array([[np.bincount(person, one * other) for one in terms] for other in terms]).T
    pulls = np.array([np.bincount(person, one * left) for one in terms]).T
    effects = np.linalg.solve(np.eye(2) + covariance @ gram, (pulls @ covariance)[..., None])
    return np.asarray(line[1] + effects[:, 1, 0])


@kernel
def _inverse(matrix: np.ndarray, kept: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """Sweep the `kept` columns of a cross-product, and unmark any that earlier ones explain.

    Their block becomes minus its inverse. It also gives that block's log determinant.
    """
    swept, size, log_determinant = matrix.copy(), len(matrix), 0.0
    for k in range(len(kept)):
        pivot = swept[k, k]
        kept[k] = kept[k] and pivot > tolerance * matrix[k, k] and pivot > 0
        if not kept[k]:
            swept[k, :], swept[:, k] = 0, 0
            continue
        log_determinant += np.log(pivot)
        column = swept[k].copy()
        for i in range(size):
            for j in range(size):
                swept[i, j] -= column[i] * column[j] / pivot
        for i in range(size):
            swept[i, k] = swept[k, i] = column[i] / pivot
        swept[k, k] = -1 / pivot
    return swept, log_determinant


@kernel
def _whitening(theta: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Two matrices that give each person's V^-1, and the sum of their log |V|."""
    a, b, c, people = theta[0], theta[1], theta[2], gram.shape[1]
    f = np.empty((4, people))  # F, with F'F = L (I + L'Z'Z L)^-1 L'
    keep = np.empty((4, people))  # I - Z'Z F'F, which turns Z' into Z'V^-1
    value = 0.0
    for i in range(people):
        g0, g1, g2 = gram[0, i], gram[1, i], gram[2, i]
        r00 = np.sqrt(1 + a * a * g0 + 2 * a * b * g1 + b * b * g2)
        r10 = c * (a * g1 + b * g2) / r00
        r11 = np.sqrt(1 + c * c * g2 - r10 * r10)
        value += 2 * np.log(r00 * r11)
        f0, f1 = a / r00, b / r00
        f2, f3 = -r10 * f0 / r11, (c - r10 * f1) / r11
        m0, m1, m2 = f0 * f0 + f2 * f2, f0 * f1 + f2 * f3, f1 * f1 + f3 * f3
        f[0, i], f[1, i], f[2, i], f[3, i] = f0, f1, f2, f3
        keep[0, i], keep[1, i] = 1 - g0 * m0 - g1 * m1, -g0 * m1 - g1 * m2
        keep[2, i], keep[3, i] = -g1 * m0 - g2 * m1, 1 - g1 * m1 - g2 * m2
    return f, keep, value


@kernel
def _criterion(
    theta: np.ndarray,
    cross: np.ndarray,
    sums: np.ndarray,
    gram: np.ndarray,
    kept: np.ndarray,
    degrees: float,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The REML criterion at L = `theta`, its gradient and approximate Hessian, and the swept fit.

    `cross` is [X y]'[X y]. `sums` holds every person's 1'[X y] and then every t'[X y], and `gram`
    the three entries of their Z'Z. Below, W = Z'V^-1 Z and u = Z'V^-1 (y - X b) for each person.
    """
    a, b, c = theta[0], theta[1], theta[2]
    size, people = len(cross), gram.shape[1]
    f, keep, value = _whitening(theta, gram)
    whitened, weighted = np.empty_like(sums), np.empty_like(sums)
    for k in range(size):
        for i in range(people):
            level, slope = sums[k, i], sums[k, people + i]
            whitened[k, i] = f[0, i] * level + f[1, i] * slope
            whitened[k, people + i] = f[2, i] * level + f[3, i] * slope
            weighted[k, i] = keep[0, i] * level + keep[1, i] * slope
            weighted[k, people + i] = keep[2, i] * level + keep[3, i] * slope
    swept, log_determinant = _inverse(cross - np.dot(whitened, whitened.T), kept, 0.0)
    error = max(swept[-1, -1], 1e-300)
    value += log_determinant + degrees * np.log(error)

    # The last row of the product is -u, and the others are -(X'V^-1 X)^-1 X'V^-1 Z.
    solved = swept.copy()
    solved[:, -1], solved[-1, -1] = 0, -1
    products = np.dot(solved, weighted)
    d0, d1, d2 = 0.0, 0.0, 0.0  # the derivative by L L'
    for k in range(size - 1):
        for i in range(people):
            d0 += products[k, i] * weighted[k, i]
            d1 += products[k, i] * weighted[k, people + i]
            d2 += products[k, people + i] * weighted[k, people + i]
    precision, hessian, pulls, v = degrees / error, np.zeros((3, 3)), np.zeros(3), np.empty((3, 2))
    for i in range(people):
        u0, u1 = products[-1, i], products[-1, people + i]
        w0 = keep[0, i] * gram[0, i] + keep[1, i] * gram[1, i]
        w1 = keep[0, i] * gram[1, i] + keep[1, i] * gram[2, i]
        w2 = keep[2, i] * gram[1, i] + keep[3, i] * gram[2, i]
        d0 += w0 - precision * u0 * u0
        d1 += w1 - precision * u0 * u1
        d2 += w2 - precision * u1 * u1
        v[0, 0], v[0, 1] = 2 * a * u0 + b * u1, b * u0
        v[1, 0], v[1, 1] = a * u1, a * u0 + 2 * b * u1
        v[2, 0], v[2, 1] = 0, 2 * c * u1
        for k in range(3):
            pulls[k] += u0 * v[k, 0] + u1 * v[k, 1]
            x0, x1 = w0 * v[k, 0] + w1 * v[k, 1], w1 * v[k, 0] + w2 * v[k, 1]
            for j in range(3):
                hessian[k, j] += precision * (x0 * v[j, 0] + x1 * v[j, 1])
    for k in range(3):
        for j in range(3):
            hessian[k, j] -= precision * pulls[k] * pulls[j] / error
    hessian[0, 0] += 2 * d0
    hessian[0, 1] += 2 * d1
    hessian[1, 0] += 2 * d1
    hessian[1, 1] += 2 * d2
    hessian[2, 2] += 2 * d2
    return value, 2 * np.array([a * d0 + b * d1, a * d1 + b * d2, c * d2]), hessian, swept


@kernel
def _pseudo_inverse(hessian: np.ndarray, scales: np.ndarray, floor: float) -> np.ndarray:
    """The inverse along the directions that the data determine, with curvatures made positive."""
    values, vectors = np.linalg.eigh(hessian * np.outer(scales, scales))
    inverse = np.zeros((3, 3))
    for k in range(3):
        if abs(values[k]) > floor:
            inverse += np.outer(vectors[:, k], vectors[:, k]) / abs(values[k])
    return inverse * np.outer(scales, scales)


@kernel
def _influences(
    columns: np.ndarray, person: np.ndarray, solved: np.ndarray, sums: np.ndarray, f: np.ndarray
) -> np.ndarray:
    """Each person's c'(X'V^-1 X)^-1 X'V^-1 (y - X b). The last row of `solved` gives y - X b."""
    by_row, by_person, people = np.dot(solved, columns), np.dot(solved, sums), f.shape[1]
    level, slope = by_person[:, :people], by_person[:, people:]
    first, second = f[0] * level + f[1] * slope, f[2] * level + f[3] * slope
    influences = -first[:-1] * first[-1] - second[:-1] * second[-1]
    for k in range(len(influences)):
        for row in range(len(person)):
            influences[k, person[row]] += by_row[k, row] * by_row[-1, row]
    return influences


@kernel
def _fit(
    columns: np.ndarray,
    person: np.ndarray,
    time: np.ndarray,
    contrasts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fit the last of the `columns` on the others. Rows of zeros are missing."""
    size, people, count = len(columns), person.max() + 1, len(contrasts)
    cross, sums, gram = (
        np.dot(columns, columns.T),
        np.zeros((size, 2 * people)),
        np.zeros((3, people)),
    )
    for row in range(len(person)):
        if columns[0, row]:
            i, t = person[row], time[row]
            gram[0, i], gram[1, i], gram[2, i] = gram[0, i] + 1, gram[1, i] + t, gram[2, i] + t * t
            for k in range(size):
                sums[k, i] += columns[k, row]
                sums[k, people + i] += t * columns[k, row]
    kept = np.ones(size - 1, np.bool_)
    left = _inverse(cross, kept, _COLLINEAR)[0][-1, -1]
    degrees = gram[0].sum() - kept.sum()
    out[-3], out[-2], out[-1] = gram[0].sum(), (gram[0] > 0).sum(), 0
    if degrees < _MIN_RESIDUAL_DF or left <= _COLLINEAR * cross[-1, -1]:
        return
    theta = np.array([1.5, 0.0, 0.3]) * (gram[0].max() > 1)
    value, gradient, hessian, swept = _criterion(theta, cross, sums, gram, kept, degrees)
    for _ in range(_MAX_STEPS):
        scales = 0.1 + np.abs(theta)
        move = -np.dot(_pseudo_inverse(hessian, scales, 1e-7), gradient)
        out[-1] = -np.dot(move, gradient)
        if out[-1] < _CONVERGED:
            break
        move /= max(1.0, np.abs(move).max() / (1 + np.abs(theta).max()))
        tried = _criterion(theta + move, cross, sums, gram, kept, degrees)
        while tried[0] >= value and np.abs(move / scales).max() > 1e-9:
            move /= 3
            tried = _criterion(theta + move, cross, sums, gram, kept, degrees)
        if tried[0] >= value:  # it is as low as rounding allows
            out[-1] = 0
            break
        theta += move
        value, gradient, hessian, swept = tried
        if swept[-1, -1] < _COLLINEAR * left:  # everyone lies on their own line, with no error
            out[-1] = 0
            return

    # Satterthwaite: 2 / df is the variance of the log of a coefficient's estimated variance.
    def variances(fit: np.ndarray) -> np.ndarray:
        block = np.ascontiguousarray(fit[:-1, :-1])
        return -(np.dot(contrasts, block) * contrasts).sum(axis=1) * fit[-1, -1] / degrees

    variance, slopes, scales = variances(swept), np.zeros((count, 3)), 0.1 + np.abs(theta)
    for k in range(3):
        moved = theta.copy()
        moved[k] += _DELTA * scales[k]
        _, other_gradient, _, other = _criterion(moved, cross, sums, gram, kept, degrees)
        hessian[k] = (other_gradient - gradient) / (_DELTA * scales[k])
        slopes[:, k] = (variances(other) / np.maximum(variance, 1e-300) - 1) / (_DELTA * scales[k])
    covariance = 2 * _pseudo_inverse((hessian + hessian.T) / 2, scales, 1e-6 * people)
    solved = np.zeros((count + 1, size))
    solved[:-1, :-1] = np.dot(contrasts, np.ascontiguousarray(swept[:-1, :-1]))
    solved[-1], solved[-1, -1] = -swept[-1], 1
    squares = _influences(columns, person, solved, sums, _whitening(theta, gram)[0]) ** 2
    for k in range(count):
        if variance[k] > 0 and not (contrasts[k][~kept] != 0).any():
            out[k] = (contrasts[k] * swept[-1, :-1]).sum()
            out[count + k] = np.sqrt(variance[k])
            out[2 * count + k] = 2 / (
                2 / degrees + np.dot(slopes[k], np.dot(covariance, slopes[k]))
            )
            # The square of a normal influence has a variance of two thirds of its fourth moment.
            total, fourth = squares[k].sum(), max((squares[k] ** 2).sum(), 1e-300)
            units = min(3 * total**2 / fourth, out[-2])
            out[3 * count + k] = np.sqrt(total * units / max(units - 1, 1))
            out[4 * count + k] = max(units - 1, 1)
    out[-6:-3] = theta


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
        _fit(columns if known.all() else np.where(known, columns, 0), person, time, contrasts, out)
        out[: len(contrasts)] += mean * contrasts[:, 0]
    return fitted
