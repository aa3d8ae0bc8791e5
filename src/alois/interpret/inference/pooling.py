"""Each module's link to an outcome in every site or cohort, and the pooled link."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from alois.core.data.headings import words_of
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, Role, TableSchema
from alois.design.analysis_plan import AnalysisPlan
from alois.design.batches import batch_labels
from alois.interpret.inference.models import ModelSpec, Regression, fit_model, model_specs
from alois.interpret.schema import MODELS, REPLICATION, SCORES
from alois.stats.meta_analysis import pool
from alois.stats.significance import ALPHA, benjamini_hochberg

FIT, NEW = "fit", "new cohort"
_MIN_SHARED_SCORES, _SAME_PEOPLE_R = 15, 0.8  # chance gives so high an r once in 5,000
_MIN_COHORT = 20  # samples; fewer often give no estimate, and do so most where the effect is large
_KEYS = ["module", "outcome", "contrast"]
_LINK = (
    Column("module", Role.NAME, "The module or signature."),
    Column("outcome", Role.COVARIATE, "The outcome."),
    Column("contrast", Role.CONTRAST, "The groups that are compared, if any."),
)
_EFFECT = (
    Column("effect", Role.ESTIMATE, "The `measure` for one SD of the score."),
    Column("low", Role.ESTIMATE, "The lower end of its 95% interval."),
    Column("high", Role.ESTIMATE, "The upper end."),
    Column("p", Role.ESTIMATE, "Its two-sided p-value."),
)
_MEASURE = Column("measure", Role.NAME, "The kind of effect, as in the table `models`.")
_SIZE = Column("n", Role.COUNT, "The number of samples.")
META_ANALYSIS = TableSchema(
    "meta_analysis",
    "Each module's link to each leading outcome, pooled over the rows of `cohort_effects`.",
    (
        *_LINK,
        *_EFFECT,
        Column("q", Role.ESTIMATE, "Its Benjamini-Hochberg q-value."),
        Column(
            "i2", Role.ESTIMATE, "The share of the variation that is heterogeneity, from 0 to 1."
        ),
        Column("tau2", Role.ESTIMATE, "The variance of the cohorts' true coefficients."),
        Column("heterogeneity_p", Role.ESTIMATE, "The p-value of Cochran's Q."),
        _MEASURE,
        Column("cohorts", Role.COUNT, "The number of cohorts that gave an estimate."),
        _SIZE,
    ),
)
COHORT_EFFECTS: TableSchema = TableSchema(
    "cohort_effects",
    "The same links in each site or cohort alone. In `apply`, the fit is one of the cohorts.",
    (
        *_LINK,
        Column("cohort", Role.BATCH, "The site or cohort."),
        *_EFFECT,
        Column("q", Role.ESTIMATE, "Its Benjamini-Hochberg q-value within this table."),
        Column(
            "coefficient", Role.ESTIMATE, "The slope, or the log of the ratio, which is pooled."
        ),
        Column("se", Role.ESTIMATE, "Its standard error."),
        _MEASURE,
        _SIZE,
    ),
    level_sizes=lambda result: [
        LevelSizes("cohort", result[COHORT_EFFECTS].groupby("cohort")["n"].max(), Role.BATCH)
    ],
)
PRESERVATION = TableSchema(
    "preservation",
    "Each module's preservation in this cohort and in those of `--pool`. It is made by `apply`.",
    (
        _LINK[0],
        Column("cohort", Role.NAME, "The cohort."),
        Column("z_summary", Role.ESTIMATE, "As in the table `replication`."),
        Column("verdict", Role.NAME, "As in that table."),
    ),
)
TABLES = (META_ANALYSIS, COHORT_EFFECTS, PRESERVATION)


def pool_batches(
    result: ResultData, scores: pd.DataFrame, plan: AnalysisPlan, ledger: Ledger, runner: Runner
) -> None:
    """Fit the leading outcomes' models in each cohort or site, and pool them."""
    specs = list(model_specs(plan, plan.leading))
    if not (plan.batches and specs and scores.size):
        return
    named = (name for name in plan.batches if re.search("cohort|study", words_of(name)))
    column = next(named, plan.batches[0])
    cohorts = batch_labels(plan.samples, [column]).where(plan.samples[column].notna())
    # A person who changes scanner stays in one cohort, or the estimates would not be independent.
    cohorts = cohorts.groupby(plan.subjects).transform("first")
    items = [
        (cohort, spec)
        for cohort in sorted(cohorts.dropna().unique())
        for spec in specs
        if pd.Series(spec.values[cohorts == cohort]).nunique() > 1
    ]
    if not items:
        return
    work = partial(_in_cohort, scores, plan, cohorts.to_numpy())
    effects = pd.concat(runner.map("Fitting models in each cohort", work, items), ignore_index=True)
    # Where most sites are too small for an estimate, the few others do not stand for the study.
    is_sound = _has_estimate(effects) & (effects["n"] >= _MIN_COHORT)
    surplus = effects["n"].where(is_sound, -effects["n"])
    is_pooled = surplus.groupby([effects[key] for key in _KEYS]).transform("sum") > 0
    _add_pooled(result, effects[is_pooled], column, ledger)


