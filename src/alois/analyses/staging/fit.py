"""The staging analysis, from spectra to a result."""

import numpy as np
import pandas as pd

from alois.analyses.staging import batches, descriptive
from alois.analyses.staging.design import individual_values
from alois.analyses.staging.model import SavedModel
from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.preprocessing.cleaning import KINDS, CleaningSettings
from alois.analyses.staging.preprocessing.features import Features
from alois.analyses.staging.preprocessing.screening import screen
from alois.analyses.staging.schema import PEAKS, QUALITY
from alois.analyses.staging.shuffles import shuffle_tests
from alois.analyses.staging.similarity import height_spread, similarity_threshold
from alois.analyses.staging.validation import Hyperparameters, cross_validate, make_folds, split
from alois.core.data.spectra import Spectra
from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.cohort_table import add_cohort_tables
from alois.design.subjects import NONE
from alois.prepare.duplicates import DUPLICATES
from alois.prepare.fitted_people import FittedPeople
from alois.supervised import scores
from alois.supervised.default_model import PARTS
from alois.supervised.schema import BLEND, SHUFFLE_TEST


def stage_spectra(
    spectra: Spectra,
    cleaning: CleaningSettings,
    options: StagingOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    """Cross-validate every classifier, test it against shuffled stages, and fit on everyone."""
    screened = screen(spectra, cleaning, options, ledger, runner)
    study, quality, keeps_featureless, design, duplicates, ordered = screened
    hyperparameters, folds = Hyperparameters.of(options), make_folds(study, options)
    n_folds = folds[-1].number + 1
    if not options.test_share and n_folds < options.folds:
        ledger.note(f"Used {n_folds} folds: one for each person of the smallest stage.")

    held_out = cross_validate(study, folds, hyperparameters, runner)
    ledger.step("reference_peaks", is_profile=cleaning.is_profile)
    ledger.step("default_model", parts=PARTS)
    ledger.step("paper_classifiers")
    ledger.step("cross_validation", folds=n_folds, repeats=options.repeats)
    if study.confounders:
        ledger.step("conditional_accuracy", confounders=list(study.confounders.terms))
    with runner.step("Scoring"):
        predictions = study.predictions(held_out.probabilities, ordered)
        result = ResultData("staging", scores.score_tables(predictions, options.seed))
    result.tables |= shuffle_tests(study, folds, options, runner)
    ledger.step("shuffle_test", among=list(result[SHUFFLE_TEST]["among"]))
    if design.batches or set(options.batch) - {NONE}:
        batches.compare_batches(result, study, held_out, ordered, options, ledger, runner)

    with runner.step("Fitting on everyone"):
        model, correction, features = SavedModel.fit(study, hyperparameters)
        grid, fold_data = model.featuriser.grid, split(study, folds[0], hyperparameters.tolerance)
        result.tables |= descriptive.descriptive_tables(study, grid, features, fold_data)
    shares = model.default.shares
    similarities = np.ma.masked_invalid(held_out.similarity)
    result[PEAKS] = descriptive.peaks_table(study, grid.mz, features, options.seed, runner)
    result[BLEND] = BLEND.from_rows(zip(PARTS, shares / shares.sum(), strict=True))
    result[QUALITY] = _with_alignment(quality, features, similarities.mean(axis=0).filled(np.nan))
    people = _cohort(spectra, quality, options.label)
    add_cohort_tables(result, people, options.label)
    ledger.step("peak_test", within_batches=study.batch_strata.any())
    fingerprints = np.sort([one.fingerprint() for one in spectra.spectra])
    result.arrays = as_arrays(model) | {"fingerprints": fingerprints}
    result.model = {
        "cleaning": vars(cleaning),
        "stages": study.stages,
        "ordered": predictions.ordered,
        "keeps_featureless": keeps_featureless,
        "lowest_likeness": similarity_threshold(similarities.compressed()),
        "height_spread": height_spread(features.heights, model.featuriser.typical),
    }
    correction.save_in(result)
    correction.record("the log heights", study.batches, ledger)
    FittedPeople.learn(individual_values(features), study.subjects[study.person]).save_in(result)
    if len(duplicates):
        result[DUPLICATES] = duplicates
    result.summary |= {
        "kind": KINDS[cleaning.is_profile],
        "people": len(study.subjects),
        "spectra": len(study.peaks),
        "stage_sizes": study.stage_sizes,
        "reference_peaks": len(grid.mz),
        "folds": n_folds,
        "design": study.confounders.summary(design, options.label, study.labels.matrix),
    }
    return result


def _with_alignment(
    quality: pd.DataFrame, features: Features, similarity: np.ndarray
) -> pd.DataFrame:
    columns = {"shift_percent": 100 * features.measured.calibration.shift, "likeness": similarity}
    return quality.join(pd.DataFrame(columns, quality.index[quality["fault"] == ""]))


def _cohort(spectra: Spectra, quality: pd.DataFrame, label: str) -> pd.DataFrame:
    """One row a person, with the columns on which a person's spectra agree."""
    usable = quality["fault"] == ""
    table = spectra.table.assign(subject=quality["subject"])[usable]
    samples = spectra.samples[usable].assign(**{label: table["stage"]}).groupby(table["subject"])
    return samples.first().loc[:, samples.nunique().max() <= 1]
