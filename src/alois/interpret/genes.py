"""The mapping of features to genes, and its match with the genes of an annotation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alois.core.data.annotations import (
    Annotations,
    chromosome_names,
    first_symbols,
    flag_dates,
    fold,
)
from alois.core.data.kinds import ViewKind
from alois.core.data.views import View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.annotations.built_in import symbols_of

MIN_MATCH = 0.05  # share of names in common; fewer may agree by coincidence
_STRATA, _MIN_STRATUM = 8, 100  # of expression, and the genes in each
_POSITION_IN_NAME = r"(?i)^((?:chr)?(?:\d\d?|X|Y|MT?))[:_](\d+)(?:$|[:_][ACGT])"


@dataclass(frozen=True)
class GeneLists:
    """One view's measured genes, and those of each module. A gene counts once."""

    view: str
    genes: pd.Index  # sorted, as the user spells them
    features_per_gene: np.ndarray
    expression_strata: np.ndarray  # genes of like mean expression have one number
    members: dict[str, np.ndarray]  # module to sorted positions in `genes`
    central: dict[tuple[str, str], np.ndarray]  # the same of its central members, by direction

    @classmethod
    def of(
        cls, view: str, genes: pd.Series, members: pd.DataFrame, expression: pd.Series | None = None
    ) -> "GeneLists":
        """Make the lists, given the gene of every modelled feature of the view that has one.

        `expression` holds the features' means. A factor model's members are central if their
        loading is at least half of the 95th percentile of their module's.
        """
        codes, names = pd.factorize(genes, sort=True)
        own = members[members["view"] == view]
        own = own.assign(code=pd.Series(codes, genes.index).reindex(own["feature"]).to_numpy())
        own = own.dropna(subset="code").astype({"code": int})
        central = own if "direction" in own else own.assign(direction="")
        if "probability" in own and len(own):
            sizes = own["loading"].abs()
            central = central[sizes >= sizes.groupby(own["module"]).transform("quantile", 0.95) / 2]
        strata = np.zeros(len(names), int)
        if expression is not None and (count := min(len(names) // _MIN_STRATUM, _STRATA)) > 1:
            ranks = expression.reindex(genes.index).groupby(codes).max().rank(pct=True).fillna(0)
            strata = np.ceil(ranks.to_numpy() * count).astype(int)
        return cls(
            view,
            names,
            np.bincount(codes),
            strata,
            {module: np.unique(part) for module, part in own.groupby("module", sort=False)["code"]},
            {
                key: np.unique(part)
                for key, part in central.groupby(["module", "direction"], sort=False)["code"]
            },
        )

    def central_by_module(self) -> dict[str, np.ndarray]:
        """Each module's central genes, of either direction."""
        joined: dict[str, np.ndarray] = {}
        for (module, _), codes in self.central.items():
            joined[module] = np.union1d(joined.get(module, codes), codes)
        return joined


def map_features(
    views: Mapping[str, View], annotations: Annotations, window: float, ledger: Ledger
) -> dict[str, pd.Series]:
    """For each view, feature to gene. A feature without a gene is absent."""
    gene_map, positions = annotations.gene_map, annotations.gene_positions
    by_map = {n: _by_map(view, gene_map) for n, view in views.items() if gene_map is not None}
    by_position = {
        n: _nearest_genes(v, positions, window) for n, v in views.items() if positions is not None
    }
    if gene_map is not None and not any(map(len, by_map.values())):
        _refuse_unused_map(views, annotations, gene_map)
    if positions is not None and not any(map(len, by_position.values())):
        _refuse_unused_positions(views, positions)
    genes_by_view = {}
    for name, view in views.items():
        routes = {"--gene-map": by_map.get(name), "--gene-positions": by_position.get(name)}
        taken = [
            (flag, genes) for flag, genes in routes.items() if genes is not None and len(genes)
        ]
        route, genes = taken[0] if taken else (None, _given_genes(view))
        genes_by_view[name] = _one_spelling(_as_symbols(genes, view, annotations))
        if route:
            ledger.note(
                f"{route} takes {len(genes):,} of the {view.values.shape[1]:,} features of "
                f"'{name}' to {genes_by_view[name].nunique():,} genes."
            )
        if annotations.gene_sets is not None or annotations.network is not None:
            flag_dates(genes, f"'{name}'", ledger)
    return genes_by_view


def matching_views(genes: Mapping[str, pd.Series], known: pd.Index, label: str) -> dict[str, int]:
    """The views whose genes occur in a file, each with the number of genes in common."""
    shared = {}
    for name, mapped in genes.items():
        measured = fold(mapped.unique())
        count = int(measured.isin(known).sum())
        if count >= max(2, MIN_MATCH * min(len(measured), len(known))):
            shared[name] = count
    if not shared:
        names = "; ".join(f"'{n}' has {a_few(g.unique(), 4)}" for n, g in genes.items())
        raise InputError(
            f"{label} matches almost none of the measured genes. It has {a_few(known, 4)}, while "
            f"{names}. Use the same kind of name on both sides: --gene-map takes probes and other "
            "ids to gene symbols, and --gene-positions does so for SNPs."
        )
    return shared


def _as_symbols(genes: pd.Series, view: View, annotations: Annotations) -> pd.Series:
    """Where the genes are accessions or Ensembl's ids, the symbols of those that are known."""
    if view.kind == ViewKind.GENOTYPE or (symbols := symbols_of(genes)).empty:
        return genes
    # Gene sets or a network that go by those ids are matched by them.
    theirs = [annotations.gene_sets.genes] if annotations.gene_sets else []
    theirs += [annotations.network.proteins] if annotations.network else []
    if any(fold(genes).isin(known).sum() > fold(symbols).isin(known).sum() for known in theirs):
        return genes
    return symbols.reindex(genes.index).fillna(genes)


def _given_genes(view: View) -> pd.Series:
    """The genes that the view's file gave, or else the features' names."""
    names = view.values.columns
    if "gene" in view.features:
        given = first_symbols(view.features["gene"])
        if len(given) >= MIN_MATCH * len(names):
            return given
    # A FASTA header reads `sp|P02649|APOE_HUMAN`.
    return first_symbols(pd.Series(names.str.replace(r"^(sp|tr)\|", "", regex=True), names, object))


def _by_map(view: View, gene_map: pd.Series) -> pd.Series:
    names = view.values.columns.to_series()
    # R puts an X before a name that starts with a digit, and Ensembl ids may carry a version.
    loose = gene_map.set_axis(_normalised_ids(gene_map.index.to_series()))
    loose = loose[~loose.index.duplicated(keep=False)]
    genes = names.map(gene_map).astype(object)
    genes = genes.where(genes.notna(), _normalised_ids(names).map(loose)).dropna()
    return genes if len(genes) >= MIN_MATCH * min(len(names), len(gene_map)) else genes[:0]


def _normalised_ids(names: pd.Series) -> pd.Series:
    return names.str.upper().str.replace(r"^X(?=\d)|(?<=\d{11})\.\d+$", "", regex=True)


def _snp_positions(view: View) -> pd.DataFrame:
    if {"chromosome", "position"} <= set(view.features):
        positions = view.features[["chromosome", "position"]].dropna()
    else:
        positions = view.values.columns.to_series().str.extract(_POSITION_IN_NAME).dropna()
    chromosome, position = (positions.iloc[:, column] for column in range(2))
    return pd.DataFrame(
        {"chromosome": chromosome_names(chromosome), "position": pd.to_numeric(position)}
    )


def _nearest_genes(view: View, ranges: pd.DataFrame, window: float) -> pd.Series:
    """Each SNP's nearest gene. One gene only, or a cluster of related genes would enter as one."""
    nearest = []
    for chromosome, snps in _snp_positions(view).sort_values("position").groupby("chromosome"):
        genes, at = ranges[ranges["chromosome"] == chromosome], snps["position"].to_numpy()
        start, end = genes["start"].to_numpy(), genes["end"].to_numpy()
        first = np.searchsorted(at, start - window)
        counts = np.searchsorted(at, end + window, side="right") - first
        gene = np.repeat(np.arange(len(genes)), counts)
        snp = np.arange(counts.sum()) + np.repeat(first + counts - np.cumsum(counts), counts)
        candidates = {
            "gap": np.maximum(start[gene] - at[snp], at[snp] - end[gene]).clip(0),
            "length": (end - start)[gene],
            "gene": genes["gene"].to_numpy()[gene],
        }
        ranked = pd.DataFrame(candidates, snps.index[snp]).sort_values(list(candidates))
        nearest.append(ranked["gene"][~ranked.index.duplicated()])
    nearest = [part for part in nearest if len(part)]
    return pd.concat(nearest).sort_index() if nearest else pd.Series(dtype=object)


def _one_spelling(genes: pd.Series) -> pd.Series:
    spelling = {gene.upper(): gene for gene in sorted(set(genes), reverse=True)}
    return pd.Series([spelling[gene.upper()] for gene in genes], genes.index, dtype=object)


def _refuse_unused_map(
    views: Mapping[str, View], annotations: Annotations, gene_map: pd.Series
) -> None:
    # The map may be there for the names in the network or the gene ranges, which it has renamed.
    if annotations.map_was_used:
        return
    examples = "; ".join(f"'{n}' has {a_few(v.values.columns, 4)}" for n, v in views.items())
    raise InputError(
        f"--gene-map names almost none of the features. It has {a_few(gene_map.index, 4)}, while "
        f"{examples}. Give the annotation of the platform that was measured."
    )


def _refuse_unused_positions(views: Mapping[str, View], ranges: pd.DataFrame) -> None:
    measured = sorted({c for view in views.values() for c in _snp_positions(view)["chromosome"]})
    if not measured:
        raise InputError(
            "--gene-positions needs the SNPs' positions, and no view has them. Give genotypes as "
            "a PLINK .bed or a VCF, name SNPs like 19:45411941, or use --gene-map instead."
        )
    raise InputError(
        f"No SNP lies near a gene of --gene-positions, whose chromosomes are "
        f"{a_few(ranges['chromosome'].unique(), 4)}; the SNPs' are {a_few(measured, 4)}. "
        "Check the genome build, or widen --gene-window."
    )
