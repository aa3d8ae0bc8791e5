"""`alois.apply`: a saved model on new people."""

from pathlib import Path

from alois.analyses import ANALYSES
from alois.api.run import analysis_function
from alois.api.saved import open_result
from alois.api.shared_options import AnyApplyOptions
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import UNNAMED_LEVELS, ResultData
from alois.report.privacy import unnamed_levels


def analyse(options: AnyApplyOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Hand the saved model and the new inputs to the analysis that made the model."""
    saved = options.result
    if isinstance(saved, Path):
        saved = open_result(saved, model_only=True)
    if not isinstance(saved, ResultData) or saved.analysis not in ANALYSES:
        raise InputError("apply takes the result of an analysis, or its folder.")
    if saved.applied:
        raise InputError("That result came from `apply`. Give the result of the analysis itself.")
    chosen = options.for_analysis(saved.analysis)
    # The fit's codes hold too, as a few new people could not show them.
    fitted = {name: tuple(codes) for name, codes in saved.settings.get("missing_codes", {}).items()}
    chosen.missing_codes = fitted | chosen.missing_codes  # type: ignore[attr-defined]
    ledger.step("saved_model", version=saved.versions.get("alois", ""))
    result: ResultData = ANALYSES[saved.analysis].apply(saved, chosen, ledger, runner)
    result.applied = True
    if unnamed := unnamed_levels(saved):  # new people could not show that they may be donors
        result.withhold(UNNAMED_LEVELS, unnamed)
    result.settings = chosen.settings() | result.settings
    return result


apply = analysis_function("apply", AnyApplyOptions, analyse)
