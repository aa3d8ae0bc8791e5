"""Results for each batch, and whether batch alone predicts stage."""

import pandas as pd

from alois.analyses.staging.options import StagingOptions
from alois.analyses.staging.schema import BATCHES
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import (
    HeldOutPredictions,
    Hyperparameters,
    cross_validate,
    make_folds,
)
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.supervised.labels import MIN_CLASS_SIZE
from alois.supervised.schema import BATCH_METRICS
from alois.supervised.scores import BATCH_ROUNDS, metrics_table
from alois.supervised.shuffles import batch_association


def compare_batches(
    result: ResultData,
    study: LabelledSpectra,
    held_out: HeldOutPredictions,
    ordered: bool,
    options: StagingOptions,
    ledger: Ledger,
    runner: Runner,
) -> None:
    """Add each batch's counts and accuracy, and the test of batch against stage, to `result`."""
    if len(set(study.batch)) == 1:
        ledger.note("All spectra are of one batch, so there is nothing to compare between batches.")
        return
    result[BATCH_METRICS] = _batch_metrics(study, held_out, ordered, options, ledger, runner)
    result[BATCHES] = _batch_counts(study)
    membership = study.by_person(pd.get_dummies(study.batch).to_numpy(float))
    cramers_v, p = batch_association(membership, study.stage, len(study.stages), options.seed)
    result.summary |= {"batches": membership.shape[1], "batch_cramers_v": cramers_v, "batch_p": p}
    ledger.step("batch_test")
    ledger.step("each_batch", alone="batch" in set(result[BATCH_METRICS]["trained_on"]))


def _batch_metrics(
    study: LabelledSpectra,
    held_out: HeldOutPredictions,
    ordered: bool,
    options: StagingOptions,
    ledger: Ledger,
    runner: Runner,
) -> pd.DataFrame:
    """Each batch, scored by the models of all batches and by models of that batch alone.

    The latter cost a cross-validation each, so they are made only for batches that were named.
    """
    are_named = bool(set(options.batch) & set(study.batches))
    tables, batches, too_small = {}, sorted(set(study.batch)), 0
    for number, batch in enumerate(batches, 1):
        in_batch = study.batch == batch
        part = study.with_spectra(in_batch)
        probabilities = {"all": {m: v[:, in_batch] for m, v in held_out.probabilities.items()}}
        del probabilities["all"]["batch_only"]
        if are_named and part.stage_sizes.min() >= MIN_CLASS_SIZE:
            folds, label = make_folds(part, options), f"Batch {number} of {len(batches)}"
            alone = cross_validate(part, folds, Hyperparameters.of(options), runner, label)
            probabilities["batch"] = alone.probabilities
        else:
            too_small += are_named
        for trained_on, by_spectrum in probabilities.items():
            pooled = part.predictions(by_spectrum, ordered)
            if len(table := metrics_table(pooled, options.seed, BATCH_ROUNDS)):
                tables[batch, trained_on] = table
    if too_small:
        ledger.note(
            f"In {too_small} of {len(batches)} batches a stage has fewer than {MIN_CLASS_SIZE} "
            "people, so those have no models of their own."
        )
    return pd.concat(tables, names=["batch", "trained_on"]).reset_index(["batch", "trained_on"])


def _batch_counts(study: LabelledSpectra) -> pd.DataFrame:
    spectra = pd.DataFrame(
        {"batch": study.batch, "stage": study.stage_names[study.person], "person": study.person}
    )
    cells = pd.MultiIndex.from_product([sorted(set(study.batch)), study.stages])
    counts = spectra.groupby(["batch", "stage"])["person"].agg(people="nunique", spectra="size")
    return counts.reindex(cells, fill_value=0).reset_index(names=["batch", "stage"])
