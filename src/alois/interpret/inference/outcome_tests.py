"""The tests that a fit and `apply` share, in order."""

from collections.abc import Collection, Mapping

from alois.core.data.kinds import ViewKind
from alois.core.data.views import View
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.interpret.associations import associate
from alois.interpret.inference.differences import difference_table
from alois.interpret.inference.models import model_table
from alois.interpret.inference.pooling import pool_batches
from alois.interpret.inference.subtypes import assign_subtypes
from alois.interpret.schema import (
    ASSOCIATIONS,
    DIFFERENCES,
    MODELS,
    SCORES,
    SUBTYPE_COUNTS,
    SUBTYPES,
)
from alois.interpret.visits.tables import add_changes, carry_scores_forward

_ON_LOG_SCALE = (ViewKind.COUNTS, ViewKind.INTENSITY, ViewKind.LOG, ViewKind.PROPORTIONS)


def add_outcome_tests(
    result: ResultData,
    fitted: ResultData,
    views: Mapping[str, View],
    design: AnalysisPlan,
    ledger: Ledger,
    runner: Runner,
    *,
    seed: int,
    skip: Collection[str] = (),
) -> None:
    """Add the associations, adjusted models, differences and each person's subtype.

    `fitted` holds the model, and in a fit is `result` itself. `views` are not adjusted. Columns to
    `skip` have had a rank test of their own.
    """
    carry_scores_forward(result, fitted, views, design, ledger)
    scores, levels = result[SCORES].set_index("sample").astype(float), design.given_time()
    result.summary["design"] = design.summary()
    associate(result, design, runner, seed=seed, skip=skip)
    if units := result.summary["design"]["units"]:
        ledger.step("clusters", units=units)
    if len(result[ASSOCIATIONS]):
        ledger.step("associations", adjusted=list(levels.adjusted))
        ledger.step("unequal_spread")
    if scores.size and len(models := model_table(scores, levels, runner)):
        result[MODELS] = models
        ledger.step("adjusted_models")
        if result is fitted:
            pool_batches(result, scores, levels, ledger, runner)
    if len(differences := difference_table(views, levels, ledger)):
        result[DIFFERENCES] = differences
        ledger.step("differences")
        logged = [name for name, view in views.items() if view.kind in _ON_LOG_SCALE]
        result.summary["differences"] = {
            "logged": [] if fitted.settings.get("rank_normal") else logged
        }
    optional = sorted(set(design.splines) - set(design.adjusted))
    if optional and (MODELS in result or DIFFERENCES in result):
        ledger.step("splines_if_curved", covariates=optional)
    add_changes(result, fitted, scores, views, design, ledger, runner)
    assign_subtypes(result, fitted, levels, runner, seed)
    if SUBTYPE_COUNTS in result:
        ledger.step("subtypes")
    elif SUBTYPES in result:
        ledger.step("saved_subtypes")
