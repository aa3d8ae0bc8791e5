"""Every module against every usable column of the sample table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.interpret.cohort_table import cohort_table
from alois.interpret.covariates import MIN_GROUP, RARE, classify, is_groups
from alois.interpret.outcomes import Outcome
from alois.runtime.runner import Runner
from alois.stats import effects
from alois.stats.correlation import unit_columns
from alois.stats.effects import GROUPS, NUMBER, SURVIVAL, TWO_GROUPS
from alois.stats.proportional_hazards import cox_slopes, logrank_scores
from alois.stats.rank_tests import group_design, rank_test
from alois.stats.significance import benjamini_hochberg

COLUMNS = ["module", "covariate", "effect", "p", "q", "low", "high", "measure", "n", "pattern"]
MIN_PEOPLE = 2 * MIN_GROUP
_SHUFFLED_VALUES = 2 * 10**7  # for one covariate; large cohorts need fewer rounds


@dataclass(frozen=True)
class _Effect:
    measure: str
    value: np.ndarray
    interval: effects.Interval
    pattern: Sequence[str] | np.ndarray


def associate(
    result: ResultData,
    samples: pd.DataFrame,
    ledger: Ledger,
    runner: Runner | None = None,
    *,
    seed: int = 0,
    outcomes: Sequence[Outcome] = (),
    skip: Collection[str] = (),
) -> None:
    """Add the tables `associations`, `covariates` and, unless it is there, `cohort`."""
    scores = result.tables["scores"].set_index("sample")
    samples = samples.reindex(scores.index) if len(scores) else samples
    if samples.shape[1] and "cohort" not in result.tables:
        result.tables["cohort"] = cohort_table(samples)
    scores = scores.dropna().astype(float)
    timed = {column for outcome in outcomes for column in outcome.columns}
    others = samples.drop(columns=list({*skip, *timed}), errors="ignore")
    covariates: dict[str, pd.Series | Outcome] = {}
    if scores.size:
        covariates |= _testable(others.loc[scores.index], ledger)
        covariates |= _followed(outcomes, scores.index, ledger)
    # Enough rounds to resolve the smallest p-value that the correction can ask for.
    wanted = max(10_000, 100 * len(covariates) * scores.shape[1])
    rounds = min(wanted, max(2_000, _SHUFFLED_VALUES // max(len(scores), 1)))
    work = partial(_test, scores, rounds, seed)
    pieces = []
    if covariates:
        pieces = (runner or Runner()).map("Testing covariates", work, covariates.items())
    table = pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame(columns=COLUMNS)
    table["q"] = benjamini_hochberg(table["p"])
    result.tables["associations"] = table[COLUMNS].sort_values("p", kind="stable")
    if covariates:
        result.tables["covariates"] = _values(covariates, scores.index)
        result.summary["associations"] = {"rounds": rounds}


def _testable(samples: pd.DataFrame, ledger: Ledger) -> dict[str, pd.Series]:
    found = classify(samples)
    for name, reason in found.unusable.items():
        ledger.drop("column", "samples", [name], f"not tested: {reason}")
    testable = {}
    for name, column in found.usable.items():
        if is_groups(column) and RARE in column.cat.categories:
            column = column.cat.remove_categories(RARE)
        if column.count() < MIN_PEOPLE:
            ledger.drop("column", "samples", [name], f"not tested: has under {MIN_PEOPLE} values")
        else:
            testable[name] = column
    return testable


def _followed(outcomes: Sequence[Outcome], people: pd.Index, ledger: Ledger) -> dict[str, Outcome]:
    followed = {}
    for outcome in (outcome.among(people) for outcome in outcomes):
        if outcome.is_testable:
            followed[outcome.name] = outcome
        else:
            ledger.note(f"{outcome.name} was not tested: too few of those analysed had the event.")
    return followed


def _values(covariates: dict[str, pd.Series | Outcome], people: pd.Index) -> pd.DataFrame:
    """What the plots need. The first column is the id, whatever the others are called."""
    columns: dict[str, pd.Series] = {}
    for name, item in covariates.items():
        if isinstance(item, Outcome):
            columns |= {f"{name}: time": item.time, f"{name}: event": item.event.astype(float)}
        else:
            columns[name] = item.astype(object) if is_groups(item) else item
    table = pd.DataFrame(columns).reindex(people)
    return table.rename_axis("sample id" if "sample" in columns else "sample").reset_index()


def _test(
    scores: pd.DataFrame, rounds: int, seed: int, item: tuple[str, pd.Series | Outcome]
) -> pd.DataFrame:
    name, covariate = item
    if isinstance(covariate, Outcome):
        values = scores.loc[covariate.time.index].to_numpy()
        design, effect = _survival(values, covariate.time.to_numpy(), covariate.event.to_numpy())
    else:
        values, present = scores[covariate.notna()].to_numpy(), covariate.dropna()
        design, effect = (_groups if is_groups(present) else _number)(values, present)
    # Seeded by name, so that adding a column to the table leaves the others' draws alone.
    rng = np.random.default_rng([seed, *name.encode(errors="replace")])
    return pd.DataFrame(
        {
            "module": scores.columns,
            "covariate": name,
            "effect": effect.value,
            "p": rank_test(values, design, rounds, rng)[1],
            "low": effect.interval[0],
            "high": effect.interval[1],
            "measure": effect.measure,
            "n": len(values),
            "pattern": effect.pattern,
        }
    )


def _number(scores: np.ndarray, column: pd.Series) -> tuple[np.ndarray, _Effect]:
    design = unit_columns(rankdata(column)[:, None])
    rho = design[:, 0] @ unit_columns(rankdata(scores, axis=0))
    pattern = np.where(rho >= 0, "rises with it", "falls with it")
    return design, _Effect(NUMBER, rho, effects.spearman_interval(rho, len(scores)), pattern)


def _groups(scores: np.ndarray, column: pd.Series) -> tuple[np.ndarray, _Effect]:
    codes, levels = column.cat.codes.to_numpy(), column.cat.categories
    design, ranks = group_design(codes), rankdata(scores, axis=0)
    means = pd.DataFrame(ranks).groupby(codes).mean().to_numpy()
    ends = list(zip(levels[means.argmax(axis=0)], levels[means.argmin(axis=0)], strict=True))
    form = "higher in '{}' than in '{}'" if len(levels) == 2 else "highest in '{}', lowest in '{}'"
    pattern = [form.format(*pair) if pair[0] != pair[1] else "no difference" for pair in ends]
    if len(levels) == 2:
        auc = (means[1] - means[0]) / len(scores) + 0.5
        low, high = effects.auc_interval(auc, *np.bincount(codes).tolist())
        return design, _Effect(TWO_GROUPS, 2 * auc - 1, (2 * low - 1, 2 * high - 1), pattern)
    share = np.square(design.T @ unit_columns(ranks)).sum(axis=0)
    low, high = effects.share_interval(share, len(scores), len(levels))
    return design, _Effect(GROUPS, np.sqrt(share), (np.sqrt(low), np.sqrt(high)), pattern)


def _survival(
    scores: np.ndarray, time: np.ndarray, event: np.ndarray
) -> tuple[np.ndarray, _Effect]:
    design = unit_columns(logrank_scores(time, event)[:, None])
    slope, error = cox_slopes(unit_columns(scores) * np.sqrt(len(scores) - 1), time, event)
    low, high = (np.exp(np.clip(slope + z * error, -25, 25)) for z in (-effects.Z, effects.Z))
    # The test is of ranks, so its direction is read from them too.
    earlier = design[:, 0] @ rankdata(scores, axis=0) >= 0
    pattern = np.where(earlier, "earlier events at high scores", "later events at high scores")
    return design, _Effect(SURVIVAL, np.exp(slope), (low, high), pattern)
