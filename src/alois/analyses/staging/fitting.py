"""The staging analysis, from spectra as they were read to a result."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.staging import batches, portraits, scores
from alois.analyses.staging.cleaning import (
    KINDS,
    ONLY_NOISE,
    Cleaned,
    Recipe,
    are_profiles,
    clean_all,
    quality_table,
)
from alois.analyses.staging.default_model import PARTS
from alois.analyses.staging.likeness import lowest_ordinary
from alois.analyses.staging.markers import peaks_table
from alois.analyses.staging.saved_model import SavedModel
from alois.analyses.staging.shuffles import ShuffleTest, shuffle_tables
from alois.analyses.staging.study import Study, check_stages
from alois.analyses.staging.validation import Plan, cross_validate, make_folds, split
from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.data.spectra import Spectra
from alois.errors import InputError
from alois.evaluate.folds import Fold
from alois.options.staging import StagingOptions
from alois.runtime.runner import Runner
from alois.stats.cohort_table import cohort_table


def choose_recipe(spectra: Spectra, options: StagingOptions) -> Recipe:
    is_profile = (
        are_profiles(spectra.spectra) if options.kind == "auto" else options.kind == "profile"
    )
    mass_range: Any = options.mass_range
    return Recipe(
        is_profile, options.tolerance / 100, mass_range, checks_kind=options.kind == "auto"
    )


def stage_spectra(
    spectra: Spectra, recipe: Recipe, options: StagingOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    stages = tuple(options.stages or sorted(set(spectra.table["stage"])))
    check_stages(spectra.table, stages, options.label)
    cleaned = clean_all(spectra.spectra, recipe, ledger, runner)
    mostly_noise = sum(one.fault == ONLY_NOISE for one in cleaned) > len(cleaned) / 4
    if mostly_noise:
        cleaned = [one._replace(fault="") if one.fault == ONLY_NOISE else one for one in cleaned]
        ledger.note(f"In over a quarter of the spectra {ONLY_NOISE}. None was set aside for that.")
    quality = quality_table(spectra.table, cleaned)
    usable = (quality["fault"] == "").to_numpy()
    study = _usable_study(spectra.table, cleaned, stages, options.label, ledger)
    plan, folds, ordered = Plan.of(options), make_folds(study, options), bool(options.stages)
    if not options.test_share and folds[-1].number + 1 < options.folds:
        ledger.note(
            f"Used {folds[-1].number + 1} folds: one for each person of the smallest stage."
        )

    held_out = cross_validate(study, folds, plan, runner)
    result = ResultData("staging")
    with runner.step("Scoring"):
        found = scores.Predictions.pooled(study, held_out.probabilities, ordered)
        result.tables |= _score_tables(found, options.seed)
    result.tables |= _shuffle_tests(study, folds, options, runner)
    if "batch_only" in held_out.probabilities:
        result.tables["batch_metrics"] = batches.batch_metrics(
            study, held_out, options, ledger, runner
        )
        result.tables["batches"] = batches.batch_counts(study)
        result.summary |= batches.batch_check(study, options.seed)
    elif options.batch:
        ledger.note("All spectra are of one batch, so there is nothing to compare between batches.")

    with runner.step("Fitting on everyone"):
        model, features = SavedModel.fit(study, plan)
        grid, sides = model.featuriser.grid, split(study, folds[0], plan.tolerance)
        result.tables |= {
            "mean_spectra": portraits.mean_spectra(study, grid, features),
            "projections": portraits.projections(sides),
            "distances": portraits.distance_curves(sides),
            **portraits.dendrogram(study, features),
        }
    alike = np.ma.masked_invalid(held_out.likeness)
    quality.loc[usable, "shift_percent"] = 100 * features.measured.calibration.shift
    quality.loc[usable, "likeness"] = alike.mean(axis=0).filled(np.nan)
    result.tables |= {
        "peaks": peaks_table(study, grid.mz, features, options.seed, runner),
        "blend": pd.DataFrame({"model": PARTS, "share": model.default.shares}),
        "quality": quality,
        "cohort": _cohort(spectra, usable, options.label),
    }
    result.arrays = model.arrays()
    result.model = {
        "cleaning": vars(recipe),
        "stages": stages,
        "ordered": ordered,
        "needs_clear_peak": not mostly_noise,
        "lowest_likeness": lowest_ordinary(alike.compressed()),
    }
    result.summary |= {
        "kind": KINDS[recipe.is_profile],
        "people": len(study.subjects),
        "spectra": len(study.peaks),
        "stage_sizes": study.stage_sizes,
        "reference_peaks": len(grid.mz),
        "folds": folds[-1].number + 1,
    }
    return result


def _usable_study(
    table: pd.DataFrame, cleaned: list[Cleaned], stages: tuple[str, ...], label: str, ledger: Ledger
) -> Study:
    faults = pd.Series([one.fault for one in cleaned], table.index)
    for fault, samples in table["sample"][faults != ""].groupby(faults):
        ledger.drop("spectrum", "spectra", samples, str(fault))
    kept, peaks = table[faults == ""], [one.peaks for one in cleaned if one.peaks and not one.fault]
    if kept.empty:
        raise InputError(
            f"No spectrum is usable; the commonest fault is: {faults.mode()[0]}. Check the files, "
            "--kind and --mass-range."
        )
    ledger.drop(
        "person", "spectra", set(table["subject"]) - set(kept["subject"]), "no usable spectrum"
    )
    check_stages(kept, stages, label)
    owners: dict[bytes, tuple[str, str]] = {}
    for one, sample, subject in zip(peaks, kept["sample"], kept["subject"], strict=True):
        digest = hashlib.sha256(one.position.tobytes() + one.height.tobytes()).digest()
        twin, owner = owners.setdefault(digest, (sample, subject))
        if owner != subject and len(one.height) > 5:
            raise InputError(
                f"Spectra '{twin}' and '{sample}' are identical, yet of different people, so one "
                "could be tested on its own copy. Remove one, or name the person with --subject."
            )
    return Study.of(peaks, kept, stages)


def _score_tables(found: scores.Predictions, seed: int) -> dict[str, pd.DataFrame]:
    tables = {
        "metrics": scores.metrics_table(found, seed),
        "predictions": scores.predictions_table(found),
        "repeat_predictions": scores.repeats_table(found),
        "confusion": scores.confusion_table(found),
        "roc": scores.roc_table(found),
    }
    if found.ordered:
        tables["lean"] = scores.lean_table(tables["predictions"], found.study.stages)
    return tables


def _shuffle_tests(
    study: Study, folds: list[Fold], options: StagingOptions, runner: Runner
) -> dict[str, pd.DataFrame]:
    swaps = {"everyone": np.zeros_like(study.stage)}
    if study.batch_pattern.any():
        swaps["people of one batch"] = study.batch_pattern
    aucs = {
        among: ShuffleTest(study, blocks, Plan.of(options), options.shuffle_test).run(
            folds, options.permutations, runner, f"Shuffling among {among}"
        )
        for among, blocks in swaps.items()
    }
    return shuffle_tables(aucs)


def _cohort(spectra: Spectra, usable: np.ndarray, label: str) -> pd.DataFrame:
    """One row a person, with the columns on which a person's spectra agree."""
    table = spectra.table[usable]
    samples = spectra.samples[usable].assign(**{label: table["stage"]}).groupby(table["subject"])
    return cohort_table(samples.first().loc[:, samples.nunique().max() <= 1], by=label)
