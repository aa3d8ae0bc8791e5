"""The search for factors: propose, sample, and keep those that the data support."""

from collections.abc import Sequence

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.chain import Chain
from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.oblique import rotate_obliquely
from alois.sparse_fa.proposals import Spectrum, anchored_scores, balanced, halves, sparse_rotation
from alois.sparse_fa.spike_slab import MEAN

MAX_COMPONENTS = 80  # factors that start from principal components; it bounds the time
MAX_ANCHORED = 24  # factors that may come on top of those, from small groups of features
SPARE_COMPONENTS = 2  # proposed from below the edge of noise, where a faint module lies
MAX_ROUNDS = 6
# The leading members among which a contrast is sought. Without a bound, the broad factors of a wide
# view would take a third of the search, and a contrast among so many shows as a component.
MAX_SPLIT_MEMBERS = 4096
BURN_IN = 8  # sweeps in one block; a round has two
DUPLICATE_R = 0.88  # two factors whose expected scores correlate more are one


def max_components(views: Sequence[ScaledView]) -> int:
    """At most half of the degrees of freedom, half of the features, and twice their square root.

    The last bound saves time: in a few hundred features, further factors uncovered no module.
    """
    degrees_of_freedom = len(views[0].values) - max(view.design_df for view in views)
    features = sum(view.values.shape[1] for view in views)
    return max(
        1, min(MAX_COMPONENTS, degrees_of_freedom // 2, features // 2, int(2 * features**0.5))
    )


def data_spectrum(views: Sequence[ScaledView], count: int) -> tuple[Spectrum, np.ndarray]:
    """The principal components of the balanced views, and the matrix that holds those."""
    matrix = balanced(views, (view.values for view in views))
    return Spectrum.of(matrix, count, max(view.design_df for view in views)), matrix


def first_scores(
    views: Sequence[ScaledView], most: int, spare: int, rng: np.random.Generator
) -> np.ndarray:
    """The rotated principal components that rise above noise, and `spare` further ones."""
    spectrum, matrix = data_spectrum(views, most)
    return sparse_rotation(spectrum.scores[: spectrum.above_noise + spare], matrix, rng)


def search(
    views: Sequence[ScaledView], graphs: Graphs, rank: int | None, rng: np.random.Generator
) -> Chain:
    """A chain with as many factors as the data support, and with at most `rank` if that is given.

    Strong factors hide weaker ones, so each round proposes factors from the residuals of the last.
    The search ends when a round adds none, or there is no room left.
    """
    components = rank or max_components(views)
    room = rank or components + MAX_ANCHORED
    chain = Chain(views, first_scores(views, components, _spare(views), rng), rng, graphs)
    _sample_and_prune(chain)
    for round_number in range(MAX_ROUNDS):
        if (before := chain.rank) >= (components + room) / 2:
            break
        residuals = [view.residuals(chain.scores) for view in chain.views]
        added, many_remain = _components(chain, residuals, components - before)
        kept, taken = np.arange(before), before + len(added)
        # The first strong components would drown small groups, and any would pass for a contrast.
        if is_thorough := round_number > 0 or not many_remain or not len(added):
            splits = 0 if many_remain else components - taken
            kept, smaller = _smaller_structure(chain, residuals, splits, room - taken)
            added = np.vstack([added, smaller])
        del residuals
        chain.replace_factors(kept, added)
        _sample_and_prune(chain)
        if is_thorough and chain.rank <= before:
            break
    return chain


def _spare(views: Sequence[ScaledView]) -> int:
    """With ten people for each feature, the spectrum misses no module that a chain could find."""
    features = sum(view.values.shape[1] for view in views)
    return SPARE_COMPONENTS * (len(views[0].values) < 10 * features)


def _components(
    chain: Chain, residuals: Sequence[np.ndarray], most: int
) -> tuple[np.ndarray, bool]:
    """The residuals' rotated principal components, and whether more than a few rise above noise.

    Where many do, more lie just below, and three times as many are taken to save rounds.
    """
    if most <= 0:
        return chain.scores[:0], True
    views = [view.view for view in chain.views]
    matrix = balanced(views, residuals)
    spectrum = Spectrum.of(matrix, most, max(view.design_df for view in views))
    many = spectrum.above_noise > SPARE_COMPONENTS
    count = spectrum.above_noise * (3 if many else 1) + _spare(views)
    return sparse_rotation(spectrum.scores[:count], matrix, chain.rng), many


def _smaller_structure(
    chain: Chain, residuals: list[np.ndarray], most_splits: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The factors that stay whole, and the scores of the others' halves and of small groups.

    Linked SNPs are correlated whatever the factors, so their views take no part. `residuals` is
    emptied, to free its memory.
    """
    views, kept = [view.view for view in chain.views], list(range(chain.rank))
    if not (unlinked := [index for index, view in enumerate(views) if view.whitener is None]):
        return np.array(kept, int), chain.scores[:0]
    joined = np.hstack([views[index].independent(residuals[index]) for index in unlinked])
    residuals.clear()
    joined.clip(-3, 3, out=joined)  # so that a few extreme people cannot make a group
    parts = [(chain.views[index].totals[0], chain.views[index].slab[MEAN]) for index in unlinked]
    loadings = np.hstack([total for total, _ in parts]) / chain.draws
    least = np.hstack([np.broadcast_to(mean[:, None] / 3, total.shape) for total, mean in parts])
    added: list[np.ndarray] = []
    for factor, members in enumerate(np.abs(loadings) > least):
        if len(added) < most_splits and members.sum() >= 6:
            if members.sum() > MAX_SPLIT_MEMBERS:
                sizes = np.abs(loadings[factor]) * members
                members = np.sort(np.argsort(-sizes, kind="stable")[:MAX_SPLIT_MEMBERS])
            pair = halves(chain.scores[factor], loadings[factor, members], joined[:, members])
            if pair is not None:
                kept.remove(factor)
                added.append(pair)
    degrees_of_freedom = len(joined) - max(view.design_df for view in views) - chain.rank
    count = min(MAX_ANCHORED, most - len(added))
    groups = anchored_scores(joined, degrees_of_freedom, count, chain.rng)
    return np.array(kept, int), np.vstack([*added, groups])


def _sample_and_prune(chain: Chain) -> None:
    """Burn in, then drop each factor that lacks evidence or repeats a better one.

    The bar is lower than for listing a module by half the log of the number of features, because
    a short chain underrates a faint factor.
    """
    chain.burn_in(BURN_IN)
    rotate_obliquely(chain, DUPLICATE_R)
    chain.burn_in(BURN_IN)
    if not chain.rank:
        return
    evidence, posterior = chain.evidence(), chain.posterior()
    information = posterior.loadings / posterior.noise @ posterior.loadings.T
    prior = posterior.precision
    covariance = np.linalg.inv(prior) - np.linalg.inv(prior + information)
    deviations = np.sqrt(np.diag(covariance).clip(1e-9))
    is_alike = np.abs(covariance) > DUPLICATE_R * np.outer(deviations, deviations)
    is_repeat = (is_alike & (evidence[:, None] > evidence)).any(axis=0)
    kept = (evidence > -np.log(len(posterior.noise)) / 2) & ~is_repeat
    if not kept.all():
        chain.replace_factors(np.flatnonzero(kept), chain.scores[:0])
