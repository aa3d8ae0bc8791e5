"""What the modules are and where they hold: the summary figure, pooled links, risk and hubs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
from alois.interpret.enrichment import CELL_TYPE
from alois.interpret.genetic_risk import GENETIC_RISK
from alois.interpret.inference.pooling import (
    COHORT_EFFECTS,
    META_ANALYSIS,
    PRESERVATION,
    disagreements,
)
from alois.interpret.report.inference import plots
from alois.interpret.report.inference.sentences import comparison_text, module_labels
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.sentences import Q_THRESHOLD
from alois.interpret.schema import ASSOCIATIONS, ENRICHMENT, HUB_EDGES, MODELS, MODULES
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.drawing.labels import widest
from alois.report.drawing.layout import Layout
from alois.report.drawing.sheet import Key, Sheet
from alois.report.style import DOWN, MUTED, SMALL, UP, as_hex, ink_on, shorten, signed_shades
from alois.report.wording import distinct_names, list_text, number_text, stated
from alois.stats.effects import NUMBER, TWO_GROUPS
from alois.stats.significance import ALPHA

_MAX_MODULES, _MAX_COLUMNS, _FORESTS, _FOREST_ROWS = 30, 10, 4, 25  # that fit a page
_ROW, _PITCH, _GAP = 0.19, 0.24, 0.14  # inches
_STRONGEST = 10  # the -log10 p, or the Zsummary, that takes the darkest colour
_MIN_EDGE_R = 0.3


def findings(result: ModuleResult) -> list[str]:
    """The summary's sentences on pooled links, preservation and genetic risk."""
    sentences, labels = [], module_labels(result)
    if result.has(META_ANALYSIS):
        passed = significant(result[META_ANALYSIS])
        for row in passed.head(1).itertuples():
            size = plots.interval_text(row.effect, row.low, row.high, " (95% CI {} to {}; ")
            sentences.append(
                f"{comparison_text(row)}, pooled over {row.cohorts} cohorts with {row.n:,} "
                f"samples. The {row.measure} per SD of {labels[row.module]} is {size}"
                f"{stated('q', row.q)}; I² = {row.i2:.0%})."
                + f" {count_text(len(passed) - 1, 'more pooled link')} at {Q_THRESHOLD}."
                * (len(passed) > 1)
            )
        sentences += [f"No link holds when the cohorts are pooled ({Q_THRESHOLD})."] * passed.empty
        differing = disagreements(result[META_ANALYSIS])
        for row in differing[~differing.index.isin(passed.index)].head(1).itertuples():
            sentences.append(f"{labels[row.module]}: {disagreement_text(result, row)}")
    if result.has(GENETIC_RISK):
        passed = significant(result[GENETIC_RISK]).drop_duplicates("module")
        named = list_text(
            (
                f"{r.module} ({', '.join(r.genes.split(', ')[:3])}; {stated('q', r.q)})"
                for r in passed.itertuples()
            ),
            4,
        )
        sentences.append(
            f"Genetic risk is enriched in {named or f'no {result.noun} ({Q_THRESHOLD})'}."
        )
    return sentences


def disagreement_text(result: ModuleResult, row: Any) -> str:
    """How a link that fails when pooled varies between the cohorts."""
    parts = result.rows_of(COHORT_EFFECTS, row.module)
    sizes = parts["effect"][(parts["outcome"] == row.outcome) & (parts["contrast"] == row.contrast)]
    return (
        f"The cohorts disagree on {row.contrast or row.outcome} (I² = {row.i2:.0%}). The "
        f"{row.measure} runs from {number_text(sizes.min(), 2)} to {number_text(sizes.max(), 2)}, "
        f"and is not significant when pooled ({stated('q', row.q)})."
    )


def summary_figure(result: ModuleResult) -> list[Block]:
    """Every module against the traits, cell types, genetic risk and cohorts, if there are any."""
    groups = {title: rows for title, rows in _evidence(result).items() if len(rows)}
    if not groups:
        return []
    caption = (
        f"Each {result.noun} against the traits, by the adjusted models where there are any, and "
        "whatever else was tested. Red is a higher score, or markers that rise with it, and blue "
        "the reverse. Colour is darkest at p = 1e-10, or a Zsummary of 10. A dot marks "
        f"{Q_THRESHOLD}, or a Zsummary over 2."
    )
    return [Plot("summary", caption, partial(_draw_summary, result, groups, None))]


def lead_figure(result: ModuleResult, featured: dict[str, str]) -> Plot | None:
    """The same of the named modules, with only the columns in which one passed."""
    groups = {}
    for title, rows in _evidence(result).items():
        rows = rows[rows["module"].isin(list(featured))]
        if len(rows := rows[rows["column"].isin(rows["column"][rows["passed"]])]):
            groups[title] = rows
    caption = (
        f"The leading {result.noun}s at a glance. Red rises with the score and blue falls, and a "
        "darker cell has a smaller p-value. A dot marks a significant link."
    )
    draw = partial(_draw_summary, result, groups, featured)
    return Plot("leading", caption, draw) if groups else None


