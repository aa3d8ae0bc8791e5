"""Modules with signed members: the rank, the starts and their consensus, whatever fits them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.sparse_fa.module_model import SAME_MODULE, Discovery, ModuleFit, ModuleModel, Seed
from alois.sparse_fa.sampler.chain import standardised
from alois.sparse_fa.sampler.consensus import consensus_scores
from alois.sparse_fa.sampler.directions import balanced
from alois.sparse_fa.sampler.rotation import sparsest_rotation, varimax_rotation
from alois.sparse_fa.sampler.splits import TWINS
from alois.sparse_fa.sampler.survey import Survey, most_modules, survey
from alois.sparse_fa.sampler.tight_groups import group_scores, stand_apart
from alois.stats.clusters import draw_rows
from alois.stats.correlation import match_components
from alois.stats.subspace import truncated_svd

LIKELY = 0.8  # the probability from which a feature is a member
FEWEST_MEMBERS = 2
RESAMPLED = 0.9  # of the people, in each start
# Where no rank is exhaustive, a middling stability marks an arbitrary mixture, not a faint module.
STABLE, STABLE_IF_EXHAUSTIVE = 0.8, 0.65
FADED = 0.05  # the share of a score's variance that must be signal
CELLS_OF_STARTS = 5_000_000
MOST_GROUPS = 12
JITTER = 0.2  # of the rank


class Start(NamedTuple):
    scores: np.ndarray
    tight: np.ndarray  # whether each is a small group, and must stay one


class Trial(NamedTuple):
    """What one start found."""

    scores: np.ndarray  # for everyone, also those whom it left out
    directions: np.ndarray  # 1 or -1 for a member, else 0
    groups: list[int]  # those of the survey that it started from


class SignedModules(ModuleModel):
    @abstractmethod
    def explore(self, start: Start, exhaustive: bool, seed: Seed) -> ModuleFit:
        """A short fit from these scores. If the survey was `exhaustive`, it may split modules."""

    @abstractmethod
    def finish(self, start: Start, seed: Seed, runner: Runner) -> ModuleFit:
        """The reported fit, from the consensus."""

    def discover(self, rank: int | None, restarts: int, seed: Seed, runner: Runner) -> Discovery:
        [seen] = runner.map("Surveying the views", self.survey, [(*seed, 0)])
        seeds = [(*seed, 1, index) for index in range(restarts + 1)]
        trials = runner.map("Starts", partial(self._try, seen, rank, RESAMPLED), seeds)
        fit = self.finish(self._consensus(trials, seen, rank, seed), (*seed, 2), runner)
        fit = fit.arranged(np.arange(len(fit.scores)), _signs(fit.scores, fit.loadings))
        stability, frequency = _agreement(fit, trials)
        spectrum = pd.DataFrame(
            {
                "rank": np.arange(len(seen.chance)) + 1,
                "energy": seen.energies,
                "chance": seen.chance,
            }
        )
        stable = stability >= (STABLE_IF_EXHAUSTIVE if seen.exhaustive and self.is_wide else STABLE)
        # A chain's probabilities take its module as given. Where that is in doubt, so are they.
        probability = np.where(stable[:, None], fit.probability, fit.probability * frequency)
        fit = fit._replace(probability=probability, members=likely_members(probability))
        return Discovery(fit, stability, frequency, stable, spectrum)

    def quick_scores(self, rank: int | None, seed: Seed) -> np.ndarray:
        seen = self.survey((*seed, 0))
        starts = 1 if seen.exhaustive else self.usual_restarts // 8
        trials = [self._try(seen, rank, 1, (*seed, 1, index)) for index in range(starts)]
        if len(trials) > 1 and any(len(t.scores) for t in trials):
            scores, shares = consensus_scores([t.scores for t in trials])
            return scores[shares >= 0.5]
        return trials[0].scores

    @property
    def usual_restarts(self) -> int:
        """Small studies need more starts to settle a consensus, and can afford them."""
        work = self.people * max(sum(self.sizes), self.people)
        return int(np.clip(CELLS_OF_STARTS // work, 10, 24))

    @property
    def is_wide(self) -> bool:
        """With fewer features, the spectrum shows every module, and splits find only noise."""
        return 2 * sum(self.sizes) >= self.people

    def usual_rank(self, seed: Seed) -> int:
        seen = self.survey((*seed, 0))
        return len(self.first_scores(seen, None, np.random.default_rng(seed))[0].scores)

    def survey(self, seed: Seed) -> Survey:
        return survey(self.panels, np.random.default_rng(seed))

    def first_scores(
        self, seen: Survey, rank: int | None, rng: np.random.Generator
    ) -> tuple[Start, list[int]]:
        """A rotation of the leading directions, the tight groups that these miss, and which."""
        if seen.exhaustive:  # spare factors give a faint module its chance, and otherwise fade
            # With few features and many people, the spectrum misses nothing that they could find.
            spares = min(3 + seen.rank // 4, 15 * sum(self.sizes) // min(self.people, 1500))
            count = min(seen.rank + spares, most_modules(self.panels))
        else:  # a module must not hang on a rank that the data do not fix
            count = max(round(seen.rank * rng.uniform(1 - JITTER, 1 + JITTER)), seen.sure_rank)
        values = [panel.values for panel in self.panels]
        scaled = (part / np.sqrt(noise) for part, noise in zip(values, seen.noise, strict=True))
        basis = truncated_svd(balanced(self.panels, scaled), rank or count, rough=True)[0].T
        apart = stand_apart(values, seen.groups, basis) | seen.exhaustive
        most = MOST_GROUPS if rank is None else max(rank - seen.rank, 0)
        chosen = np.flatnonzero(apart)[:most].tolist()
        rotate = sparsest_rotation if seen.exhaustive else varimax_rotation
        large = rotate(basis[: rank and rank - len(chosen)], self.panels, rng)
        scores = np.vstack([large, *(group_scores(values, seen.groups[i]) for i in chosen)])
        return Start(
            scores, (np.arange(len(scores)) >= len(large)) & ~np.bool(seen.exhaustive)
        ), chosen

    def _try(self, seen: Survey, rank: int | None, share: float, seed: Seed) -> Trial:
        rng = np.random.default_rng(seed)
        some = self
        if share < 1:
            count = max(round(share * self.people), rank or 0)
            some = self.of_people(draw_rows(self.people, self.clusters, count, rng))
        start, groups = some.first_scores(seen, rank, rng)
        fit = some.explore(start, seen.exhaustive, (*seed, 0))
        assert fit.projection
        scores = fit.projection.scores(dict(enumerate(self.panels)), self.sizes)
        alive = scores.var(axis=1) >= FADED
        directions = (np.sign(fit.loadings) * fit.members)[alive].astype(np.int8)
        return Trial(scores[alive], directions, groups)

    def _consensus(
        self, trials: Sequence[Trial], seen: Survey, rank: int | None, seed: Seed
    ) -> Start:
        scores, shares = consensus_scores([trial.scores for trial in trials])
        if rank is None:
            # Factors that few starts agree on still keep their variance out of the others.
            wanted = int(np.median([len(trial.scores) for trial in trials]))
            rank = max(int((shares > 0.5).sum()), min(wanted, seen.rank), 1)
        spare = np.random.default_rng((*seed, 3)).standard_normal((rank, self.people))
        scores, tight = np.vstack([scores, standardised(spare)])[:rank], np.zeros(rank, bool)
        votes = Counter(group for trial in trials for group in trial.groups)
        values = [panel.values for panel in self.panels]
        for group, count in votes.items():
            if 2 * count > len(trials) and not seen.exhaustive:
                r = scores @ group_scores(values, seen.groups[group]) / self.people**0.5
                tight |= np.abs(r) >= TWINS
        return Start(scores, tight)


def likely_members(probability: np.ndarray) -> np.ndarray:
    """One feature alone is no module: its score would be the feature itself."""
    members = probability >= LIKELY
    return members & (members.sum(axis=1, keepdims=True) >= FEWEST_MEMBERS)


def _agreement(fit: ModuleFit, trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray]:
    stability, chosen = np.zeros(len(fit.scores)), np.zeros(fit.loadings.shape, np.float32)
    for trial in trials:
        if len(trial.scores):
            partners, r = match_components(fit.scores, trial.scores)
            stability += np.abs(r)
            turned = np.sign(r) * (np.abs(r) >= SAME_MODULE)
            chosen += turned[:, None] * trial.directions[partners] * fit.loadings > 0
    return stability / len(trials) * (fit.scores.var(axis=1) >= FADED), chosen / len(trials)


def _signs(scores: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """A score's sign is free. Put its long tail on top or, if it has none, its larger loadings."""
    skew = np.mean(standardised(scores) ** 3, axis=1)
    has_tail = np.abs(skew) > 2 * np.sqrt(6 / scores.shape[1])
    lean = np.vecdot(loadings, loadings * loadings)
    lean[has_tail] = skew[has_tail]
    return np.where(lean < 0, -1, 1)
