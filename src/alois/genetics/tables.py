"""The tables and summary of the genetics stage."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from alois.core.result import ResultData
from alois.genetics.loci import TraitScan
from alois.genetics.people import Genetics
from alois.genetics.schema import (
    ANCESTRY,
    FEATURE_VARIANTS,
    INFLATION,
    MANHATTAN,
    QQ,
    RELATIVES,
    VARIANTS,
    SnpRole,
)
from alois.genetics.stage import ViewScan

# These bound the size of the page: plots, points of each kind in a Manhattan plot, and quantiles.
PLOTTED_SCANS, PLOTTED_SNPS, PLOTTED_QUANTILES = 6, 2000, 150

_ModuleScan = tuple[str, ViewScan, TraitScan]
_VARIANT_COLUMNS = [name for name in VARIANTS.column_names if name != "gene"]


def add_people_tables(result: ResultData, genetics: Genetics, ancestry: pd.DataFrame) -> None:
    """Add `relatives` and `ancestry`, and their counts to the summary."""
    result[RELATIVES] = genetics.relatives_table()
    if ancestry.shape[1]:
        genotyped = ancestry[ancestry.index.isin(genetics.people)]
        result[ANCESTRY] = genotyped.rename_axis("sample").reset_index()
    result.summary["genetics"] = {
        "ancestry_components": ancestry.shape[1],
        "markers": len(genetics.ancestry.snps),
        "related_people": genetics.has_relative.sum(),
    }


def add_scan_tables(
    result: ResultData, scans: Sequence[ViewScan], names: list[str], significant: Collection[str]
) -> pd.DataFrame:
    """Add the scan's tables, and return the SNPs that have a role, each with its correlation `r`.

    `names` are those of each scan's modules. Only the `significant` ones are said to have loci.
    """
    result.summary["genetics"]["scans"] = [
        {
            "view": scan.scanner.view,
            "snps": scan.scanner.snps,
            "threshold": scan.threshold,
            "feature_views": scan.feature_views,
            "within_groups": scan.scanner.within_groups is not None,
        }
        for scan in scans
    ]
    if not scans:
        return pd.DataFrame()
    result[FEATURE_VARIANTS] = pd.concat([scan.feature_variants for scan in scans])
    by_module = [
        (name, scan, trait)
        for scan in scans
        for name, trait in zip(names, scan.modules, strict=True)
    ]
    parts = [t.variants.assign(module=name) for name, _, t in by_module if len(t.variants)]
    if not parts:
        result[VARIANTS] = pd.DataFrame(columns=_VARIANT_COLUMNS)
        return pd.DataFrame()
    variants = pd.concat(parts)
    variants.loc[~variants["module"].isin(significant), "role"] = SnpRole.NONE.value
    result[VARIANTS] = variants[_VARIANT_COLUMNS]
    _add_diagnostics(result, [(name, scan, t) for name, scan, t in by_module if t.inflation])
    return variants[variants["role"] != SnpRole.NONE]


def _add_diagnostics(result: ResultData, tested: list[_ModuleScan]) -> None:
    """Add the inflation of every scan, and the points to plot of the strongest."""
    result[INFLATION] = INFLATION.from_rows(
        (name, scan.scanner.view, scan.scanner.snps, trait.inflation)
        for name, scan, trait in tested
    )
    ranked = sorted(tested, key=lambda entry: entry[2].min_p)
    with_locus = [(name, scan, t) for name, scan, t in ranked if t.min_p < scan.threshold]
    if plotted := with_locus[:PLOTTED_SCANS] or ranked[:1]:
        for table, points in (MANHATTAN, _manhattan_points), (QQ, _qq_points):
            result[table] = pd.concat(
                points(trait, scan.scanner.source.variants).assign(
                    module=name, view=scan.scanner.view
                )
                for name, scan, trait in plotted
            )


def _manhattan_points(trait: TraitScan, variants: pd.DataFrame) -> pd.DataFrame:
    """The leading SNPs, and an even sample of the rest."""
    leading = trait.candidates.nsmallest(PLOTTED_SNPS)
    background = trait.sample.iloc[:: 1 + len(trait.sample) // PLOTTED_SNPS]
    p = pd.concat([leading, background]).groupby(level=0).min()
    chromosomes = variants.iloc[p.index].reindex(columns=["chromosome"])["chromosome"]
    columns = {"chromosome": chromosomes.to_numpy(object), "order": p.index, "p": p.to_numpy()}
    return pd.DataFrame(columns)


def _qq_points(trait: TraitScan, variants: pd.DataFrame) -> pd.DataFrame:
    """Quantiles of the p-values: exact in the tail, and from the sample elsewhere."""
    snps, tail = len(variants), np.sort(trait.candidates)
    ranks = np.unique(np.geomspace(1, snps, PLOTTED_QUANTILES).astype(int))
    expected = (ranks - 0.5) / snps
    observed = np.quantile(trait.sample, expected)
    observed[ranks <= len(tail)] = tail[ranks[ranks <= len(tail)] - 1]
    return pd.DataFrame({"expected": expected, "observed": observed})
