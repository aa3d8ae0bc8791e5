"""The scan's tables, and its SNPs in the tables of members and loadings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.modules.scanning import ViewScan
from alois.core.data.genotypes import SnpSource
from alois.core.data.views import Cohort
from alois.core.result import ResultData
from alois.genetics.design import GeneticDesign
from alois.genetics.loci import COLUMNS, Scanned
from alois.stats.significance import ALPHA

PLOTTED_MODULES, BACKGROUND, QUANTILES = 6, 2000, 150
_KEYS = ["view", "feature"]


def add_genetics(result: ResultData, design: GeneticDesign, scans: Sequence[ViewScan]) -> None:
    if (genetics := design.genetics) is None:
        return
    genetics.save_in(result)
    tables, sizes = result.tables, genetics.families.value_counts()
    tables["relatives"] = genetics.relatives_table()
    if design.ancestry.shape[1]:
        genotyped = design.ancestry[design.ancestry.index.isin(genetics.people)]
        tables["ancestry"] = genotyped.rename_axis("sample").reset_index()
    result.summary["genetics"] = {
        "ancestry_components": design.ancestry.shape[1],
        "markers": len(genetics.ancestry.snps),
        "related_people": sizes[sizes > 1].sum(),
        "scanned_alone": design.scanned_alone,
        "scans": [
            {
                "view": scan.scanner.view,
                "snps": scan.scanner.snps,
                "threshold": scan.threshold,
                "feature_views": scan.feature_views,
            }
            for scan in scans
        ],
    }
    if not scans:
        return
    tables["feature_variants"] = pd.concat([scan.feature_variants for scan in scans])
    names = list(tables["modules"]["module"])
    each = [(m, scan, one) for scan in scans for m, one in zip(names, scan.modules, strict=True)]
    parts = [one.variants.assign(module=module) for module, _, one in each if len(one.variants)]
    if not parts:
        tables["variants"] = pd.DataFrame(columns=COLUMNS)
        return
    variants = pd.concat(parts)
    findings = tables["modules"]["module"][tables["modules"]["q"] < ALPHA]
    variants.loc[~variants["module"].isin(findings), "role"] = ""
    # In a panel, the joint fit has already weighed each SNP against its neighbours.
    listed = variants["view"].isin(design.scanned_alone) | (variants["role"] != "credible set")
    _add_members(tables, variants[(variants["role"] != "") & listed])
    tables["variants"] = variants[COLUMNS]
    tables["inflation"] = pd.DataFrame(
        [
            (module, s.scanner.view, s.scanner.snps, one.inflation)
            for module, s, one in each
            if one.inflation
        ],
        columns=["module", "view", "snps", "inflation"],
    )
    plotted = sorted(
        [entry for entry in each if entry[2].inflation], key=lambda entry: entry[2].least_p
    )
    plotted = [e for e in plotted if e[2].least_p < e[1].threshold][:PLOTTED_MODULES] or plotted[:1]
    for name, points in [("manhattan", _manhattan), ("qq", _quantiles)] * bool(plotted):
        tables[name] = pd.concat(
            points(one, scan.scanner.genetics.sources[scan.scanner.view]).assign(
                module=module, view=scan.scanner.view
            )
            for module, scan, one in plotted
        )


def with_listed_snps(cohort: Cohort, design: GeneticDesign, variants: pd.DataFrame) -> Cohort:
    """The cohort, with the counts of the listed SNPs that pruning kept out of its views."""
    views = dict(cohort.views)
    for name, source in design.genetics.sources.items() if design.genetics else ():
        view = views[name]
        absent = pd.Index(variants["feature"][variants["view"] == name]).difference(
            view.values.columns
        )
        if len(which := np.flatnonzero(source.variants.index.isin(absent))):
            added = source.variants.iloc[which]
            counts = pd.DataFrame(source.counts(which, cohort.people), cohort.people, added.index)
            features = pd.concat([view.features, added[view.features.columns]])
            views[name] = replace(view, values=view.values.join(counts), features=features)
    return Cohort(views, cohort.samples)


def name_genes(variants: pd.DataFrame, genes: Mapping[str, pd.Series]) -> None:
    """A SNP that no annotation places is its own gene, and gets none here."""
    near = [genes[view].get(snp, snp) for view, snp in variants[_KEYS].to_numpy()]
    variants["gene"] = [g * (g != snp) for g, snp in zip(near, variants["feature"], strict=True)]


def _add_members(tables: dict[str, pd.DataFrame], snps: pd.DataFrame) -> None:
    added = snps[["module", *_KEYS, "probability"]].assign(
        direction=np.where(snps["r"] < 0, "down", "up"), loading=snps["r"].astype(np.float32)
    )
    parts = [part for part in (tables["members"], added) if len(part)] or [tables["members"]]
    members = (
        pd.concat(parts)
        .drop_duplicates(["module", *_KEYS])
        .reindex(columns=tables["members"].columns)
    )
    modules, views = tables["modules"]["module"], tables["loadings"]["view"].unique()
    ranks = (
        pd.Index(modules).get_indexer(members["module"]),
        pd.Index(views).get_indexer(members["view"]),
    )
    tables["members"] = members = members.iloc[
        np.lexsort((-members["loading"].abs(), *ranks[::-1]))
    ]
    tables["modules"]["members"] = (
        members["module"].value_counts().reindex(modules, fill_value=0).to_numpy()
    )
    loadings = tables["loadings"].set_index(_KEYS)
    sizes = members[members["view"].isin(snps["view"])].pivot(
        index=_KEYS, columns="module", values="loading"
    )
    loadings = loadings.reindex(loadings.index.union(sizes.index, sort=False), fill_value=0)
    loadings.update(sizes.astype(np.float32))
    order = np.argsort(
        pd.Index(views).get_indexer(loadings.index.get_level_values(0)), kind="stable"
    )
    tables["loadings"] = loadings.iloc[order].reset_index()


def _manhattan(scanned: Scanned, source: SnpSource) -> pd.DataFrame:
    """The leading SNPs, and an even sample of the rest."""
    parts = (
        scanned.candidates.nsmallest(BACKGROUND),
        scanned.sample.iloc[:: 1 + len(scanned.sample) // BACKGROUND],
    )
    p = pd.concat(parts).groupby(level=0).min()
    places = source.variants.iloc[p.index].reindex(columns=["chromosome", "position"])
    columns = {
        "chromosome": places["chromosome"].to_numpy(object),
        "order": p.index,
        "p": p.to_numpy(),
    }
    return pd.DataFrame(columns)


def _quantiles(scanned: Scanned, source: SnpSource) -> pd.DataFrame:
    """Exact in the tail, and from the sample elsewhere."""
    snps, tail = len(source.variants), np.sort(scanned.candidates)
    ranks = np.unique(np.geomspace(1, snps, QUANTILES).astype(int))
    expected = (ranks - 0.5) / snps
    observed = np.quantile(scanned.sample, expected)
    observed[ranks <= len(tail)] = tail[ranks[ranks <= len(tail)] - 1]
    return pd.DataFrame({"expected": expected, "observed": observed})
