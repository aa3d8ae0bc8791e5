"""The model that the options ask for: its penalties, graphs and linkage."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from alois.analyses.modules.nmf.paper_modules import PaperModules
from alois.analyses.modules.nmf.penalised_modules import PenalisedModules
from alois.analyses.modules.nmf.penalties import Penalties
from alois.analyses.modules.options import DEFAULT_METHOD, KEPT_PENALTIES, ModulesOptions
from alois.analyses.modules.preparation import PreparedView
from alois.core.errors import InputError
from alois.core.parallel.runner import Runner
from alois.sparse_fa.discovery import SparseFactorModel
from alois.sparse_fa.graphs import Graphs
from alois.sparse_fa.module_model import ModuleModel

# Kong et al. (2023).
PAPER_PENALTIES = Penalties(link=1e-3, graphnet=5e-4, orthogonality=1e-2, ridge=5e-3, sparsity=1e-4)
MAX_DENSE_FEATURES = 20_000  # every pair of them takes 1.6 GB in single precision


def default_penalties(features: int) -> Penalties:
    """The default penalties, in units of the mean eigenvalue of the balanced views."""
    return Penalties(0.05, 0.05, 0.05, 0.01, 0.1 / features**0.5)


def of_method(penalties: Penalties, method: str) -> Penalties:
    """The penalties that this method has, with the others at zero."""
    return Penalties(**{name: getattr(penalties, name) for name in KEPT_PENALTIES[method]})


def build_model(
    views: Sequence[PreparedView], user_graphs: Graphs, options: ModulesOptions, runner: Runner
) -> ModuleModel:
    """The model that `--method` and `--preset` ask for, on these views."""
    panels, features = [view.panel for view in views], sum(len(view.features) for view in views)
    paper = options.preset == "paper"
    if not paper:
        panels = runner.map("Finding linkage and totals", PreparedView.unlinked_panel, views)
    if options.method == DEFAULT_METHOD:
        return SparseFactorModel(panels, user_graphs)
    preset = PAPER_PENALTIES if paper else default_penalties(features)
    given = {name: getattr(options, name) for name in asdict(preset)}
    penalties = replace(
        of_method(preset, str(options.method)), **{k: v for k, v in given.items() if v is not None}
    )
    if paper and (penalties.link or penalties.graphnet) and features > MAX_DENSE_FEATURES:
        raise InputError(
            f"--preset paper holds every pair of features in memory, and takes at most "
            f"{MAX_DENSE_FEATURES:,}; there are {features:,}. Use the default, or --screen."
        )
    with runner.step("Building graphs"):
        model = PaperModules if paper else PenalisedModules
        return model(panels, user_graphs, {}, penalties).with_graphs()
