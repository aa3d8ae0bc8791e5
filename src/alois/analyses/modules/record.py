"""What a fit of modules did, entered in the ledger from the fitted model and not its options."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from alois.analyses.modules.fitting import FactorModules
from alois.analyses.modules.nmf.factorised import Factorised
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView
from alois.analyses.modules.schema import ABLATION, RESTART_STUDY
from alois.analyses.modules.significance import MAX_FOLDS
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.genetics.scan import can_fit_mixed_model
from alois.genetics.stage import ViewScan
from alois.interpret.schema import MODULES
from alois.sparse_fa.module_model import ModuleModel


def fit_steps(
    model: ModuleModel,
    factors: FactorModules,
    views: Sequence[PreparedView],
    options: ModulesOptions,
    ledger: Ledger,
) -> None:
    """Record how the factor model was fitted and tested."""
    paper, starts = options.preset == "paper", options.restarts + 1
    for view, panel in zip(views, model.panels, strict=True):
        if view.is_genotype and not paper:
            ledger.step("linkage", view.name)
        if len(panel.totals):
            ledger.step("totals", view.name)
    if not isinstance(model, Factorised):
        ledger.step("sparse_factor_analysis")
    if not paper:
        ledger.step("factor_search", rank=options.given_rank, for_nmf=isinstance(model, Factorised))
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
            rank=factors.rank,
            penalties=asdict(penalties),
            searched=options.search != "none",
        )
    for u, v in sorted(graphs):
        source = "given" if (u, v) in model.own_graphs else "dense" if paper else "sparse"
        names = dict.fromkeys([views[u].name, views[v].name])
        ledger.step("graphs", " with ".join(names), source=source)
    if paper:
        ledger.step("z_members")
    else:
        ledger.step("sized_members", by_regression=isinstance(model, Factorised))
    if np.isfinite(factors.test.p).any():
        folds = MAX_FOLDS if len(model.panels) > MAX_FOLDS else None
        splits = 0 if paper else len(factors.refits)
        facts = {"rounds": options.permutations, "folds": folds, "splits": splits}
        repeated = 0 if model.clusters is None else int((np.bincount(model.clusters) > 1).sum())
        ledger.step("held_out_tests", repeated=repeated, **facts)
    if paper and len(factors.fit.scores) and len(views) > 1:
        ledger.step("in_sample_test")


def scan_steps(scans: Sequence[ViewScan], ledger: Ledger) -> None:
    """Record each scan that ran, and how it allowed for relatives."""
    for scan in scans:
        scanner = scan.scanner
        if any(module.inflation for module in scan.modules):
            relatives = "none"
            if markers := scanner.genetics.markers:
                mixed = can_fit_mixed_model(len(scan.modules), scanner.rows.sum(), markers)
                relatives = "mixed" if mixed else "measured"
            facts = {"snps": scanner.snps, "threshold": scan.threshold, "relatives": relatives}
            ledger.step("scan", scanner.view, **facts)
        for view in scan.feature_views:
            ledger.step("feature_scan", view, against=scanner.view)


def table_steps(result: ResultData, ledger: Ledger) -> None:
    """Record the flags and the experiments, if the result has their tables."""
    if len(result[MODULES]):
        ledger.step("flags")
    for experiment in RESTART_STUDY, ABLATION:
        if experiment in result:
            ledger.step(experiment.name)