def pool_cohorts(
    result: ResultData,
    fitted_models: pd.DataFrame,
    earlier: Mapping[str, ResultData],
    ledger: Ledger,
) -> None:
    """Pool the models of the fit, of `earlier` results of `apply`, and of this one."""
    for name, other in earlier.items():
        if not other.applied or other.summary.get("model_id") != result.summary["model_id"]:
            raise InputError(f"--pool {name} is no result of `apply` with this model.")
        if name in (FIT, NEW):
            raise InputError(f"--pool needs another name than '{name}'.")
    results = {**earlier, NEW: result}
    for (name, one), (other_name, other) in combinations(results.items(), 2):
        if _share_people(one, other):
            raise InputError(
                f"'{name}' and '{other_name}' share people, who would count twice in --pool."
            )
    result[PRESERVATION] = pd.concat(
        one[REPLICATION].assign(cohort=name).reindex(columns=PRESERVATION.column_names)
        for name, one in results.items()
    )
    if fitted_models.empty:
        return
    parts = [fitted_models.assign(cohort=FIT)]
    for name, one in results.items():
        tested = one[REPLICATION].query("members_tested > 0")["module"]
        rows = one.get(MODELS).merge(fitted_models[[*_KEYS, "model"]])
        if len(rows := rows[rows["module"].isin(tested)]):
            parts.append(rows.assign(cohort=name))
        elif name != NEW:
            ledger.note(
                f"'{name}' was not pooled, as it has no contrast in common with this cohort."
            )
    _add_pooled(result, pd.concat(parts), "", ledger)


def _share_people(one: ResultData, other: ResultData) -> bool:
    """Two cohorts may both number their people from 1, so the scores must agree too."""
    first, second = (result[SCORES].set_index("sample").stack() for result in (one, other))
    return bool(first.corr(second, min_periods=_MIN_SHARED_SCORES) > _SAME_PEOPLE_R)


def _in_cohort(
    scores: pd.DataFrame, plan: AnalysisPlan, cohorts: np.ndarray, item: tuple[str, ModelSpec]
) -> pd.DataFrame:
    cohort, spec = item
    spec = spec._replace(values=np.where(cohorts == cohort, spec.values, np.nan))
    return fit_model(scores, plan, plan.covariates, spec).assign(cohort=cohort)


def _has_estimate(effects: pd.DataFrame) -> pd.Series:
    return np.isfinite(effects["coefficient"]) & (effects["se"] > 0)


def disagreements(pooled: pd.DataFrame) -> pd.DataFrame:
    """The rows of `meta_analysis` with heterogeneity at a false discovery rate of 5%."""
    p = pooled["heterogeneity_p"].astype(float)
    return pooled[benjamini_hochberg(p) < ALPHA].sort_values("heterogeneity_p", kind="stable")


def _add_pooled(result: ResultData, effects: pd.DataFrame, column: str, ledger: Ledger) -> None:
    effects = effects[_has_estimate(effects)]
    effects = effects[effects.duplicated(_KEYS, keep=False)]
    rows, z = [], ndtri(0.975)
    for keys, part in effects.groupby(_KEYS, sort=False):
        pooled = pool(part["coefficient"].to_numpy(float), part["se"].to_numpy(float))
        sizes = pooled.value + z * pooled.error * np.array([0, -1, 1])
        sizes = sizes if part["model"].iloc[0] == Regression.LINEAR else np.exp(sizes)
        p = 2 * ndtr(-abs(pooled.value / pooled.error))
        rows.append(
            (
                *keys,
                *sizes,
                p,
                p,
                pooled.i2,
                pooled.tau2,
                pooled.heterogeneity_p,
                part["measure"].iloc[0],
                len(part),
                part["n"].sum(),
            )
        )
    if rows:
        table = META_ANALYSIS.from_rows(rows)
        result[META_ANALYSIS] = table.assign(q=benjamini_hochberg(table["p"])).sort_values(
            "p", kind="stable"
        )
        result[COHORT_EFFECTS] = effects.assign(q=benjamini_hochberg(effects["p"]))[
            COHORT_EFFECTS.column_names
        ]
        ledger.step("meta_analysis", column=column)
