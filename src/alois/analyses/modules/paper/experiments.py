"""The paper's experiments: the search of penalties, random restarts, noise and the ablation."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.nmf.paper_modules import PaperModules
from alois.analyses.modules.nmf.penalties import Penalties
from alois.analyses.modules.nmf.solver import Factors, objective
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.priors import PAPER_PENALTIES, of_method
from alois.analyses.modules.schema import ABLATION, RESTART_STUDY
from alois.analyses.modules.simulation import PlantedViews
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.prepare.scaled_view import ScaledView
from alois.prepare.scaling import ViewScaling
from alois.sparse_fa.discovery import SparseFactorModel
from alois.sparse_fa.module_model import ModuleFit, Seed, compare_fits

HELD_OUT_SHARE = 0.1  # of the cells: few enough to leave the fit much as it is
PAPER_GRID = (0.0001, 0.0005, 0.001, 0.005, 0.01)  # Kong et al. (2023)
MULTIPLIERS = (0.1, 0.5, 1, 5, 10)  # the same span, around the default
RESTARTS = 100  # as in Kong et al. (2023)
NOISE_METHODS = {
    "JNMF": of_method(PAPER_PENALTIES, "jnmf"),
    "JSNMNMF": of_method(PAPER_PENALTIES, "jsnmnmf"),
    "OSJNMF-C without orthogonality": replace(PAPER_PENALTIES, orthogonality=0),
    "OSJNMF-C": PAPER_PENALTIES,
}


class HeldOutTrial:
    """One set of hidden cells and one start, on which penalties are compared."""

    def __init__(self, model: Factorised, rank: int, seed: Seed) -> None:
        # The data's graphs have seen the hidden cells, so they are drawn again.
        self.model = model.hiding(HELD_OUT_SHARE, seed).with_graphs()
        self.start, multipliers = self.model.problem(rank, seed)
        self.matrix, self.truth = self.model.matrix(multipliers), model.matrix(multipliers)
        self.seen = ~np.isnan(self.matrix)

    def errors(self, penalties: Penalties) -> dict[str, float]:
        """The squared errors on the fitted and hidden cells, over those of the features' means."""
        model = replace(self.model, penalties=penalties)
        factors = model.factorise(self.matrix, self.start).factors
        squares = np.square(self.truth - factors.scores.T @ factors.loadings)
        around_mean = np.square(self.truth - np.nanmean(self.truth, axis=0))
        return {
            name: float(
                np.nansum(squares[cells], dtype=float) / np.nansum(around_mean[cells], dtype=float)
            )
            for name, cells in (("training_error", self.seen), ("held_out_error", ~self.seen))
        }


def search_penalties(
    model: Factorised, options: ModulesOptions, runner: Runner
) -> tuple[Penalties, pd.DataFrame]:
    """The best penalties, and every one that was tried. A penalty that is zero stays zero."""
    current = {name: value for name, value in asdict(model.penalties).items() if value}
    if options.search == "grid":
        paper = options.preset == "paper"
        axes = [
            PAPER_GRID if paper else [value * f for f in MULTIPLIERS] for value in current.values()
        ]
        tried = [Penalties(**dict(zip(current, point, strict=True))) for point in product(*axes)]
    else:
        changes = [{name: value * f} for name, value in current.items() for f in (0.1, 10)]
        tried = [replace(model.penalties, **change) for change in [{}, *changes]]
    seed = options.seed, 9
    trial = HeldOutTrial(model, options.given_rank or model.usual_rank(seed), seed)
    errors = runner.map("Searching penalties", trial.errors, tried)
    table = pd.DataFrame([asdict(one) | error for one, error in zip(tried, errors, strict=True)])
    best = int(table["held_out_error"].to_numpy().argmin())
    return tried[best], table.assign(chosen=table.index == best)


def relative_error(matrix: np.ndarray, factors: Factors, views: list[slice]) -> float:
    """The paper's figure: over views, the sum of mean |X - WH| / mean |X|."""
    errors, sizes = np.abs(matrix - factors.scores.T @ factors.loadings), np.abs(matrix)
    return sum(float(np.nanmean(errors[:, view]) / np.nanmean(sizes[:, view])) for view in views)


def add_experiments(
    result: ResultData,
    model: Factorised,
    fit: ModuleFit,
    features: pd.DataFrame,
    names: list[str],
    options: ModulesOptions,
    runner: Runner,
) -> None:
    """Add the tables of the experiments on the user's own data that the options ask for."""
    if "restarts" in options.experiments:
        matrix = model.matrix(model.problem(len(names), (options.seed, 10)).multipliers)
        work = partial(_restart, model, matrix, len(names), options.seed)
        rows = runner.map("Restart study", work, range(1, RESTARTS + 1))
        result[RESTART_STUDY] = RESTART_STUDY.from_rows(rows)
    if "ablation" in options.experiments:
        without = replace(model, penalties=replace(model.penalties, orthogonality=0))
        ablated = without.discover(options.given_rank, options.restarts, (options.seed,), runner)
        partner = compare_fits(fit, ablated.fit)[1]
        modules, changed = np.nonzero(fit.members != partner)
        result[ABLATION] = features.iloc[changed].assign(
            change=np.where(partner[modules, changed], "gained", "lost")
        )
        result[ABLATION].insert(0, "module", np.array(names, object)[modules])


def noise_study(cohorts: Sequence[PlantedViews], seed: int, runner: Runner) -> pd.DataFrame:
    """The paper's four methods, and the default, on simulated cohorts of rising noise."""
    by_cohort = runner.map("Noise study", partial(_compare_methods, seed), cohorts)
    return pd.DataFrame([row for rows in by_cohort for row in rows])


def _restart(
    model: Factorised, matrix: np.ndarray, rank: int, seed: int, index: int
) -> tuple[int, float, float, int]:
    solution = model.factorise(matrix, model.random_start(matrix, rank, (seed, 10, index)))
    value = objective(matrix, model.sizes, solution.factors, model.penalties, model.graphs)
    error = relative_error(matrix, solution.factors, model.views)
    return index, value, error, len(solution.objectives)


def _compare_methods(seed: int, cohort: PlantedViews) -> list[dict[str, object]]:
    rank, key = len(cohort.loadings), (seed, 11)
    model = PaperModules(_panels(cohort, unit_range=True), {}, {}, PAPER_PENALTIES).with_graphs()
    trial, matrix = HeldOutTrial(model, rank, key), np.hstack([p.values for p in model.panels])
    rows: list[dict[str, object]] = []
    for method, penalties in NOISE_METHODS.items():
        fit = replace(model, penalties=penalties).fit(rank, key)
        factors = Factors(fit.scores, fit.loadings)
        rows.append(
            {
                "noise": cohort.noise,
                "method": method,
                "recovery": cohort.recovery(fit.loadings),
                "held_out_error": trial.errors(penalties)["held_out_error"],
                "relative_error": relative_error(matrix, factors, model.views),
                "objective": fit.objectives[-1],
            }
        )
    default = SparseFactorModel(_panels(cohort, unit_range=False), {}).discover(
        rank, 3, key, Runner()
    )
    recovery = cohort.recovery(default.fit.loadings)
    return [*rows, {"noise": cohort.noise, "method": "default", "recovery": recovery}]


def _panels(cohort: PlantedViews, unit_range: bool) -> list[ScaledView]:
    views = [view.to_numpy(np.float32) for view in cohort.views.values()]
    intercept = np.ones((len(views[0]), 1))
    return [ViewScaling.learn(view, intercept, unit_range).panel(view, intercept) for view in views]
