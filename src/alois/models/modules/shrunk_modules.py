"""The default model of modules: an ICA start, OSJNMF-C on balanced views, then shrinkage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from alois.models.modules.module_model import ModuleFit, ModuleModel, Seed
from alois.solvers.factors.panel import Panel
from alois.solvers.factors.shrinkage import shrink
from alois.solvers.fast_ica import fast_ica
from alois.solvers.nmf.joint_nmf import Factors
from alois.solvers.nmf.starts import start_from_signed
from alois.solvers.subspace import leading_directions

ICA_ITERATIONS = 40
LIKELY = 0.8  # the probability from which a feature is a member
CHANCE_MEMBERS = 4
FADED = 0.05  # the share of a score's variance that must be signal


class ShrunkModules(ModuleModel):
    def fit(self, rank: int, seed: Seed) -> ModuleFit:
        return self.fit_from(self.ica_scores(rank, seed))

    def fit_from(self, start: np.ndarray) -> ModuleFit:
        """Fit from these scores, modules by people."""
        solution = self.factorise(self._lifted(start))
        found = _turned_towards(solution.factors.scores, start)
        # Graphs drawn from the data would count the same evidence twice in the shrinkage.
        scores, probability, views = shrink(self.panels, found, self.own_graphs)
        loadings, weights, doubt, centre = (
            np.column_stack(parts) for parts in zip(*views, strict=True)
        )
        signs = _signs(scores, loadings)
        faded = scores.var(axis=1) < FADED
        return ModuleFit(
            signs * scores,
            signs * loadings,
            probability,
            (probability >= LIKELY) & ~faded[:, None],
            faded,
            {"weights": signs * weights, "doubt": doubt, "centre": signs * centre},
            solution.objectives,
            solution.converged,
        )

    def start(self, rank: int, seed: Seed) -> Factors:
        return self._lifted(self.ica_scores(rank, seed))

    def ica_scores(self, rank: int, seed: Seed) -> np.ndarray:
        """The rotation of the leading directions among people with the sparsest loadings."""
        basis = leading_directions(self.balanced(), rank)[0].T
        loadings = np.hstack([basis @ panel.values for panel in self.panels]).astype(float)
        values, vectors = np.linalg.eigh(loadings @ loadings.T / loadings.shape[1])
        roots = np.sqrt(np.maximum(values, 1e-6 * values[-1] + 1e-30))
        white = ((vectors / roots).T @ loadings).astype(np.float32)
        first = np.random.default_rng(seed).standard_normal((len(basis), len(basis)))
        rotation = fast_ica(white, first, max_iter=ICA_ITERATIONS).rotation
        return (rotation @ (vectors * roots).T @ basis).astype(np.float32)

    def scrambled(self, seed: Seed) -> "ShrunkModules":
        """The same cells under random signs: every size and gap is kept, and no structure is."""
        rng, panels = np.random.default_rng(seed), []
        for panel in self.panels:
            signs = 2 * rng.integers(2, size=panel.values.shape, dtype=np.int8) - 1
            panels.append(replace(panel, values=panel.values * signs, whitener=None))
        return replace(self, panels=panels, graphs=self.own_graphs)

    def balanced(self) -> np.ndarray:
        """The weighted views side by side, with linkage undone and zeros in the gaps."""
        matrix = np.empty((self.people, sum(self.sizes)), np.float32)
        for columns, weight, panel in zip(self.views, self.weights, self.panels, strict=True):
            np.multiply(panel.whitened(), weight, out=matrix[:, columns])
        return matrix

    def matrix(self, start: Factors | None = None, panels: Sequence[Panel] = ()) -> np.ndarray:
        panels = panels or self.panels
        matrix = np.hstack([panel.values for panel in panels])
        matrix *= np.repeat(self.weights, self.sizes)
        matrix += (
            self._least_shift() if start is None else start.scores.mean(axis=1) @ start.loadings
        )
        for columns, panel in zip(self.views, panels, strict=True):
            matrix[:, columns][panel.missing] = np.nan
        return matrix

    @property
    def weights(self) -> np.ndarray:
        """Give each view's noise the same say in the directions among people, whatever its width.

        Together the weights bring the mean energy of a direction to one, which is the unit of the
        default penalties.
        """
        people, sizes = self.people, np.array(self.sizes)
        squared = 1 / (people + 2 * np.sqrt(people * sizes))
        energy = people * (squared @ sizes) / min(people, sizes.sum())
        return np.sqrt(squared / energy).astype(np.float32)

    def _least_shift(self) -> np.ndarray:
        lowest = np.concatenate([panel.values.min(axis=0) for panel in self.panels])
        return -lowest * np.repeat(self.weights, self.sizes)

    def _lifted(self, scores: np.ndarray) -> Factors:
        scores = scores - scores.mean(axis=1, keepdims=True)
        scores /= np.maximum(scores.std(axis=1, keepdims=True), 1e-12)
        regression = np.linalg.pinv(scores.T, 1e-4)
        loadings = np.hstack([regression @ panel.values for panel in self.panels])
        return start_from_signed(
            scores, loadings * np.repeat(self.weights, self.sizes), self._least_shift()
        )


def _turned_towards(scores: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The mixtures of the factorisation's scores that lie nearest to the start's.

    On shifted data, non-negativity fixes the span of the scores but hardly their rotation, and
    under a strong signal the shrinkage cannot undo a rotation that has drifted.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    span = linalg.orth((centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12)).T, 1e-3)
    # The trace of the start keeps alive a component that the penalties emptied.
    return start @ span @ span.T + 1e-3 * start


def _signs(scores: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """A score's sign is free. Put its long tail on top or, if it has none, its larger loadings."""
    unit = scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-12)
    skew = np.mean(unit**3, axis=1)
    has_tail = np.abs(skew) > 2 * np.sqrt(6 / scores.shape[1])
    lean = np.vecdot(loadings, loadings * loadings)
    lean[has_tail] = skew[has_tail]
    return np.where(lean < 0, -1, 1).astype(np.float32)[:, None]


def strength(fit: ModuleFit) -> np.ndarray:
    """What each module's members tell of its score, leaving out the one that tells most."""
    information = fit.projection["weights"] * fit.loadings * fit.members
    return information.sum(axis=1) - information.max(axis=1)


def discounted(fit: ModuleFit, shuffled: float) -> ModuleFit:
    """Weigh each probability by the belief that its module is more than noise, and is not a blend.

    Among thousands of features a few always correlate by chance, and a spare module settles on
    them with full confidence. Belief is 0 at the strength of such a module, and 1 at twice that.
    `shuffled` is the greatest strength that shuffled data gave.
    """
    people, features = fit.scores.shape[1], fit.loadings.shape[1]
    # Shuffled data often give no member at all, so there is a floor: a few of the largest of
    # `features` chance correlations.
    chance = max(shuffled, CHANCE_MEMBERS * 2 * np.log(features + 1) / people)
    real = np.clip(strength(fit) / chance - 1, 0, 1)
    # The posterior takes the score as given. Where both the score and the loadings are unsure, the
    # score may hold a part of another module, whose members then pass for this one's.
    doubt = fit.projection["doubt"].sum(axis=1)
    unlearned = doubt / (doubt + np.abs(np.vecdot(fit.projection["weights"], fit.loadings)) + 1e-30)
    pure = 1 - np.clip(1 - fit.scores.var(axis=1), 0, 1) * unlearned
    probability = fit.probability * (real * pure).astype(np.float32)[:, None]
    members = fit.members & (probability >= LIKELY)
    return fit._replace(probability=probability, members=members)