def _evidence(result: ModuleResult) -> dict[str, pd.DataFrame]:
    """For each group of columns, rows of module, column, signed strength and whether it passed."""

    def tested(
        rows: pd.DataFrame, column: pd.Series | str, sign: pd.Series | float
    ) -> pd.DataFrame:
        strength = -np.log10(rows["p"].astype(float).clip(1e-300)) * np.sign(sign)
        found = rows.assign(column=column, strength=strength, passed=rows["q"] < ALPHA)
        return found.dropna(subset="strength").sort_values("p", kind="stable")

    def compared(rows: pd.DataFrame) -> pd.Series:
        return pd.Series(list(map(comparison_text, rows.itertuples())), rows.index, object)

    models, sets, risk = result.get(MODELS), result.fitted.get(ENRICHMENT), result.get(GENETIC_RISK)
    # Covariates of the models, such as age, have only their own tests.
    alone = result.get(ASSOCIATIONS).rename(columns={"covariate": "outcome"})
    alone = alone.assign(contrast=alone.get("contrast", ""))  # format 1 has none
    alone = alone[
        ~alone["outcome"].isin(models["outcome"]) & alone["measure"].isin([TWO_GROUPS, NUMBER])
    ]
    parts = models.assign(effect=models.get("statistic", models["coefficient"])), alone
    models = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    cells = sets[sets["source"] == CELL_TYPE] if "source" in sets else sets[:0].assign(direction="")
    effects, kept = result.get(COHORT_EFFECTS), result.get(PRESERVATION).dropna(subset="z_summary")
    effects = effects.merge(result.get(META_ANALYSIS)[["outcome", "contrast"]].head(1))
    linked = f"By cohort: {compared(effects).iloc[0]}" if len(effects) else "By cohort"
    return {
        "Traits": tested(models, compared(models), models["effect"].astype(float)),
        "Cell types": tested(
            cells, cells["gene_set"].astype(object), (cells["direction"] == "up") - 0.5
        ),
        "Risk": tested(risk, "Genetic risk", 1),
        linked: tested(
            effects,
            effects["cohort"],
            effects["coefficient"].astype(float),
        ),
        "Preserved": kept.assign(
            column=kept["cohort"], strength=kept["z_summary"].clip(0), passed=kept["z_summary"] > 2
        ),
    }


def _draw_summary(
    result: ModuleResult,
    groups: dict[str, pd.DataFrame],
    only: dict[str, str] | None,
    layout: Layout,
) -> Sheet:
    best = pd.concat(rows.loc[rows["passed"], ["module", "strength"]] for rows in groups.values())
    linked = set(best["module"])
    chosen = sorted(result.modules, key=lambda module: module not in linked)[:_MAX_MODULES]
    names = only or {
        m: result.fitted.row(MODULES, m).get("name", "") for m in result.modules if m in chosen
    }
    modules, labels = list(names), [f"{m}  {shorten(name, 80)}" for m, name in names.items()]
    columns = {
        title: sorted(rows["column"].unique()[:_MAX_COLUMNS]) for title, rows in groups.items()
    }
    count = sum(map(len, columns.values()))
    left = (
        widest(
            labels,
            SMALL,
            max(0.38 * layout.width, 0.9 * layout.width - _PITCH * count - _GAP * len(groups)),
        )
        + 0.12
    )
    pitch = min(_PITCH, (layout.width - left - _GAP * len(groups)) / count)
    top = (
        widest((name for names in columns.values() for name in names), SMALL, 1.2 if only else 1.8)
        + 0.12
    )
    bottom = top + _ROW * len(modules)
    sheet, down = (
        Sheet(max(left + pitch * count + _GAP * len(groups), 2.6), bottom + 0.55),
        top + _ROW * (np.arange(len(modules)) + 0.5),
    )
    for y, label in zip(down, labels, strict=True):
        sheet.text(0.04, y, label, left - 0.1, SMALL)
    for title, rows in groups.items():
        rows = rows.drop_duplicates(["module", "column"])
        rows = rows[rows["module"].isin(modules) & rows["column"].isin(columns[title])]
        across = left + pitch * (np.arange(len(columns[title])) + 0.5)
        x, y = (
            across[pd.Index(columns[title]).get_indexer(rows["column"])],
            down[pd.Index(modules).get_indexer(rows["module"])],
        )
        colors = signed_shades((rows["strength"].to_numpy(float) / _STRONGEST).clip(-1, 1))
        sheet.boxes(
            x - pitch / 2 + 0.008,
            y - _ROW / 2 + 0.008,
            x + pitch / 2 - 0.008,
            y + _ROW / 2 - 0.008,
            as_hex(colors),
        )
        if (passed := rows["passed"].to_numpy(bool)).any():
            sheet.dots(x[passed], y[passed], [ink_on(color) for color in colors[passed]], 2.6)
        for at, name in zip(across, columns[title], strict=True):
            sheet.text(at, top - 0.05, name, top - 0.1, SMALL, turn=90, lines=1 + (pitch >= _PITCH))
        width = pitch * len(across)
        sheet.lines(left, bottom + 0.05, left + width, bottom + 0.05, MUTED)
        sheet.text(
            left + width / 2,
            bottom + 0.28,
            title,
            max(width + _GAP - 0.04, widest(title.split(), 6.5, 0.45)),
            6.5,
            align="center",
            lines=3,
            color=MUTED,
        )
        left += width + _GAP
    return sheet


