"""The compiled fit of one linear mixed model. `mixed` states the model.

Loops are written out, because array expressions would take several times as long to compile.
"""

import math

import numpy as np

from alois.core.parallel.kernels import kernel, step

_MAX_STEPS = 300
_CONVERGED = 1e-8  # the fall in the criterion that Newton's step still promises
_DAMPING = 0.1  # Levenberg's, times the size of the gradient, so that it vanishes at the optimum
_DELTA = 1e-5  # of the finite differences, relative to each entry of L
_COLLINEAR = 1e-9  # the share of a column that the earlier ones leave
_MIN_RESIDUAL_DF = 3
_JACOBI_SWEEPS = 6  # which bring three eigenvalues to full precision


@kernel
def _inverse(matrix: np.ndarray, kept: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """Sweep the `kept` columns of a cross-product, and unmark any that earlier ones explain.

    Their block becomes minus its inverse. It also gives that block's log determinant.
    """
    swept, size, log_determinant = matrix.copy(), len(matrix), 0.0
    column = np.empty(size)
    for k in range(len(kept)):
        pivot = swept[k, k]
        kept[k] = kept[k] and pivot > tolerance * matrix[k, k] and pivot > 0
        if not kept[k]:
            for i in range(size):
                swept[i, k] = swept[k, i] = 0
            continue
        log_determinant += np.log(pivot)
        for i in range(size):
            column[i] = swept[k, i]
        for i in range(size):
            for j in range(size):
                swept[i, j] -= column[i] * column[j] / pivot
        for i in range(size):
            swept[i, k] = swept[k, i] = column[i] / pivot
        swept[k, k] = -1 / pivot
    return swept, log_determinant


@step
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
) -> tuple[float, tuple[float, float, float], np.ndarray, np.ndarray]:
    """The REML criterion at L = `theta`, its gradient and approximate Hessian, and the swept fit.

    `cross` is [X y]'[X y]. `sums` holds every person's 1'[X y] and then every t'[X y], and `gram`
    the three entries of their Z'Z. Below, W = Z'V^-1 Z and u = Z'V^-1 (y - X b) for each person.
    """
    a, b, c = theta[0], theta[1], theta[2]
    size, people = len(cross), gram.shape[1]
    f, keep, value = _whitening(theta, gram)
    whitened, weighted = np.empty((size, 2 * people)), np.empty((size, 2 * people))
    for k in range(size):
        for i in range(people):
            level, slope = sums[k, i], sums[k, people + i]
            whitened[k, i] = f[0, i] * level + f[1, i] * slope
            whitened[k, people + i] = f[2, i] * level + f[3, i] * slope
            weighted[k, i] = keep[0, i] * level + keep[1, i] * slope
            weighted[k, people + i] = keep[2, i] * level + keep[3, i] * slope
    reduced = np.dot(whitened, whitened.T)
    for k in range(size):
        for j in range(size):
            reduced[k, j] = cross[k, j] - reduced[k, j]
    swept, log_determinant = _inverse(reduced, kept, 0.0)
    error = max(swept[-1, -1], 1e-300)
    value += log_determinant + degrees * np.log(error)

    # The last row of the product is -u, and the others are -(X'V^-1 X)^-1 X'V^-1 Z.
    solved = swept.copy()
    for k in range(size):
        solved[k, -1] = 0 if k < size - 1 else -1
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
    gradient = 2 * (a * d0 + b * d1), 2 * (a * d1 + b * d2), 2 * c * d2
    return value, gradient, hessian, swept


