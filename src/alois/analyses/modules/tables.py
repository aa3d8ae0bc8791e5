"""The tables that describe a fit, with the SNPs that the scan adds to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import FactorModules
from alois.analyses.modules.genetic_design import GeneticDesign
from alois.analyses.modules.module_list import ModuleList
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView, feature_names
from alois.analyses.modules.schema import CONVERGENCE, RANK, VIEW_TESTS
from alois.core.data.views import Cohort
from alois.core.result import ResultData
from alois.genetics.schema import SnpRole
from alois.genetics.stage import ViewScan
from alois.genetics.tables import add_people_tables, add_scan_tables
from alois.interpret.flags import Flagged, write_flags
from alois.interpret.schema import LOADINGS, MEMBERS, MODULES
from alois.sparse_fa.module_model import ModuleModel
from alois.sparse_fa.search import data_spectrum, max_components
from alois.stats.significance import ALPHA

_KEYS = ["view", "feature"]


def module_tables(
    modules: ModuleList, views: Sequence[PreparedView], flags: list[list[Flagged]]
) -> dict[str, pd.DataFrame]:
    """The tables `modules`, `members` and `loadings`."""
    features, view_names = feature_names(views), np.array([view.name for view in views], object)
    columns = {
        "module": np.array(modules.names, object),
        "p": modules.test.p,
        "q": modules.test.q,
        "stability": modules.stability,
        "members": modules.members.sum(axis=1),
        "flag": np.array([write_flags(raised) for raised in flags], object),
        "views": np.array([", ".join(view_names[tied]) for tied in modules.test.tied], object),
        "origin": modules.origin,
        "r_hat": modules.r_hat,
    }
    loadings = pd.DataFrame(modules.loadings.T, columns=modules.names)
    return {
        MODULES.name: pd.DataFrame(columns),
        MEMBERS.name: _members_table(modules, features),
        LOADINGS.name: pd.concat([features, loadings], axis=1),
    }


def fit_tables(
    modules: ModuleList,
    factors: FactorModules,
    model: ModuleModel,
    views: Sequence[PreparedView],
    options: ModulesOptions,
) -> dict[str, pd.DataFrame]:
    """The tables `view_tests` and `convergence`, and `rank` if the data chose it."""
    test, objectives = modules.test, factors.fit.objectives
    pairs = pd.MultiIndex.from_product(
        [modules.names, [view.name for view in views]], names=["module", "held_out_view"]
    )
    view_tests = pd.DataFrame({"match": test.view_match.ravel(), "p": test.view_p.ravel()}, pairs)
    sweeps = np.arange(1, len(objectives) + 1)
    tables = {
        VIEW_TESTS.name: view_tests.reset_index(),
        CONVERGENCE.name: pd.DataFrame({"sweep": sweeps, "objective": objectives}),
    }
    if not options.given_rank and options.preset != "paper":
        spectrum = data_spectrum(model.panels, max_components(model.panels) + 1)[0]
        rows = (
            (k, value, spectrum.null_eigenvalue) for k, value in enumerate(spectrum.eigenvalues, 1)
        )
        tables[RANK.name] = RANK.from_rows(rows)
    return tables


def _members_table(modules: ModuleList, features: pd.DataFrame) -> pd.DataFrame:
    """The members by module and view, the largest loading first."""
    rows, columns = np.nonzero(modules.members)
    view_order = pd.factorize(features["view"])[0][columns]
    order = np.lexsort((-np.abs(modules.loadings[rows, columns]), view_order, rows))
    rows, columns = cells = rows[order], columns[order]
    sizes = np.abs(modules.loadings) * modules.members
    return pd.DataFrame(
        {
            "module": np.array(modules.names, object)[rows],
            **{name: features[name].to_numpy()[columns] for name in ("view", "feature")},
            "direction": np.where(modules.loadings[cells] < 0, "down", "up"),
            "loading": modules.loadings[cells],
            "probability": modules.probability[cells],
            "frequency": modules.frequency[cells],
            "core": sizes[cells] == sizes.max(axis=0, initial=0)[columns],
        }
    )


def add_genetics(
    result: ResultData, design: GeneticDesign, scans: Sequence[ViewScan], modules: ModuleList
) -> None:
    """Add the tables of the genetics stage, and make the SNPs of each module's loci its members."""
    if design.genetics is None:
        return
    design.genetics.save_in(result)
    add_people_tables(result, design.genetics, design.ancestry)
    result.summary["genetics"]["scanned_alone"] = design.scanned_alone
    scans = [s._replace(modules=[s.modules[row] for row in modules.source_row]) for s in scans]
    significant = list(compress(modules.names, modules.test.q < ALPHA))
    snps = add_scan_tables(result, scans, modules.names, significant)
    if len(snps):
        # In a panel, the joint fit has already weighed each SNP against its neighbours.
        is_member = snps["view"].isin(design.scanned_alone) | (snps["role"] != SnpRole.CREDIBLE_SET)
        _add_members(result, snps[is_member])
        _add_loadings(result, snps["view"][is_member])