def sections(result: ModuleResult) -> list[Section]:
    """The sections on pooled links and on genetic risk."""
    blocks, labels = list[Block](), module_labels(result)
    if result.has(META_ANALYSIS):
        pooled, panels = result[META_ANALYSIS], []
        cohorts = int(pooled["cohorts"].max())
        room = min(_FORESTS, 2 * _FOREST_ROWS // (cohorts + 5))  # a title and axis take five rows
        for number in range(max(min(len(significant(pooled)), room), 1)):
            row = pooled.iloc[[number]]
            parts = (
                result[COHORT_EFFECTS]
                .merge(row[["module", "outcome", "contrast"]])
                .head(_FOREST_ROWS)
            )
            sign = row["effect"] - (row["measure"] != plots.SLOPE)
            rows = pd.concat(
                [
                    parts.assign(module=parts["cohort"]),
                    row.assign(module="Pooled", coefficient=sign),
                ]
            )
            first = row.iloc[0]
            panels.append(
                (
                    f"{labels[first['module']]}, {comparison_text(first)} (I² = {first['i2']:.0%})",
                    rows.assign(note=""),
                )
            )
        names = {name: name for _, rows in panels for name in rows["module"]}
        caption = (
            "The clearest links in each cohort alone, and pooled with random effects. Lines are "
            "95% intervals."
        ) + f" Only {_FOREST_ROWS} of the cohorts are drawn." * (cohorts > _FOREST_ROWS)
        blocks += [
            Plot("meta_analysis", caption, partial(plots.forest, panels, names)),
            Table(pooled.drop(columns=["tau2", "n"]), "The pooled links.", META_ANALYSIS.name, 60),
        ]
    if result.has(PRESERVATION):
        table = result[PRESERVATION].pivot(index="module", columns="cohort", values="z_summary")
        table = table.reindex(result.modules).rename_axis(columns=None).reset_index()
        caption = (
            "Zsummary in each cohort. Above 2 is moderate evidence of preservation, and above 10 "
            "strong."
        )
        blocks.append(Table(table, caption, PRESERVATION.name))
    risk = (
        [
            Table(
                result[GENETIC_RISK], "Genetic risk among the central genes.", GENETIC_RISK.name, 60
            )
        ]
        if result.has(GENETIC_RISK)
        else []
    )
    return [Section("Across cohorts", blocks), Section("Genetic risk", risk)]


def hub_network(result: ModuleResult, module: str) -> list[Block]:
    """The picture of one module's hubs, if it has enough."""
    edges, members = result.rows_of(HUB_EDGES, module), result.leading_members(module)
    if len(edges) < 3:
        return []
    caption = (
        f"The hubs of {module}: larger dots follow its score more closely. Lines join those that "
        f"correlate beyond {_MIN_EDGE_R}, thicker the more they do."
    )
    return [Plot(f"{module}_hubs", caption, partial(_draw_hubs, members[members["hub"]], edges))]


def _draw_hubs(hubs: pd.DataFrame, edges: pd.DataFrame, layout: Layout) -> Sheet:
    hubs = hubs.assign(rises=hubs["kme"] > 0).sort_values(["rises", "view"], kind="stable")
    labels = distinct_names(hubs["label"], hubs["view"])
    room = widest(labels, SMALL, max(0.6, (layout.width - 2.2) / 2))
    sheet = Sheet(2 * room + 2.2, 2.55)
    keys = [Key("rises with the score", UP), Key("falls", DOWN)]
    top, angle = sheet.legend(0.1, 0.03, keys), 2 * np.pi * (np.arange(len(hubs)) + 0.5) / len(hubs)
    x, y = sheet.width / 2 + 0.95 * np.sin(angle), top + 1.15 - 0.95 * np.cos(angle)
    places = {hub: i for i, hub in enumerate(zip(hubs["view"], hubs["feature"], strict=True))}
    for edge in edges[edges["r"].abs() > _MIN_EDGE_R].itertuples():
        a, b = places[edge.view, edge.feature], places[edge.other_view, edge.other_feature]
        sheet.lines(x[a], y[a], x[b], y[b], MUTED, 1.6 * edge.r**2, alpha=0.5)
    sheet.bubbles(x, y, np.where(hubs["rises"], UP, DOWN), 4 + 8 * hubs["kme"].abs())
    for across, down, label in zip(x, y, labels, strict=True):
        is_right = across >= sheet.width / 2
        outward = 0.1 * (down - top - 1.15)
        sheet.text(
            across + (0.11 if is_right else -0.11),
            down + outward,
            label,
            room,
            SMALL,
            align="left" if is_right else "right",
        )
    return sheet
