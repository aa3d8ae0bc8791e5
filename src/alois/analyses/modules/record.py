"""What a fit of modules did, entered in the ledger from the fitted model and not its options."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from alois.analyses.modules.fitting import Found
from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView
from alois.analyses.modules.scanning import ViewScan
from alois.analyses.modules.significance import MOST_FOLDS
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.genetics.scan import is_mixed
from alois.sparse_fa.module_model import ModuleModel


def fit(
    model: ModuleModel,
    found: Found,
    views: Sequence[PreparedView],
    options: ModulesOptions,
    ledger: Ledger,
) -> None:
    paper, starts = options.preset == "paper", (options.restarts or model.usual_restarts) + 1
    for view, panel in zip(views, model.panels, strict=True):
        if view.is_genotype and not paper:
            ledger.step("linkage", view.name)
        if len(panel.totals):
            ledger.step("totals", view.name)
    if found.spectrum is not None and not options.given_rank:
        ledger.step("parallel_analysis")
    ledger.step("random_starts" if paper else "consensus", starts=starts)
    graphs = set(model.own_graphs)
    if isinstance(model, Factorised):
        penalties = model.penalties
        graphs = {(u, v) for u, v in model.graphs if (penalties.link, penalties.graphnet)[u == v]}
        if not paper:
            ledger.step("balancing")
        ledger.step(
            "joint_nmf",
            method=options.method,
            rank=len(found.projection.prior if found.projection else found.fit.scores),
            penalties=asdict(penalties),
            searched=options.search != "none",
        )
    else:
        ledger.step("sparse_factor_analysis")
    for u, v in sorted(graphs):
        source = "given" if (u, v) in model.own_graphs else "dense" if paper else "sparse"
        names = dict.fromkeys([views[u].name, views[v].name])
        ledger.step("graphs", " with ".join(names), source=source)
    if paper:
        ledger.step("z_members")
    else:
        ledger.step("likely_members", by_regression=isinstance(model, Factorised))
    if np.isfinite(found.test.p).any():
        folds = MOST_FOLDS if len(model.panels) > MOST_FOLDS else None
        ledger.step("cross_view_test", rounds=options.permutations, folds=folds)
    if paper and len(found.fit.scores) and len(views) > 1:
        ledger.step("in_sample_test")


def scans(made: Sequence[ViewScan], ledger: Ledger) -> None:
    for scan in made:
        scanner = scan.scanner
        if any(module.inflation for module in scan.modules):
            relatives = "none"
            if markers := scanner.genetics.markers:
                mixed = is_mixed(len(scan.modules), scanner.rows.sum(), markers)
                relatives = "mixed" if mixed else "measured"
            facts = {"snps": scanner.snps, "threshold": scan.threshold, "relatives": relatives}
            ledger.step("scan", scanner.view, **facts)
        for view in scan.feature_views:
            ledger.step("feature_scan", view, against=scanner.view)


def additions(result: ResultData, ledger: Ledger) -> None:
    if len(result.tables["modules"]):
        ledger.step("flags")
    for experiment in ("restart_study", "ablation"):
        if experiment in result.tables:
            ledger.step(experiment)
