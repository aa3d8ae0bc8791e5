"""Does a view know anything of scores that were fitted without it?"""

import numpy as np
from scipy import linalg, special

from alois.stats.clusters import cluster_contrasts, cluster_means
from alois.stats.correlation import normal_scores, unit_length
from alois.stats.permutations import PermutationScheme
from alois.stats.regression.estimates import robust_residuals
from alois.stats.significance import permutation_p
from alois.stats.subspace import truncated_svd

RIDGE = 3.0  # in mean eigenvalues; it keeps a few strong private factors from ruling the null
MOST_DIRECTIONS = 400
LENDING = 0.05  # the p-value under which a score may lend significance to others
LEADING_FEATURES = 200
BATCH = 2000
FEWEST_CONTRASTS = 10  # beyond the covariates


def association_p(
    scores: np.ndarray,
    view: np.ndarray,
    design: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
    whole: np.ndarray | None = None,
) -> np.ndarray:
    """A p-value for each row of `scores` (components by people), against a centred view.

    Scores are made normal by ranks, so that no few people can make or erase a finding. Then the
    better of two tests counts, doubled: one for many weak features, and one for a few strong ones.
    A score is tested without what it has from other scores that the view knows of, so that a
    private factor cannot borrow from a shared one that leaks into it. Rows of `whole` are tested
    as they are, and their p-values come last.
    """
    covariates = linalg.orth(design).astype(np.float32)

    def adjusted(columns: np.ndarray) -> np.ndarray:
        return (columns - covariates @ (covariates.T @ columns)).astype(np.float32)

    freedom = len(view) - covariates.shape[1]
    smoother, features = adjusted(_smoother(view)), unit_length(adjusted(_even(view)))
    null = _kernel_null(smoother, freedom, rounds, rng)

    def test(columns: np.ndarray) -> np.ndarray:
        if covariates.shape[1] > 1:
            columns = robust_residuals(columns, covariates)
        unit = unit_length(adjusted(normal_scores(columns)))
        many = permutation_p(np.square(unit.T @ smoother).sum(axis=1), null[:, None])
        return np.minimum(1, 2 * np.minimum(many, _simes_p(unit.T @ features, freedom)))

    unit = unit_length(adjusted(scores.T))
    own = _own_parts(unit, test(unit) < LENDING)
    return test(own if whole is None else np.hstack([own, adjusted(whole.T)]))


def clustered_association_p(
    scores: np.ndarray,
    view: np.ndarray,
    design: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
    whole: np.ndarray,
    clusters: np.ndarray | None,
) -> np.ndarray:
    """The same where rows belong together, and cannot be rotated as if they did not.

    One test has a row for each cluster's mean. Another has a row for one contrast within each
    cluster, so that what differs between siblings or visits counts too. Fisher's rule joins them.
    """
    if clusters is None:
        return association_p(scores, view, design, rounds, rng, whole)

    def test(own: np.ndarray, held: np.ndarray, fixed: np.ndarray, joint: np.ndarray) -> np.ndarray:
        fixed = np.column_stack([np.ones(len(fixed)), fixed.round(6)])
        return association_p(own.T, held - held.mean(axis=0), fixed, rounds, rng, joint.T)

    parts = scores.T, view, design, whole.T
    p = test(*(cluster_means(part, clusters) for part in parts))
    within = [cluster_contrasts(part, clusters) for part in parts]
    enough = len(within[0]) >= FEWEST_CONTRASTS + design.shape[1]
    # A view that is the same in all of a person's rows, such as genotypes, has no contrast.
    if enough and min(within[0].std(), within[1].std()) > 1e-4:
        both = p * test(*within)
        return both * (1 - np.log(both.clip(1e-300)))
    return p


def in_sample_correlation(
    profiles: np.ndarray, rounds: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The paper's statistic and its p-value, which is not valid: the same people chose the members.

    `profiles` has a row for each view: the mean of its members' unit-norm columns. The product of
    two rows is then the mean correlation between the two views' members.
    """
    pairs, people = np.triu_indices(len(profiles), 1), PermutationScheme(profiles.shape[1])
    shuffled = np.stack([profile[people.orders(rounds, rng)] for profile in profiles], axis=1)
    observed = (profiles @ profiles.T)[pairs].mean()
    null = (shuffled @ shuffled.transpose(0, 2, 1))[:, *pairs].mean(axis=1)
    return float(observed), float(permutation_p(observed, null))


def _smoother(view: np.ndarray) -> np.ndarray:
    """A root of the kernel of a ridge regression on the view."""
    directions, energies = truncated_svd(view, MOST_DIRECTIONS)
    smoother = directions * np.sqrt(energies / (energies + RIDGE * energies.mean() + 1e-30))
    # Everyone gets the same weight: people who are noisy, or gappy, in every view would otherwise
    # pass for an association.
    return smoother / np.maximum(np.linalg.norm(smoother, axis=1, keepdims=True), 1e-6)


def _kernel_null(
    smoother: np.ndarray, freedom: int, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    """How far people who are alike in the view have like scores, under random rotations.

    The statistic then depends on the kernel's eigenvalues alone, so one null serves
    every score, and its cost does not grow with the people (Langsrud 2005).
    """
    values = np.linalg.eigvalsh(smoother.T @ smoother)[::-1][:freedom].clip(0)
    null = []
    for done in range(0, rounds, BATCH):
        squares = rng.standard_normal((min(BATCH, rounds - done), len(values)), np.float32) ** 2
        rest = 2 * rng.standard_gamma((freedom - len(values)) / 2, len(squares))
        null.append(squares @ values / (squares.sum(axis=1) + rest))
    return np.concatenate(null)


def _even(view: np.ndarray) -> np.ndarray:
    """Rows of about one size, as far as the view is wide enough to tell a noisy person."""
    squares = np.einsum("ij,ij->i", view, view)
    return view / np.sqrt(squares + 10 * squares.mean() / view.shape[1] + 1e-20)[:, None]


def _simes_p(r: np.ndarray, freedom: int) -> np.ndarray:
    """For each row of correlations, the chance of leading features as strong as these."""
    leading = -np.sort(-np.square(r), axis=1)[:, :LEADING_FEATURES].astype(float)
    p = special.betainc((freedom - 1) / 2, 0.5, np.clip(1 - leading, 1e-12, 1))
    return (p * r.shape[1] / (np.arange(p.shape[1]) + 1)).min(axis=1)


def _own_parts(unit: np.ndarray, lenders: np.ndarray) -> np.ndarray:
    """Each column's residual on the lenders other than itself, up to scale."""
    lent = unit[:, lenders].astype(float)
    duals = np.linalg.solve(lent.T @ lent + 1e-3 * np.eye(lent.shape[1]), lent.T).T
    own = unit - duals @ (lent.T @ unit)
    own[:, lenders] = duals
    return own
