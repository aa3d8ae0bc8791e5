"""Which spectra enter the study, and the refusals that come before any fitting."""

from typing import Any, NamedTuple

import pandas as pd

from alois.analyses.staging.design import (
    as_one_person,
    find_duplicates,
    spectra_design,
    with_design,
    with_possible_replicates,
)
from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.preprocessing.cleaning import (
    CleaningSettings,
    accept_featureless,
    are_profiles,
    clean_all,
    quality_table,
)
from alois.analyses.staging.preprocessing.features import Featuriser
from alois.analyses.staging.study import LabelledSpectra
from alois.core.data.levels import stage_order
from alois.core.data.spectra import Spectra
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.plurals import count_text
from alois.design.study_design import Design
from alois.supervised.labels import MAX_CLASSES, MIN_CLASS_SIZE

_OTHER_STAGE = "a duplicate of someone of another stage"


class ScreenedSpectra(NamedTuple):
    """The spectra that passed the quality checks, and the record of those checks."""

    study: LabelledSpectra
    quality: pd.DataFrame  # of every spectrum; those without a fault are the study's
    keeps_featureless: bool
    design: Design
    duplicates: pd.DataFrame
    ordered: bool  # whether the stages have an order


def choose_cleaning(spectra: Spectra, options: StagingOptions) -> CleaningSettings:
    """The cleaning that the options ask for. `--kind auto` is decided from the spectra."""
    automatic = options.kind == "auto"
    is_profile = are_profiles(spectra.spectra) if automatic else options.kind == "profile"
    mass_range: Any = options.mass_range
    return CleaningSettings(is_profile, options.tolerance / 100, mass_range, checks_kind=automatic)


def screen(
    spectra: Spectra,
    cleaning: CleaningSettings,
    options: StagingOptions,
    ledger: Ledger,
    runner: Runner,
) -> ScreenedSpectra:
    """Clean the spectra, set the faulty ones aside, and refuse a study that cannot be analysed."""
    table = spectra.table
    present = sorted(set(table["stage"]))
    in_order = options.stages or stage_order(present)
    stages = tuple(in_order or present)
    _check_design(table, stages, options.label)
    cleaned = clean_all(spectra.spectra, cleaning, ledger, runner)
    # Where it is the rule, it is the nature of the data and not a failed measurement.
    keeps_featureless = sum(bool(one.peaks and one.fault) for one in cleaned) > len(cleaned) / 4
    if keeps_featureless:
        cleaned = accept_featureless(cleaned)
        ledger.note("No peak stands out in over a quarter of the spectra. They were all kept.")
    quality = quality_table(table, cleaned)
    kept = table[quality["fault"] == ""]
    if kept.empty:
        raise InputError(
            f"No spectrum is usable; the commonest fault is: {quality['fault'].mode()[0]}. Check "
            "the files, --kind and --mass-range."
        )
    for fault, samples in quality.drop(kept.index).groupby("fault")["sample"]:
        ledger.drop("spectrum", "spectra", samples, str(fault))
        ledger.note(f"Spectra excluded ({fault}): {len(samples):,}.")
    ledger.drop("person", "spectra", {*table["subject"]} - {*kept["subject"]}, "no usable spectrum")
    _check_design(kept, stages, options.label)
    peaks = {row: one.peaks for row, one in enumerate(cleaned) if one.peaks and not one.fault}
    study = LabelledSpectra.of(list(peaks.values()), kept, stages)
    featuriser, features = Featuriser.learn(study.peaks, cleaning.tolerance)
    duplicates = find_duplicates(spectra, kept, study, features)
    kept = as_one_person(kept, duplicates, ledger)
    quality.loc[kept.index, "subject"] = kept["subject"]
    first_stage = kept["subject"].map(table.groupby("subject")["stage"].first())
    if len(conflicting := kept[kept["stage"] != first_stage]):
        quality.loc[conflicting.index, "fault"] = _OTHER_STAGE
        ledger.drop("spectrum", "spectra", conflicting["sample"], _OTHER_STAGE)
        ledger.note(f"Spectra excluded ({_OTHER_STAGE}): {len(conflicting):,}.")
        kept = kept.drop(conflicting.index)
    _check_design(kept, stages, options.label)
    design = spectra_design(spectra.samples.loc[kept.index], options, ledger)
    study = LabelledSpectra.of([peaks[row] for row in kept.index], kept, stages)
    features = featuriser.transform(study.peaks)
    study = with_possible_replicates(study, features, ledger)
    design = design.with_blanks_grouped([features.scaled])
    study = with_design(study, design, featuriser, options)
    return ScreenedSpectra(study, quality, keeps_featureless, design, duplicates, bool(in_order))


def _check_design(table: pd.DataFrame, stages: tuple[str, ...], label: str) -> None:
    if not 2 <= len(stages) <= MAX_CLASSES:
        raise InputError(
            f"Staging needs 2 to {MAX_CLASSES} stages, and '{label}' gives {len(stages):,}: "
            f"{a_few(stages)}. Check --label, or pick stages with --stages."
        )
    sizes = table.groupby("stage")["subject"].nunique().reindex(stages, fill_value=0)
    if sizes.min() < MIN_CLASS_SIZE:
        people = count_text(sizes.min(), "person")
        raise InputError(
            f"Stage '{sizes.idxmin()}' of '{label}' has {people} with a usable spectrum, and at "
            f"least {MIN_CLASS_SIZE} are needed. Leave it out by naming the others with --stages, "
            "or merge it with another."
        )