def with_listed_snps(cohort: Cohort, design: GeneticDesign, variants: pd.DataFrame) -> Cohort:
    """The cohort, with the counts of the listed SNPs that pruning kept out of its views."""
    views = dict(cohort.views)
    for name, source in design.genetics.sources.items() if design.genetics else ():
        view, listed = views[name], pd.Index(variants["feature"][variants["view"] == name])
        absent = source.variants.index.isin(listed.difference(view.values.columns))
        if len(snps := np.flatnonzero(absent)):
            added = source.variants.iloc[snps]
            counts = pd.DataFrame(source.counts(snps, cohort.people), cohort.people, added.index)
            features = pd.concat([view.features, added[view.features.columns]])
            views[name] = replace(view, values=view.values.join(counts), features=features)
    return Cohort(views, cohort.samples)


def name_genes(variants: pd.DataFrame, genes: Mapping[str, pd.Series]) -> None:
    """Add the column `gene`. It is empty for a SNP that no annotation places."""
    pairs = [(snp, genes[view].get(snp, snp)) for view, snp in variants[_KEYS].to_numpy()]
    variants["gene"] = ["" if gene == snp else gene for snp, gene in pairs]


def _add_members(result: ResultData, snps: pd.DataFrame) -> None:
    """List the SNPs as members. A SNP's loading is its correlation with the module's score."""
    added = snps[["module", *_KEYS, "probability"]].assign(
        direction=np.where(snps["r"] < 0, "down", "up"),
        loading=snps["r"].astype(np.float32),
        core=True,
    )
    parts = [part for part in (result[MEMBERS], added) if len(part)] or [result[MEMBERS]]
    members = pd.concat(parts).drop_duplicates(["module", *_KEYS])
    members = members.reindex(columns=result[MEMBERS].columns)
    modules = pd.Index(result[MODULES]["module"])
    view_order = pd.Index(result[LOADINGS]["view"].unique()).get_indexer(members["view"])
    keys = -members["loading"].abs(), view_order, modules.get_indexer(members["module"])
    result[MEMBERS] = members.iloc[np.lexsort(keys)]
    counts = members["module"].value_counts().reindex(modules, fill_value=0)
    result[MODULES]["members"] = counts.to_numpy()


def _add_loadings(result: ResultData, snp_views: pd.Series) -> None:
    """Copy the loadings of these views' members to `loadings`, with new rows for pruned SNPs."""
    members, loadings = result[MEMBERS], result[LOADINGS].set_index(_KEYS)
    snps = members[members["view"].isin(snp_views)]
    added = snps.pivot(index=_KEYS, columns="module", values="loading")
    loadings = loadings.reindex(loadings.index.union(added.index, sort=False), fill_value=0)
    loadings.update(added.astype(np.float32))
    views = pd.Index(result[LOADINGS]["view"].unique())
    view_order = views.get_indexer(loadings.index.get_level_values(0))
    result[LOADINGS] = loadings.iloc[np.argsort(view_order, kind="stable")].reset_index()
