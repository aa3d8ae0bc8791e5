"""The tests that a fit and `apply` share, in order."""

from collections.abc import Collection, Mapping

from alois.core.data.kinds import ViewKind
from alois.core.data.views import View
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.study_design import Design
from alois.interpret.associations import associate
from alois.interpret.inference.differences import difference_table
from alois.interpret.inference.models import model_table
from alois.interpret.inference.subtypes import place_people

_LOGGED = (ViewKind.COUNTS, ViewKind.INTENSITY, ViewKind.LOG)


def add_claims(
    result: ResultData,
    fitted: ResultData,
    views: Mapping[str, View],
    design: Design,
    ledger: Ledger,
    runner: Runner,
    *,
    seed: int,
    skip: Collection[str] = (),
) -> None:
    """`fitted` holds the model, and in a fit is `result` itself. `views` are not adjusted.

    Columns to `skip` have had a rank test of their own.
    """
    scores = result.tables["scores"].set_index("sample").astype(float)
    result.summary["design"] = design.summary()
    associate(result, design, runner, seed=seed, skip=skip)
    if units := result.summary["design"]["units"]:
        ledger.step("clusters", units=units)
    if len(result.tables["associations"]):
        ledger.step("associations", adjusted=list(design.adjusted))
    if scores.size and len(models := model_table(scores, design, runner)):
        result.tables["models"] = models
        ledger.step("adjusted_models")
    if len(differences := difference_table(views, design, ledger)):
        result.tables["differences"] = differences
        ledger.step("differences")
        logged = [name for name, view in views.items() if view.kind in _LOGGED]
        result.summary["differences"] = {
            "logged": [] if fitted.settings.get("rank_normal") else logged
        }
    place_people(result, fitted, design, runner, seed)
    if "subtype_counts" in result.tables:
        ledger.step("subtypes")
    elif "subtypes" in result.tables:
        ledger.step("saved_subtypes")