@kernel
def _pseudo_inverse(
    hessian: np.ndarray, theta: np.ndarray, floor: float, damping: float
) -> np.ndarray:
    """The inverse along the directions that the data determine, with curvatures made positive.

    Those are the eigenvectors, by Jacobi's rotations, of the Hessian in units of `_scale`.
    """
    matrix, vectors, inverse = np.zeros((3, 3)), np.zeros((3, 3)), np.zeros((3, 3))
    for i in range(3):
        vectors[i, i] = _scale(theta[i])
        for j in range(3):
            matrix[i, j] = (hessian[i, j] + hessian[j, i]) / 2 * _scale(theta[i]) * _scale(theta[j])
    for turn in range(3 * _JACOBI_SWEEPS):
        p, q = turn % 3, (turn + 1) % 3
        angle = math.atan2(2 * matrix[p, q], matrix[p, p] - matrix[q, q]) / 2
        angle -= math.pi / 2 * math.floor(angle / (math.pi / 2) + 0.5)  # the smaller rotation
        cosine, sine = math.cos(angle), math.sin(angle)
        for columns in (matrix, vectors):
            for i in range(3):
                x, y = columns[i, p], columns[i, q]
                columns[i, p], columns[i, q] = cosine * x + sine * y, cosine * y - sine * x
        for i in range(3):
            x, y = matrix[p, i], matrix[q, i]
            matrix[p, i], matrix[q, i] = cosine * x + sine * y, cosine * y - sine * x
    for k in range(3):
        for i in range(3 if abs(matrix[k, k]) > floor else 0):
            for j in range(3):
                inverse[i, j] += vectors[i, k] * vectors[j, k] / (abs(matrix[k, k]) + damping)
    return inverse


@step
def _scale(entry: float) -> float:
    return 0.1 + abs(entry)


@step
def _quadratic(vector: np.ndarray, matrix: np.ndarray) -> float:
    """The form v'Mv, in as many of the matrix's leading rows and columns as v has entries."""
    total = 0.0
    for i in range(len(vector)):
        for j in range(len(vector)):
            total += vector[i] * matrix[i, j] * vector[j]
    return total


@kernel
def _minimise(theta: np.ndarray, data: tuple, least_error: float) -> float:
    """Newton's method on `theta`, in place. It returns the fall that a last step still promises.

    That is negative if everyone lies on their own line, with less than `least_error` left.
    """
    value, gradient, hessian, swept = _criterion(theta, *data)
    move, moved, promised = np.zeros(3), np.zeros(3), 0.0
    for _ in range(_MAX_STEPS):
        # Undamped, a direction without curvature would take the whole step, and the rest none.
        damping, promised, longest, relative = 0.0, 0.0, 0.0, 0.0
        for i in range(3):
            damping += _DAMPING * abs(gradient[i]) * _scale(theta[i])
        inverse = _pseudo_inverse(hessian, theta, 1e-7, damping)
        for i in range(3):
            move[i] = -(
                inverse[i, 0] * gradient[0]
                + inverse[i, 1] * gradient[1]
                + inverse[i, 2] * gradient[2]
            )
            promised -= move[i] * gradient[i]
            longest = max(longest, abs(move[i]))
            relative = max(relative, abs(move[i]) / _scale(theta[i]))
        if promised < _CONVERGED:
            break
        length = min(1.0, (1 + max(abs(theta[0]), abs(theta[1]), abs(theta[2]))) / longest)
        while True:
            for i in range(3):
                moved[i] = theta[i] + length * move[i]
            tried, gradient, hessian, swept = _criterion(moved, *data)
            if tried < value:
                break
            if length * relative <= 1e-9:  # it is as low as rounding allows
                return 0.0
            length /= 3
        value, theta[0], theta[1], theta[2] = tried, moved[0], moved[1], moved[2]
        if swept[-1, -1] < least_error:
            return -1.0
    return promised


@step
def _influences(
    columns: np.ndarray, person: np.ndarray, solved: np.ndarray, sums: np.ndarray, f: np.ndarray
) -> np.ndarray:
    """Each person's c'(X'V^-1 X)^-1 X'V^-1 (y - X b). The last row of `solved` gives y - X b."""
    by_row, whitened, people = np.dot(solved, columns), np.dot(solved, sums), f.shape[1]
    for k in range(len(solved)):
        for i in range(people):
            level, slope = whitened[k, i], whitened[k, people + i]
            whitened[k, i] = f[0, i] * level + f[1, i] * slope
            whitened[k, people + i] = f[2, i] * level + f[3, i] * slope
    influences = np.zeros((len(solved) - 1, people))
    for k in range(len(influences)):
        for i in range(2 * people):
            influences[k, i if i < people else i - people] -= whitened[k, i] * whitened[-1, i]
        for row in range(len(person)):
            influences[k, person[row]] += by_row[k, row] * by_row[-1, row]
    return influences


