"""The model that the options ask for: its penalties, graphs and linkage."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from alois.analyses.modules.preparation import PreparedView
from alois.errors import InputError
from alois.models.modules.module_model import ModuleModel
from alois.models.modules.paper_modules import PaperModules
from alois.models.modules.shrunk_modules import ShrunkModules
from alois.options.modules import ModulesOptions
from alois.runtime.runner import Runner
from alois.solvers.factors.linkage import linkage_whitener
from alois.solvers.factors.panel import Panel
from alois.solvers.graphs import Graphs, dense_graphs, sparse_graphs
from alois.solvers.nmf.penalties import Penalties

PAPER_PENALTIES = Penalties(link=1e-3, graphnet=5e-4, orthogonality=1e-2, ridge=5e-3, sparsity=1e-4)
PAPER_SWEEPS = 350
MOST_DENSE_FEATURES = 20_000
KEPT_PENALTIES = {
    "osjnmf-c": ("link", "graphnet", "orthogonality", "ridge", "sparsity"),
    "jsnmnmf": ("link", "ridge", "sparsity"),
    "jnmf": (),
}


def default_penalties(features: int) -> Penalties:
    """In units of the mean energy of a direction in the balanced views."""
    return Penalties(0.05, 0.05, 0.05, 0.01, 0.1 / features**0.5)


def of_method(penalties: Penalties, method: str) -> Penalties:
    return Penalties(**{name: getattr(penalties, name) for name in KEPT_PENALTIES[method]})


def paper_model(
    panels: Sequence[Panel], graphs: Graphs, own: Graphs, penalties: Penalties
) -> PaperModules:
    return PaperModules(panels, {**graphs, **own}, own, penalties, PAPER_SWEEPS, tol=1e-5)


def default_model(
    panels: Sequence[Panel], graphs: Graphs, own: Graphs, penalties: Penalties
) -> ShrunkModules:
    """The shrinkage goes on from the factorisation, which may therefore stop early."""
    return ShrunkModules(panels, {**graphs, **own}, own, penalties, max_iter=20, tol=2e-4)


def build_model(
    views: Sequence[PreparedView], own_graphs: Graphs, options: ModulesOptions, runner: Runner
) -> ModuleModel:
    panels = [view.panel for view in views]
    features = sum(len(view.features) for view in views)
    paper = options.preset == "paper"
    penalties = _chosen_penalties(
        PAPER_PENALTIES if paper else default_penalties(features), options
    )
    wants_graphs = bool(penalties.link or penalties.graphnet)
    if paper:
        if wants_graphs and features > MOST_DENSE_FEATURES:
            raise InputError(
                f"--preset paper holds every pair of features in memory, and takes at most "
                f"{MOST_DENSE_FEATURES:,}; there are {features:,}. Use the default, or --screen."
            )
        with runner.step("Building graphs"):
            graphs = dense_graphs([panel.with_gaps() for panel in panels]) if wants_graphs else {}
        return paper_model(panels, graphs, own_graphs, penalties)
    genotypes = [index for index, view in enumerate(views) if view.is_genotype]
    graphs, *whiteners = runner.map(
        "Building graphs", partial(_structure, panels, wants_graphs), [None, *genotypes]
    )
    for index, whitener in zip(genotypes, whiteners, strict=True):
        panels[index] = replace(panels[index], whitener=whitener)
    return default_model(panels, graphs, own_graphs, penalties)


def _structure(panels: Sequence[Panel], wants_graphs: bool, genotypes: int | None) -> Any:
    if genotypes is not None:
        return linkage_whitener(panels[genotypes].values)
    return sparse_graphs([panel.values for panel in panels]) if wants_graphs else {}


def _chosen_penalties(preset: Penalties, options: ModulesOptions) -> Penalties:
    given = {
        name: getattr(options, name)
        for name in asdict(preset)
        if getattr(options, name) is not None
    }
    if extra := [
        name
        for name, value in given.items()
        if value and name not in KEPT_PENALTIES[options.method]
    ]:
        raise InputError(
            f"--method {options.method} has no --{extra[0]}. Use osjnmf-c, or leave it out."
        )
    return replace(of_method(preset, options.method), **given)
