"""The report's section on genotypes: its sentences, and the figures of ancestry and the scans."""

from functools import partial

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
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
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import Panel, grid, histogram
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box
from alois.report.drawing.sheet import Sheet
from alois.report.privacy import PublicResult
from alois.report.style import GREY, MUTED, UP, shorten
from alois.report.wording import list_text, stated


def ancestry(table: pd.DataFrame, layout: Layout) -> Sheet:
    """Scatter plots of the leading components of ancestry, or a histogram of a single one."""
    scores = table.iloc[:, 1:]
    sheet, cells = grid(layout, max(1, min(3, scores.shape[1] // 2)), 3, 2.8, least=2.6)
    if scores.shape[1] == 1:
        first = scores.iloc[:, 0]
        histogram(sheet, cells[0], first, Axis(first, "Ancestry component 1"), "People", 40)
        return sheet
    for pair, cell in enumerate(cells):
        x, y = scores.iloc[:, 2 * pair], scores.iloc[:, 2 * pair + 1]
        panel = Panel(sheet, cell, *(Axis(one, str(one.name).capitalize()) for one in (x, y)))
        panel.dots(x, y, MUTED, 2.5, alpha=0.5)
    return sheet


def scan(
    points: pd.DataFrame,
    quantiles: pd.DataFrame,
    threshold: float,
    inflation: float,
    title: str,
    layout: Layout,
) -> Sheet:
    """A Manhattan plot, with its quantile plot beside it or, in a narrow column, under it."""
    width, height, side = layout.width, 2.5, 2.4
    if width > 6:
        sheet, cell = Sheet(width, height), Box(0, width - side, 0, height)
        square = Box(width - side, width, 0, height)
    else:
        sheet, cell = Sheet(width, height + side), Box(0, width, 0, height)
        square = Box(0, side, height, height + side)
    (codes, chromosomes), order = pd.factorize(points["chromosome"]), points["order"].to_numpy()
    strength, line = -np.log10(points["p"].to_numpy().clip(1e-300)), -np.log10(threshold)
    x = Axis(order, "SNP", margin=0.01, whole=True)
    if all(chromosomes):
        spans = (order[codes == code] for code in range(len(chromosomes)))
        middles = [(span.min() + span.max()) / 2 for span in spans]
        ticks = {at: shorten(name, 4) for at, name in zip(middles, chromosomes, strict=True)}
        x = Axis(order, "Chromosome", ticks, margin=0.01)
    panel = Panel(
        sheet, cell, x, Axis((0, line, strength.max()), "-log10 p by ranks", floor=True), title
    )
    colors = np.where(strength > line, UP, np.where(codes % 2, GREY, MUTED))
    panel.dots(order, strength, colors, 2.5)
    panel.level(line)
    expected, observed = (
        -np.log10(quantiles[column].to_numpy().clip(1e-300)) for column in ("expected", "observed")
    )
    x, y = Axis((0, expected.max()), "Expected -log10 p"), Axis((0, observed.max()), "Observed")
    panel = Panel(sheet, square, x, y, f"λ = {inflation:.2f}")
    panel.diagonal()
    panel.dots(expected, observed, MUTED, 2.5)
    return sheet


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
        holds = " that holds within the diagnostic groups" * any(
            scan.get("within_groups") for scan in facts["scans"]
        )
        lines.append(
            f"The scan of {snps} found {count}: {list_text(named, 4)}."
            if named
            else f"The scan of {snps} found no locus{holds}."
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
        blocks.append(Plot("ancestry", caption, partial(ancestry, result[ANCESTRY])))
    if len(leads := _leads(result)):
        caption = (
            "Independent signals. The effect is on the module's score, for one copy of the allele. "
            "The plots and the threshold use the p-value by ranks. The probability is that this "
            "SNP is the causal one, and not another in linkage."
        )
        filled = (leads.notna() & (leads != "")).any()
        blocks.append(Table(leads.loc[:, filled], caption, VARIANTS.name))
    if MANHATTAN in result:
        thresholds = {s["view"]: s["threshold"] for s in result.summary["genetics"]["scans"]}
        inflation = result[INFLATION].set_index(["module", "view"])["inflation"]
        quantiles = result[QQ].groupby(["module", "view"])
        by_number = result[MANHATTAN].sort_values("module", key=_number, kind="stable")
        groups = by_number.groupby(["module", "view"], sort=False)
        for number, (key, points) in enumerate(groups, 1):
            caption = (
                f"{key[0]} against the SNPs of {key[1]}: the leading ones, and a sample. "
                f"The line is the threshold. The inflation factor is {inflation[key]:.2f}."
            )
            if any(s.get("within_groups") for s in result.summary["genetics"]["scans"]):
                caption += " A peak is a locus only if it also holds within the diagnostic groups."
            own = leads[(leads["module"] == key[0]) & (leads["role"] == SnpRole.LEAD)]
            title = key[0] + f", led by {list_text(own['feature'], 2)}" * bool(len(own))
            limits = thresholds[key[1]], inflation[key]
            draw = partial(scan, points, quantiles.get_group(key), *limits, title)
            blocks.append(Plot(f"manhattan_qq_{number}", caption, draw))
    if len(result.get(FEATURE_VARIANTS)):
        columns = ["trait_view", "trait_feature", "feature", "chromosome", "position", "r", "p"]
        caption = "Single features with a significant SNP."
        blocks.append(Table(result[FEATURE_VARIANTS][columns], caption, FEATURE_VARIANTS.name))
    return Section("Genetics", blocks)


def _leads(result: PublicResult) -> pd.DataFrame:
    columns = ["module", "role", "feature", "gene", "chromosome", "position", "allele"]
    columns += ["frequency", "effect", "se", "p", "p_by_ranks", "probability"]
    variants = result.get(VARIANTS)
    is_lead = variants["role"].isin([SnpRole.LEAD, SnpRole.FURTHER_SIGNAL])
    return variants[is_lead].reindex(columns=columns, fill_value="")


def _number(modules: pd.Series) -> pd.Series:
    return modules.str.removeprefix("M").astype(int)
