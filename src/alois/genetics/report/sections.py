"""The report's section on genotypes, and its sentences."""

from functools import partial

import pandas as pd

from alois.core.plurals import count_text
from alois.genetics.report import figures
from alois.genetics.schema import (
    ANCESTRY,
    FEATURE_VARIANTS,
    INFLATION,
    MANHATTAN,
    QQ,
    VARIANTS,
    SnpRole,
)
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.report.wording import list_text, stated


def findings(result: PublicResult) -> list[str]:
    """The summary's sentences on loci, ancestry and relatives."""
    if not (facts := result.summary.get("genetics")):
        return []
    lines, leads = [], _leads(result)
    if facts["scans"]:
        snps = count_text(sum(scan["snps"] for scan in facts["scans"]), "SNP")
        first = leads[leads["role"] == SnpRole.LEAD].sort_values("p", kind="stable")
        named = [
            f"{shorten(row.feature)}{f' near {row.gene}' if row.gene else ''} with {row.module} "
            f"({stated('p', row.p)})"
            for row in first.itertuples()
        ]
        count = f"{len(first):,} {'locus' if len(first) == 1 else 'loci'}"
        lines.append(
            f"The scan of {snps} found {count}: {list_text(named, 4)}."
            if named
            else f"The scan of {snps} found no locus."
        )
    if count := facts["ancestry_components"]:
        lines.append(f"Ancestry ({count_text(count, 'component')}) was taken out of every view.")
    if related := facts["related_people"]:
        lines.append(f"{related:,} people have a relative in the cohort.")
    return lines


def section(result: PublicResult) -> Section:
    """The section on genotypes: ancestry, signals, and the plots of the scans."""
    blocks = list[Block]()
    if ANCESTRY in result:
        caption = "Each genotyped person on the leading components of ancestry."
        blocks.append(Plot("ancestry", caption, partial(figures.ancestry, result[ANCESTRY])))
    if len(leads := _leads(result)):
        caption = (
            "Independent signals. The effect is on the module's score, for one copy of the allele."
        )
        blocks.append(
            Table(leads.loc[:, (leads.notna() & (leads != "")).any()], caption, VARIANTS.name)
        )
    if MANHATTAN in result:
        thresholds = {s["view"]: s["threshold"] for s in result.summary["genetics"]["scans"]}
        inflation = result[INFLATION].set_index(["module", "view"])["inflation"]
        quantiles = result[QQ].groupby(["module", "view"])
        groups = result[MANHATTAN].groupby(["module", "view"], sort=False)
        for number, (key, points) in enumerate(groups, 1):
            caption = (
                f"{key[0]} against the SNPs of {key[1]}: the leading ones, and a sample. "
                f"The line is the threshold. The inflation factor is {inflation[key]:.2f}."
            )
            draw = partial(
                figures.scan,
                points,
                quantiles.get_group(key),
                thresholds[key[1]],
                inflation[key],
            )
            blocks.append(Plot(f"manhattan_qq_{number}", caption, draw))
    if len(result.get(FEATURE_VARIANTS)):
        columns = ["trait_view", "trait_feature", "feature", "chromosome", "position", "r", "p"]
        caption = "Single features with a significant SNP."
        blocks.append(Table(result[FEATURE_VARIANTS][columns], caption, FEATURE_VARIANTS.name))
    return Section("Genetics", blocks)


def _leads(result: PublicResult) -> pd.DataFrame:
    columns = ["module", "role", "feature", "gene", "chromosome", "position", "allele"]
    columns += ["frequency", "effect", "se", "p"]
    variants = result.get(VARIANTS)
    is_lead = variants["role"].isin([SnpRole.LEAD, SnpRole.FURTHER_SIGNAL])
    return variants[is_lead].reindex(columns=columns, fill_value="")
