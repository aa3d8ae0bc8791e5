"""Whether a module's genes carry more genetic risk than genes of the same size and expression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.core.data.annotations import fold
from alois.core.schema import Column, Role, TableSchema
from alois.interpret.genes import GeneLists
from alois.stats.significance import benjamini_hochberg

DRAWS = 19_999
LOCUS_BASES = 1_000_000  # genes as near as this may share one association signal
_MIN_LOCI, _MIN_STRATUM = 5, 40
_STREAM = 28  # of the run's seed

GENETIC_RISK = TableSchema(
    "genetic_risk",
    "Each module's central genes in a view, against the scores of `--gene-scores`.",
    (
        Column("module", Role.NAME, "The module or signature."),
        Column("view", Role.NAME, "The view."),
        Column("loci", Role.COUNT, "The number of its genes with a score, with neighbours as one."),
        Column(
            "observed", Role.ESTIMATE, "Their mean z-score. For a list, the share of risk genes."
        ),
        Column("expected", Role.ESTIMATE, "The same among genes of like size and expression."),
        Column("p", Role.ESTIMATE, "The one-sided p-value, from random draws of such genes."),
        Column("q", Role.ESTIMATE, "Its Benjamini-Hochberg q-value."),
        Column("genes", Role.NAME, "Up to ten of its genes with the highest scores."),
    ),
)


def risk_table(views: Sequence[GeneLists], scores: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Test each module. Its genes at one locus count once, with their mean score."""
    rows = []
    for lists in views:
        genes = scores.reindex(fold(lists.genes)).assign(
            name=lists.genes, level=lists.expression_strata
        )
        genes = genes.reset_index(drop=True).dropna(subset="score")
        count = int(np.clip(len(genes) // (_MIN_STRATUM * genes["level"].nunique() or 1), 1, 5))
        sizes = (
            (genes["size"].groupby(genes["level"]).rank(pct=True) * count).apply(np.ceil).fillna(0)
        )
        genes["stratum"] = genes.groupby([genes["level"], sizes]).ngroup()
        pools = [part.to_numpy() for _, part in genes.groupby("stratum")["score"]]
        for module, central in lists.central_by_module().items():
            own = genes[genes.index.isin(central)].sort_values(["chromosome", "position"])
            is_near = (own["chromosome"] == own["chromosome"].shift()) & (
                own["position"].diff() < LOCUS_BASES
            )
            loci = own.groupby((~is_near).cumsum())
            if loci.ngroups < _MIN_LOCI:
                continue
            # The largest gene of a locus stands for it, which errs towards a higher expectation.
            strata = (
                own.sort_values("size", kind="stable")
                .groupby((~is_near).cumsum())["stratum"]
                .last()
            )
            rng, null = np.random.default_rng((seed, _STREAM)), np.zeros(DRAWS)
            for stratum, wanted in strata.value_counts().sort_index().items():
                null += rng.choice(pools[stratum], (wanted, DRAWS)).sum(axis=0)
            observed, null = loci["score"].mean().mean(), null / loci.ngroups
            p = (1 + (null >= observed - 1e-9).sum()) / (DRAWS + 1)
            leading = own[own["score"] > 0].nlargest(10, "score")["name"]
            rows.append(
                (module, lists.view, loci.ngroups, observed, null.mean(), p, p, ", ".join(leading))
            )
    table = GENETIC_RISK.from_rows(rows)
    return table.assign(q=benjamini_hochberg(table["p"].astype(float))).sort_values(
        "p", kind="stable"
    )
