"""The report of `alois modules`, and the sections that only it has."""

from dataclasses import replace
from functools import partial

import pandas as pd

from alois.analyses.modules.options import DEFAULT_METHOD
from alois.analyses.modules.report import figures, text
from alois.analyses.modules.report.methods import TOPICS
from alois.analyses.modules.schema import (
    ABLATION,
    CONVERGENCE,
    COVERAGE,
    NOISE_STUDY,
    PENALTY_SEARCH,
    RANK,
    RECONSTRUCTED_CELLS,
    RECONSTRUCTION,
    RESTART_STUDY,
)
from alois.core.plurals import count_text
from alois.genetics.report import sections as genetics
from alois.genetics.report.methods import TOPICS as GENETICS
from alois.interpret.report.outline import factor_outline
from alois.interpret.schema import MEMBERS, MODULES
from alois.report.blocks import Block, Outline, Plot, Section, Table, Term
from alois.report.privacy import PublicResult
from alois.report.wording import number_text

_TERMS = (
    Term("Module", ("module",), "Features that rise and fall together across people."),
    Term(
        "Across views",
        ("across",),
        "The score predicts another view, in data that did not help to find it.",
    ),
    Term("Rank", ("rank is",), "The number of modules."),
    Term("Locus", ("loci", "locus"), "A stretch of the genome whose SNPs go with a score."),
)


def overview(result: PublicResult) -> Section:
    """The section on each module's evidence, and on the rank."""
    blocks = list[Block]()
    if len(result[MODULES]) and result[MODULES]["p"].notna().any():
        caption = (
            "Each module's stability, against its association across views. A module at q = 1 "
            "showed no association in held-out views or people."
        )
        blocks.append(Plot("evidence", caption, partial(figures.evidence, result[MODULES])))
    if RANK in result:
        blocks.append(Plot("rank", text.rank_reason(result), partial(figures.rank, result[RANK])))
    return Section("Evidence for the modules", blocks)


def coverage(result: PublicResult) -> Section:
    """The section on how much of the model a second cohort has, and how well it fits."""
    table = Table(result[COVERAGE], "The model's features that this cohort has.", COVERAGE.name)
    return Section("Coverage", [table, *_reconstruction(result)])


def fit(result: PublicResult) -> Section:
    """The section on convergence, reconstruction and the search of penalties."""
    if result[MODULES].empty:
        return Section("The fit", [])
    ending = "converged after" if result.summary["converged"] else "stopped at its limit of"
    sweeps = count_text(len(result[CONVERGENCE]), "sweep")
    caption = f"The factorisation {ending} {sweeps}."
    if result.settings["method"] == DEFAULT_METHOD:
        settled = "settled" if result.summary["converged"] else "had not settled"
        caption = f"The sampler {settled} within {sweeps}: the trace should end as a level band."
    blocks: list[Block] = [
        Plot("convergence", caption, partial(figures.convergence, result[CONVERGENCE]))
    ]
    blocks += _reconstruction(result)
    if PENALTY_SEARCH in result:
        search = result[PENALTY_SEARCH]
        caption = "Error under each set of penalties, relative to that of the features' means."
        blocks.append(Plot("penalty_search", caption, partial(figures.penalty_search, search)))
        best = search.sort_values("held_out_error", kind="stable")
        blocks.append(
            Table(best, "The penalties with the lowest held-out error.", PENALTY_SEARCH.name, 15)
        )
    return Section("The fit", blocks)


def experiments(result: PublicResult) -> Section:
    """The section on those of the paper's experiments that were run."""
    blocks = list[Block]()
    if RESTART_STUDY in result:
        study = result[RESTART_STUDY]
        low, high = (number_text(x, 4) for x in study["relative_error"].agg(["min", "max"]))
        caption = f"Over {len(study)} random starts, relative error runs from {low} to {high}."
        blocks.append(Plot("restart_study", caption, partial(figures.restart_study, study)))
    if NOISE_STUDY in result:
        study = result[NOISE_STUDY]
        caption = (
            "Simulated cohorts of the paper's size, not your data. Objectives are of different "
            "problems, so a lower one is no sign of a better method."
        )
        blocks += [
            _noise_verdict(study),
            Plot("noise_study", caption, partial(figures.noise_study, study)),
        ]
    if ABLATION in result:
        changes = result[ABLATION]
        lost, gained = ((changes["change"] == kind).sum() for kind in ("lost", "gained"))
        caption = (
            f"Without orthogonality, from the same start, {lost:,} of {len(result[MEMBERS]):,} "
            f"members are lost and {gained:,} are gained."
        )
        blocks.append(
            Plot("ablation", caption, partial(figures.ablation, changes, result[MODULES]))
        )
        blocks += [Table(changes, "The members that change.", ABLATION.name)] * bool(len(changes))
    return Section("The paper's experiments", blocks)


def _reconstruction(result: PublicResult) -> list[Block]:
    draw = partial(figures.reconstruction, result[RECONSTRUCTED_CELLS], result[RECONSTRUCTION])
    caption = (
        "Fit by view, on the scaled values. Explained is the share of variance around each "
        "feature's mean. The pooled correlation and relative error are the paper's figures; on its "
        "scale they also reward the features' means."
    )
    return [
        Plot("reconstruction", "A random sample of cells, against the model's values.", draw),
        Table(result[RECONSTRUCTION], caption, RECONSTRUCTION.name),
    ]


def _noise_verdict(study: pd.DataFrame) -> str:
    means = study.groupby("method", sort=False)[["recovery", "held_out_error"]].mean()
    recoveries = ", ".join(f"{method} {value:.2f}" for method, value in means["recovery"].items())
    return (
        f"Mean recovery of the planted members over the noise levels: {recoveries}. Of the paper's "
        f"four, {means['held_out_error'].idxmin()} has the lowest held-out error."
    )


def outline(result: PublicResult) -> Outline:
    """The page of a fit, or of its application to a second cohort."""
    absent = result.get(COVERAGE).query("found == 0")["view"]
    shared = factor_outline(result, TOPICS, GENETICS, absent_views=list(absent))
    shared = replace(shared, terms=[*_TERMS, *shared.terms])
    if result.applied:
        findings = [text.applied(result), *text.outliers(result), *shared.findings]
        parts = [coverage(result), *shared.sections]
        return replace(
            shared,
            title="Modules in a second cohort",
            findings=findings,
            sections=parts,
        )
    parts = [
        overview(result),
        genetics.section(result),
        *shared.sections,
        fit(result),
        experiments(result),
    ]
    findings = [*text.findings(result), *genetics.findings(result), *shared.findings]
    return replace(shared, findings=findings, sections=[part for part in parts if part.blocks])
