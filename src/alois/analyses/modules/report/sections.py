"""The sections that only `modules` has."""

from functools import partial

import pandas as pd

from alois.analyses.modules.options import DEFAULT_METHOD
from alois.analyses.modules.report import figures, text
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.wording import number_text


def overview(result: ResultData) -> Section:
    tables, blocks = result.tables, list[Block]()
    if len(tables["modules"]) and tables["modules"]["p"].notna().any():
        caption = (
            "Each module's stability, against its association across views. A module at q = 1 was "
            "not found again once a view was held out, or says nothing of that view."
        )
        blocks.append(Plot("evidence", caption, partial(figures.evidence, tables["modules"])))
    if "rank" in tables:
        blocks.append(Plot("rank", text.rank_reason(result), partial(figures.rank, tables["rank"])))
    return Section("Evidence for the modules", blocks)


def coverage(result: ResultData) -> Section:
    table = Table(
        result.tables["coverage"], "The model's features that this cohort has.", "coverage"
    )
    return Section("Coverage", [table, *_reconstruction(result)])


def fit(result: ResultData) -> Section:
    tables = result.tables
    if tables["modules"].empty:
        return Section("The fit", [])
    ending = "converged after" if result.summary["converged"] else "stopped at its limit of"
    sweeps = count_text(len(tables["convergence"]), "sweep")
    caption = f"The factorisation {ending} {sweeps}."
    if result.settings["method"] == DEFAULT_METHOD:
        settled = "settled" if result.summary["converged"] else "had not settled"
        caption = (
            f"The sampler {settled} within {sweeps}: its objective, the length of a description "
            "of the data, should end as a level band."
        )
    blocks: list[Block] = [
        Plot("convergence", caption, partial(figures.convergence, tables["convergence"]))
    ]
    blocks += _reconstruction(result)
    if "penalty_search" in tables:
        search = tables["penalty_search"]
        caption = "Error under each set of penalties, relative to that of the features' means."
        blocks.append(Plot("penalty_search", caption, partial(figures.penalty_search, search)))
        best = search.sort_values("held_out_error", kind="stable")
        blocks.append(
            Table(best, "The penalties with the lowest held-out error.", "penalty_search", 15)
        )
    return Section("The fit", blocks)


def experiments(result: ResultData) -> Section:
    tables, blocks = result.tables, list[Block]()
    if "restart_study" in tables:
        study = tables["restart_study"]
        low, high = (number_text(x, 4) for x in study["relative_error"].agg(["min", "max"]))
        caption = f"Over {len(study)} random starts, relative error runs from {low} to {high}."
        blocks.append(Plot("restart_study", caption, partial(figures.restart_study, study)))
    if "noise_study" in tables:
        study = tables["noise_study"]
        caption = (
            "Simulated cohorts of the paper's size, not your data. Objectives are of different "
            "problems, so a lower one is no sign of a better method."
        )
        blocks += [
            _noise_verdict(study),
            Plot("noise_study", caption, partial(figures.noise_study, study)),
        ]
    if "ablation" in tables:
        changes = tables["ablation"]
        lost, gained = ((changes["change"] == kind).sum() for kind in ("lost", "gained"))
        caption = (
            f"Without orthogonality, from the same start, {lost:,} of {len(tables['members']):,} "
            f"members are lost and {gained:,} are gained."
        )
        blocks.append(
            Plot("ablation", caption, partial(figures.ablation, changes, tables["modules"]))
        )
        blocks += [Table(changes, "The members that change.", "ablation")] * bool(len(changes))
    return Section("The paper's experiments", blocks)


def _reconstruction(result: ResultData) -> list[Block]:
    tables = result.tables
    draw = partial(figures.reconstruction, tables["reconstructed_cells"], tables["reconstruction"])
    caption = (
        "Fit by view, on the scaled values. Explained is the share of variance around each "
        "feature's mean. The pooled correlation and relative error are the paper's figures; on its "
        "scale they also reward the features' means."
    )
    return [
        Plot("reconstruction", "A random sample of cells, against the model's values.", draw),
        Table(tables["reconstruction"], caption, "reconstruction"),
    ]


def _noise_verdict(study: pd.DataFrame) -> str:
    means = study.groupby("method", sort=False)[["recovery", "held_out_error"]].mean()
    recoveries = ", ".join(f"{method} {value:.2f}" for method, value in means["recovery"].items())
    return (
        f"Mean recovery of the planted members over the noise levels: {recoveries}. Of the paper's "
        f"four, {means['held_out_error'].idxmin()} has the lowest held-out error."
    )
