"""`alois.staging`: disease stage from mass spectra."""

from alois.analyses.staging.applying import saved_recipe, stage_new_spectra
from alois.analyses.staging.fitting import stage_spectra
from alois.analyses.staging.options import StagingApplyOptions, StagingOptions
from alois.analyses.staging.preprocessing.cleaning import Recipe, trace_bytes
from alois.analyses.staging.preprocessing.screening import choose_recipe
from alois.core.data.spectra import Spectra
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.io.limits import require_memory
from alois.io.spectra.reading import Roles, read_spectra


def analyse(options: StagingOptions, ledger: Ledger, runner: Runner) -> ResultData:
    roles = Roles(options.label, options.subject, options.stages, options.batch)
    with runner.step("Reading spectra"):
        spectra = read_spectra(options.spectra, options.samples, roles, ledger, options)
        recipe = choose_recipe(spectra, options)
    _require_room(spectra, recipe)
    return stage_spectra(spectra, recipe, options, ledger, runner)


def apply_saved(
    saved: ResultData, options: StagingApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    roles = Roles(
        saved.settings["label"], saved.settings["subject"], saved.model["stages"], new=True
    )
    with runner.step("Reading spectra"):
        spectra = read_spectra(options.data, options.samples, roles, ledger, options)
    _require_room(spectra, saved_recipe(saved))
    return stage_new_spectra(saved, spectra, options.seed, ledger, runner)


def _require_room(spectra: Spectra, recipe: Recipe) -> None:
    needed = sum(trace_bytes(one, recipe) for one in spectra.spectra)
    require_memory(needed, "Resampling the profiles at this --tolerance")
