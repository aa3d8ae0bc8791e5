"""The settings of each method's fit, and that fit in one common form."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation, norm

from alois.analyses.signatures.ica.estimator import (
    MAX_COMPONENTS,
    MIN_COMPONENT_STABILITY,
    StableICA,
)
from alois.analyses.signatures.nsnmf.estimator import NonSmoothNMF
from alois.analyses.signatures.options import SignaturesOptions
from alois.analyses.signatures.preparation import PreparedExpression
from alois.analyses.signatures.schema import CONSENSUS, ICA_RANKS, NMF_RANKS
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.stats.correlation import unit_columns

PAPER_FEATURES = 6398  # as Kong et al. (2011) kept
_MAX_SPECIFICITY_CUT = 0.9  # where most genes belong to one metagene, median + 3 MAD would pass 1
_MAX_CONSENSUS_PEOPLE = 200  # the table is square, and its heat map can show no more


@dataclass(frozen=True)
class FitSettings:
    """What the factorisations need of the options. A rank is a number or "auto"."""

    methods: tuple[str, ...]
    paper: bool
    ica_rank: int | str
    nmf_rank: int | str
    ica_runs: int
    nmf_runs: int
    theta: float
    z_cut: float
    seed: int
    max_ica_rank: int | None = None  # of the automatic choice, where samples are not independent

    @classmethod
    def of(cls, options: SignaturesOptions, shape: tuple[int, int], ledger: Ledger) -> Self:
        """The settings for data of this `shape` (people, features). Too high a rank is refused."""
        paper = options.preset == "paper"
        methods = ("ica", "nsnmf") if options.method == "both" else (options.method,)
        people, features = shape
        # Centring each feature uses up one degree of freedom. The paper does not centre.
        max_rank = {"ica": min(people - (not paper), features - 1), "nsnmf": min(shape) - 1}
        ica_rank = options.rank or (min(max_rank["ica"], MAX_COMPONENTS) if paper else "auto")
        nmf_rank = options.nmf_rank or options.rank or (2 if paper else "auto")
        for method, rank in (("ica", ica_rank), ("nsnmf", nmf_rank)):
            if method in methods and isinstance(rank, int) and rank > max_rank[method]:
                flag = "--nmf-rank" if method == "nsnmf" and options.nmf_rank else "--rank"
                raise InputError(
                    f"{flag} {rank} is too high for --method {method}: {people:,} samples of "
                    f"{features:,} features allow a rank of {max_rank[method]:,} at most."
                )
        if paper and "ica" in methods and not options.rank and ica_rank != max_rank["ica"]:
            ledger.note(
                f"The paper fits one ICA component a sample. Here {ica_rank} were fitted; "
                "--rank asks for more."
            )
        runs = options.restarts or 100, options.restarts or (40 if paper else 30)
        ranks = ica_rank, nmf_rank
        return cls(methods, paper, *ranks, *runs, options.theta, options.z_cut, options.seed)


@dataclass(frozen=True)
class Factorisation:
    """One method's fit. `loadings`, `strength` and `is_member` are modules x features."""

    scores: np.ndarray
    loadings: np.ndarray
    strength: np.ndarray  # what membership is judged by: |z|, or Kim and Park's score
    is_member: np.ndarray
    stability: np.ndarray
    explained: np.ndarray
    expected_null_members: float  # members that a component of pure noise would have
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]


def run_ica(prepared: PreparedExpression, settings: FitSettings, runner: Runner) -> Factorisation:
    """Fit stabilised ICA to the log2 values. A member has a |z| above `z_cut`."""
    logs = prepared.logs.to_numpy()
    scaling = "standardize" if settings.paper else "center"
    ica = StableICA(
        settings.ica_rank, n_restarts=settings.ica_runs, scaling=scaling, random_state=settings.seed
    )
    ica.fit(logs, runner=runner, max_rank=settings.max_ica_rank)
    strength = np.abs(ica.components_)
    survey = [(rank, value) for rank in sorted(ica.survey_) for value in ica.survey_[rank]]
    expected_null_members = 2 * norm.sf(settings.z_cut) * logs.shape[1]
    summary = {
        "rank": ica.n_components_,
        "automatic": settings.ica_rank == "auto",
        "runs": settings.ica_runs,
        "converged": ica.converged_,
        "stable_from": MIN_COMPONENT_STABILITY,
        "cut": settings.z_cut,
        "members_by_chance": expected_null_members,
    }
    return Factorisation(
        ica.transform(logs),
        ica.components_,
        strength,
        strength > settings.z_cut,
        ica.stability_,
        ica.explained_variance_ratio_,
        expected_null_members,
        {ICA_RANKS.name: ICA_RANKS.from_rows(survey)},
        summary,
    )


def run_nsnmf(prepared: PreparedExpression, settings: FitSettings, runner: Runner) -> Factorisation:
    """Fit nsNMF to the linear values.

    A feature is a member of the metagene on which it loads most, if that loading is above the
    median and its score is above median + 3 MAD of all scores (Kim and Park 2007).
    """
    logs = prepared.logs.to_numpy()
    nmf = NonSmoothNMF(
        settings.nmf_rank,
        theta=settings.theta,
        n_restarts=settings.nmf_runs,
        random_state=settings.seed,
    )
    if settings.paper:
        nmf.set_params(tol=0, screen=False)
    scores = nmf.fit_transform(prepared.normaliser.linear(logs), runner=runner)
    loadings, specificity = nmf.components_ * logs.shape[1], nmf.feature_scores_
    cut = np.median(specificity) + 3 * median_abs_deviation(specificity, scale="normal")
    cut = min(cut, _MAX_SPECIFICITY_CUT)
    chosen = (specificity > cut) & (loadings.max(axis=0) > np.median(loadings))
    summary = {
        "rank": nmf.n_components_,
        "automatic": settings.nmf_rank == "auto",
        "runs": settings.nmf_runs,
        "theta": settings.theta,
        "iterations": nmf.n_iter_,
        "cophenetic": nmf.cophenetic_,
        "dispersion": nmf.dispersion_,
        "consensus_people": len(nmf.consensus_),
        "cut": cut,
    }
    return Factorisation(
        scores / logs.shape[1],
        loadings,
        np.broadcast_to(specificity, loadings.shape),
        chosen & (loadings.argmax(axis=0) == np.arange(len(loadings))[:, None]),
        nmf.stability_,
        _marginal_r_squared(scores, logs - prepared.normaliser.means),
        np.nan,
        {
            NMF_RANKS.name: NMF_RANKS.from_rows(nmf.survey_),
            CONSENSUS.name: _consensus_table(nmf, prepared.logs.index),
        },
        summary,
    )


def _marginal_r_squared(scores: np.ndarray, centred: np.ndarray) -> np.ndarray:
    """The share of the log variance that a regression on each score alone explains."""
    projections = unit_columns(scores, keep_precision=True).T.astype(centred.dtype) @ centred
    return np.square(projections).sum(axis=1, dtype=float) / np.vecdot(centred, centred).sum(
        dtype=float
    )


def _consensus_table(nmf: NonSmoothNMF, people: pd.Index) -> pd.DataFrame:
    """The consensus matrix in the order of its tree. Column `i` is the person of row `i`."""
    count = len(nmf.consensus_)
    shown = np.linspace(0, count - 1, min(count, _MAX_CONSENSUS_PEOPLE)).round().astype(int)
    table = pd.DataFrame(nmf.consensus_[np.ix_(shown, shown)]).rename(columns=lambda i: str(i + 1))
    table.insert(0, "sample", people[nmf.consensus_samples_[shown]])
    return table
