"""`alois.staging`: disease stage from mass spectra."""

from alois.analyses.staging.apply import saved_cleaning, stage_new_spectra
from alois.analyses.staging.fit import stage_spectra
from alois.analyses.staging.options import StagingApplyOptions, StagingOptions
from alois.analyses.staging.preprocessing.cleaning import CleaningSettings, trace_bytes
from alois.analyses.staging.preprocessing.screening import choose_cleaning
from alois.core.data.spectra import Spectra
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.io.limits import require_memory
from alois.io.spectra.reading import Roles, read_spectra


def analyse(options: StagingOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Read the spectra and their stages, and run the analysis."""
    roles = Roles(options.label, options.subject, options.stages, options.batch)
    with runner.step("Reading spectra"):
        spectra = read_spectra(options.spectra, options.samples, roles, ledger, options)
        cleaning = choose_cleaning(spectra, options)
    _require_memory_for_traces(spectra, cleaning)
    return stage_spectra(spectra, cleaning, options, ledger, runner)


def apply_saved(
    saved: ResultData, options: StagingApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Read new spectra, and stage them with the saved model."""
    roles = Roles(
        saved.settings["label"],
        saved.settings["subject"],
        saved.model["stages"],
        options.batch,
        new=True,
    )
    with runner.step("Reading spectra"):
        spectra = read_spectra(options.data, options.samples, roles, ledger, options)
    _require_memory_for_traces(spectra, saved_cleaning(saved))
    return stage_new_spectra(saved, spectra, options, ledger, runner)


def _require_memory_for_traces(spectra: Spectra, cleaning: CleaningSettings) -> None:
    needed = sum(trace_bytes(one, cleaning) for one in spectra.spectra)
    require_memory(needed, "Resampling the profiles at this --tolerance")
