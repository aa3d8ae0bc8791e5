"""Small groups of closely correlated features, too few to show in any leading direction."""

from collections.abc import Sequence

import numpy as np

from alois.sparse_fa.graphs import strong_pairs
from alois.stats.correlation import unit_columns

FEWEST, LARGEST = 3, 12  # features
MOST_GROUPS = 40
WINSORISED = 2.5  # so that a few extreme people cannot make a group
WORK = 2e11  # products of two cells: beyond this, the people are replaced by a sketch of them
SKETCH = 64
MOST_PEOPLE = 2500  # on whom seeds are sought
MOST_SEEDS = 300
_EARLIER = np.tri(LARGEST, k=-1, dtype=np.float32)
OWN_CORRELATION, OWN_SHARE = 0.3, 0.55  # what the large factors must leave of a group's correlation


def tight_groups(residuals: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The columns of each group, the best supported first. `residuals` is used up."""
    people, features = residuals.shape
    if features < FEWEST:
        return []
    residuals /= np.maximum(residuals.std(axis=0), 1e-6)
    unit = np.clip(residuals, -WINSORISED, WINSORISED, out=residuals)
    unit -= unit.mean(axis=0)
    unit /= np.maximum(np.linalg.norm(unit, axis=0), 0.9 * people**0.5)
    effective = _effective_people(unit, rng)
    groups: list[tuple[float, np.ndarray]] = []
    taken = np.zeros(features, bool)
    seeds = _seeds(unit, rng)
    for seed, r in zip(seeds, unit[:, seeds].T @ unit, strict=True):
        if not taken[seed]:
            evidence, group = _grow(unit, seed, r * ~taken, effective)
            if evidence > 0:
                groups.append((evidence, group))
                taken[group] = True
    groups.sort(key=lambda found: -found[0])
    return [group for _, group in groups[:MOST_GROUPS]]


def group_scores(views: Sequence[np.ndarray], group: np.ndarray) -> np.ndarray:
    """The leading direction of these columns of the views, side by side."""
    return np.linalg.svd(_columns(views, group), full_matrices=False)[0][:, 0]


def stand_apart(
    views: Sequence[np.ndarray],
    groups: Sequence[np.ndarray],
    large: np.ndarray,
    clearly: bool = True,
) -> np.ndarray:
    """Whether each group is more than a corner of the `large` directions, which are orthonormal."""
    if not groups:
        return np.zeros(0, bool)
    unit, sizes = unit_columns(_columns(views, np.concatenate(groups))), [len(g) for g in groups]
    owner = np.repeat(np.arange(len(groups)), sizes)
    one, other = np.nonzero(np.triu(owner[:, None] == owner, 1))
    whole, left = (
        np.bincount(owner[one], np.abs((part.T @ part)[one, other])) / np.bincount(owner[one])
        for part in (unit, unit - large.T @ (large @ unit))
    )
    return left > (np.maximum(OWN_CORRELATION, OWN_SHARE * whole) if clearly else whole / 8)


def _columns(views: Sequence[np.ndarray], group: np.ndarray) -> np.ndarray:
    starts = np.cumsum([0, *(view.shape[1] for view in views)])
    places = np.searchsorted(starts, group, "right") - 1
    columns = [views[v][:, j - starts[v]] for v, j in zip(places, group, strict=True)]
    # Among some of the people, a rare feature may be constant, and not at zero. It must be zeros.
    shifted = np.column_stack(columns) - [column[0] for column in columns]
    return (shifted - shifted.mean(axis=0)).astype(np.float32)


def _effective_people(unit: np.ndarray, rng: np.random.Generator) -> float:
    """Real residuals are all a little correlated, as if there were fewer people."""
    some = unit[:, rng.permutation(unit.shape[1])[:500]]
    r = (some.T @ some)[np.triu_indices(some.shape[1], 1)]
    return float(min(len(unit), (0.6745 / max(np.median(np.abs(r)), 1e-6)) ** 2))


def _seeds(unit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The features with the closest partners."""
    if (step := -(-len(unit) // MOST_PEOPLE)) > 1:
        unit = unit[::step] * np.float32(step**0.5)
    people, features = unit.shape
    if people > (rows := max(SKETCH, int(WORK / features**2))):
        sketch = np.linalg.qr(rng.standard_normal((people, rows), np.float32))[0].T @ unit
        unit = sketch * np.float32((people / rows) ** 0.5)
    probes = int(WORK / features / len(unit))
    if probes < features:
        chosen = rng.permutation(features)[:probes]
        seeds, partners, r = strong_pairs(unit[:, chosen], unit)
        seeds, r = chosen[seeds], r * (chosen[seeds] != partners)
    else:
        seeds, _, r = strong_pairs(unit)
    closeness = np.bincount(seeds, r * r, features)
    order = np.argsort(-closeness, kind="stable")[:MOST_SEEDS]
    return order[closeness[order] > 0]


def _grow(unit: np.ndarray, seed: int, r: np.ndarray, people: float) -> tuple[float, np.ndarray]:
    """The seed and those of its closest partners that give the most evidence.

    `r` holds its correlations with the features that are free.
    Evidence is the log likelihood of one common correlation, less the cost of naming the features.
    """
    r[seed] = 1
    nearest = np.argpartition(-np.abs(r), min(LARGEST, len(r)) - 1)[:LARGEST]
    nearest = nearest[np.argsort(-np.abs(r[nearest]), kind="stable")]
    signed = unit[:, nearest] * np.sign(r[nearest])
    sizes = np.arange(1, len(nearest) + 1)
    pairs = (signed.T @ signed * _EARLIER[: len(sizes), : len(sizes)]).sum(axis=1).cumsum()
    common = (2 * pairs / np.maximum(sizes * (sizes - 1), 1)).clip(0, 0.98)
    spread = (sizes - 1) * np.log1p(-common) + np.log1p((sizes - 1) * common)
    evidence = -people / 2 * spread - sizes * np.log(2 * len(r))
    best = int(evidence.argmax())
    return (float(evidence[best]) if best >= FEWEST - 1 else 0.0), nearest[: best + 1]