@step
def _is_estimable(
    contrasts: np.ndarray, k: int, cross: np.ndarray, swept: np.ndarray, kept: np.ndarray
) -> bool:
    """Whether contrast k is free of every aliased column that any contrast asks about.

    If the reference group has no follow-up, another group's column is dropped, and the rest would
    be compared with that group. An aliased covariate is simply taken to have no effect.
    """
    for j in range(len(kept)):
        is_asked, left = False, contrasts[k, j]
        for other in range(0 if kept[j] else len(contrasts)):
            is_asked = is_asked or contrasts[other, j] != 0
        for i in range(len(kept) if is_asked else 0):
            for m in range(len(kept)):
                left += contrasts[k, i] * swept[i, m] * cross[m, j]
        if is_asked and abs(left) > 1e-6:
            return False
    return True


@kernel
def fit_one(
    columns: np.ndarray,
    person: np.ndarray,
    people: int,
    time: np.ndarray,
    contrasts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fit the last of the `columns` on the others. Rows of zeros are missing."""
    size, count, cross = len(columns), len(contrasts), np.dot(columns, columns.T)
    sums, gram, rows, seen = np.zeros((size, 2 * people)), np.zeros((3, people)), 0, 0
    for row in range(len(person)):
        if columns[0, row]:
            i, t = person[row], time[row]
            rows, seen = rows + 1, seen + (gram[0, i] == 0)
            gram[0, i], gram[1, i], gram[2, i] = gram[0, i] + 1, gram[1, i] + t, gram[2, i] + t * t
            for k in range(size):
                sums[k, i] += columns[k, row]
                sums[k, people + i] += t * columns[k, row]
    kept, degrees, theta = np.ones(size - 1, np.bool_), float(rows), np.zeros(3)
    unweighted = _inverse(cross, kept, _COLLINEAR)[0]
    left = unweighted[-1, -1]
    for is_kept in kept:
        degrees -= is_kept
    out[-3], out[-2], out[-1] = rows, seen, 0
    if degrees < _MIN_RESIDUAL_DF or left <= _COLLINEAR * cross[-1, -1]:
        return
    if rows > seen:
        theta[0], theta[2] = 1.5, 0.3
    data = cross, sums, gram, kept, degrees
    out[-1] = _minimise(theta, data, _COLLINEAR * left)
    if out[-1] < 0:
        return

    # Satterthwaite: 2 / df is the variance of the log of a coefficient's estimated variance.
    _, gradient, hessian, swept = _criterion(theta, *data)
    variances, slopes = np.zeros(count), np.zeros((count, 3))
    for k in range(count):
        variances[k] = -_quadratic(contrasts[k], swept) * swept[-1, -1] / degrees
    for j in range(3):
        moved, delta = theta.copy(), _DELTA * _scale(theta[j])
        moved[j] += delta
        _, other_gradient, _, other = _criterion(moved, *data)
        for i in range(3):
            hessian[j, i] = (other_gradient[i] - gradient[i]) / delta
        for k in range(count):
            variance = -_quadratic(contrasts[k], other) * other[-1, -1] / degrees
            slopes[k, j] = (variance / max(variances[k], 1e-300) - 1) / delta
        out[j - 6] = theta[j]
    half_covariance = _pseudo_inverse(hessian, theta, 1e-6 * people, 0.0)
    solved = np.zeros((count + 1, size))
    solved[-1, -1] = 1
    for j in range(size - 1):
        solved[-1, j] = -swept[-1, j]
        for k in range(count):
            for i in range(size - 1):
                solved[k, j] += contrasts[k, i] * swept[i, j]
    influences = _influences(columns, person, solved, sums, _whitening(theta, gram)[0])
    for k in range(count):
        estimate, total, fourth = 0.0, 0.0, 1e-300
        for j in range(size - 1):
            estimate += contrasts[k, j] * swept[-1, j]
        for influence in influences[k]:
            total, fourth = total + influence**2, fourth + influence**4
        if variances[k] > 0 and _is_estimable(contrasts, k, cross, unweighted, kept):
            out[k], out[count + k] = estimate, np.sqrt(variances[k])
            out[2 * count + k] = 1 / (1 / degrees + _quadratic(slopes[k], half_covariance))
            # The square of a normal influence has a variance of two thirds of its fourth moment.
            units = min(3 * total**2 / fourth, seen)
            out[3 * count + k] = np.sqrt(total * units / max(units - 1, 1))
            out[4 * count + k] = max(units - 1, 1)
