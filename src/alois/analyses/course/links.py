"""The stage and the subtypes against the columns of the sample table."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import chi2, chi2_contingency

from alois.analyses.course import schema
from alois.analyses.course.model import Model, Samples, posterior
from alois.analyses.course.norms import Norm
from alois.analyses.course.tables import median_stages, subtype_names, subtype_shares
from alois.core.data.views import Cohort
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import MIN_PEOPLE, make_plan
from alois.design.covariates import is_groups
from alois.design.options import InferenceOptions
from alois.design.study_design import Design
from alois.interpret.associations import association_table
from alois.stats.effects import GROUPS
from alois.stats.ranks import mid_ranks
from alois.stats.regression.estimates import covariate_basis
from alois.stats.significance import benjamini_hochberg

NORM_DRAWS = 20  # each with its opposite; a variance from 20 is right to within a third


def under_other_norms(
    result: ResultData,
    model: Model,
    correlation: np.ndarray,
    z: pd.DataFrame,
    norms: Mapping[str, Norm],
    cohort: Cohort,
    seed: int,
) -> list[pd.DataFrame]:
    """The stages and subtypes of `z`, had other controls given the effects of the covariates.

    This is a parametric bootstrap of those effects, from the markers' `correlation` among the
    controls. Each draw is followed by its opposite.
    """
    views = result[schema.MARKERS].query("used")["view"].to_numpy()
    errors = {
        view: norms[view].standard_errors(cohort.samples).loc[z.index]
        for view in cohort.views
        if view in views
    }
    width = max(error.shape[1] for error in errors.values())
    rng, drawn = np.random.default_rng(seed), []
    # Correlations of pairs with different gaps need not be positive definite.
    draws = rng.multivariate_normal(0 * model.top, correlation, (NORM_DRAWS, width), "ignore")
    for noise in draws if width else draws[:1]:  # without covariates, all draws are the same
        shift = np.zeros(z.shape)
        for view, error in errors.items():
            shift[:, views == view] = error @ noise[: error.shape[1], views == view]
        for values in z.to_numpy() + shift, z.to_numpy() - shift:
            weights = posterior(model, Samples(values, model.covariance))[0]
            shares = dict(zip(subtype_names(model), subtype_shares(weights).T, strict=False))
            drawn.append(pd.DataFrame({"stage": median_stages(weights), **shares}, z.index))
    return drawn


def add_links(
    result: ResultData,
    design: Design,
    column: str | None,
    drawn: list[pd.DataFrame],
    seed: int,
    ledger: Ledger,
    runner: Runner,
) -> None:
    """Test the stage and the subtypes against the sample table, in the samples that were `drawn`.

    The `column` of the controls chose the markers and their directions, so it is shown, not tested.
    `drawn` is from `under_other_norms`.
    """
    design = design.of_people(people := drawn[0].index)
    stages = result.tables.get(schema.SINGLE_VISIT_STAGES.name, result[schema.STAGES])
    stages = stages.set_index("sample").loc[people]
    if column in design.samples:
        rows = stages.assign(covariate=column, level=design.samples[column].astype(object))
        rows = rows.dropna(subset="level").rename_axis("sample").reset_index()
        result[schema.GROUP_STAGES] = rows[schema.GROUP_STAGES.column_names]
    shares = result[schema.PROBABILITIES].set_index("sample").filter(regex=r"^S\d")
    ill, tables = people[stages["stage"] > 0], []
    # Of two subtypes, the second is the first turned round.
    typed = shares.loc[ill].iloc[:, : {1: 0, 2: 1}.get(shares.shape[1])]
    for scores, skip in (stages[["stage"]].astype(float), [column]), (typed, []):
        if len(scores) >= MIN_PEOPLE and len(varying := scores.columns[scores.nunique() > 1]):
            part = replace(design.of_people(scores.index), adjust={}, timeline=None)
            plan = make_plan(part, InferenceOptions(covariates=["none"]), Ledger())
            skipped = [*filter(None, skip), *([design.timeline.time] if design.timeline else [])]
            table = association_table(scores[varying], plan, runner, seed, skipped)
            tables.append(_with_error_of_norm(table, plan.columns, drawn))
    if tables := [table for table in tables if len(table)]:
        table = pd.concat(tables, ignore_index=True).sort_values("p", kind="stable")
        result[schema.LINKS] = table.assign(q=benjamini_hochberg(table["p"]))
        ledger.step("links", batches=list(design.batches))
    if design.batch is not None and typed.size:
        counts = pd.crosstab(stages["subtype"][ill], design.batch[ill])
        result.summary["subtypes_by_batch_p"] = float(chi2_contingency(counts).pvalue)


def _with_error_of_norm(
    table: pd.DataFrame, columns: Mapping[str, pd.Series], drawn: list[pd.DataFrame]
) -> pd.DataFrame:
    """Divide each chi-squared statistic by its design effect, and widen the interval to match.

    An error in the controls' effect of age shifts everyone's z-scores in line with their age. The
    design effect is one plus the mean statistic of such shifts, per degree of freedom.
    """
    table = table.reset_index(drop=True)
    for (name, score), rows in table.groupby(["covariate", "module"]):
        column = columns[name].dropna()
        coded = pd.get_dummies(column) if is_groups(column) else column.rank().to_frame()
        basis = covariate_basis(coded.to_numpy(float))
        ranks = mid_ranks(np.column_stack([one[score][column.index] for one in drawn]))
        shifts = (ranks[:, ::2] - ranks[:, 1::2]) / 2
        factor = 1 + np.mean((basis.T @ shifts) ** 2) / max(ranks.var(), 1e-12)
        degrees = basis.shape[1]
        table.loc[rows.index, "p"] = chi2.sf(chi2.isf(rows["p"], degrees) / factor, degrees)
        for end in ("low", "high"):
            wider = rows["effect"] + (rows[end] - rows["effect"]) * np.sqrt(factor)
            table.loc[rows.index, end] = wider.clip(np.where(rows["measure"] == GROUPS, 0, -1), 1)
    return table
