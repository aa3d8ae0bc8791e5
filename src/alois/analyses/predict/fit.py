"""The predict analysis, from a labelled cohort to a result."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.predict import tables
from alois.analyses.predict.inputs import InputOptions, Inputs
from alois.analyses.predict.model_names import PANEL_OF_SIZE
from alois.analyses.predict.options import PredictOptions
from alois.analyses.predict.panel import panel_sizes
from alois.analyses.predict.predictor import Hyperparameters, Predictor, can_learn, view_subsets
from alois.analyses.predict.schema import CALIBRATION, COMPARISONS, FOLDS, KEPT, PANEL, PANEL_CURVE
from alois.analyses.predict.study import YARDSTICK, Study
from alois.analyses.predict.validation import (
    Shuffling,
    Validation,
    on_batches,
    on_fold,
    outside_batches,
)
from alois.core.data.columns import types_of
from alois.core.errors import require_finite
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.cohort_table import add_cohort_tables
from alois.design.subjects import NONE
from alois.stats.validation.resampling import Fold, person_folds
from alois.supervised import scores
from alois.supervised.default_model import PARTS, REGRESSION_PARTS
from alois.supervised.labels import mean_by
from alois.supervised.schema import (
    AMONG_BATCH,
    AMONG_EVERYONE,
    AMONG_SAME_VIEWS,
    BATCH_METRICS,
    BLEND,
)
from alois.supervised.shuffles import batch_association, best_over_folds, shuffle_tables

_MAX_BATCH_FITS = 10  # each costs as much as a fold, so more batches are held out several at a time


def predict_label(
    study: Study, options: PredictOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Fit the saved model on everyone, then cross-validate and test the whole procedure."""
    labels = study.labels
    n_folds = min(options.folds, int(labels.class_sizes.min()) // (1 if study.stages else 3))
    if n_folds < options.folds:
        ledger.note(f"Used {n_folds} folds, as there are too few people for {options.folds}.")
    folds = person_folds(labels.strata, folds=n_folds, repeats=options.repeats, seed=options.seed)
    input_options = InputOptions(
        options.rank_normal, options.keep_outliers, study.telling_gaps, options.seed
    )
    result = ResultData("predict")
    with runner.step("Fitting on everyone"):
        hyperparameters, predictor, features, present = _fit_everyone(
            result, study, input_options, options, ledger
        )

    groups = _confounders(study, present)
    blocks = _permutation_blocks(study, groups, folds)
    shuffling = Shuffling(blocks, options.permutations, options.shuffle_test)
    validation = Validation(study, input_options, hyperparameters, shuffling)
    results = runner.map("Folds", partial(on_fold, validation), folds)
    ledger.step("cross_validation", folds=n_folds, repeats=options.repeats)
    if study.confounders:
        ledger.step("conditional_accuracy", confounders=list(study.confounders.terms))
    ledger.step("shuffle_test", among=list(blocks))
    with runner.step("Scoring"):
        tested = [(fold.repeat, one.rows) for fold, one in zip(folds, results, strict=True)]
        by_row = scores.stack_repeats(tested, [one.predictions for one in results])
        require_finite("The predictions", by_row["default"])
        with_panel_sizes = study.predictions(by_row, predictor.scale.mean)
        by_model = with_panel_sizes.by_model
        named = {name: by_model[name] for name in by_model if not PANEL_OF_SIZE.has(name)}
        predictions = replace(with_panel_sizes, by_model=named)
        result.tables |= scores.score_tables(predictions, options.seed)
        result[COMPARISONS] = tables.comparisons(predictions, options.seed)
        result[CALIBRATION] = tables.calibration(predictions)
        result[PANEL_CURVE] = tables.panel_curve(with_panel_sizes, options.seed)
        panels = [one.panel for one in results]
        result[PANEL] = tables.panel(predictor, features, panels, study.stages)
        result[FOLDS] = tables.folds(study, folds)
        shuffled = {
            name: best_over_folds([one.shuffled[name] for one in results[:n_folds]])
            for name in blocks
        }
        result.tables |= shuffle_tables(shuffled, "auc" if study.stages else "correlation")
    for name, group in groups.items():
        result.summary |= _association(name, group, study, options.seed)
        ledger.step(f"{name}_test")
    if "batch" in groups:
        _hold_out_batches(result, validation, predictor.scale.mean, ledger, runner)
    elif set(options.batch) - {NONE}:
        ledger.note("Everyone is of one batch, so none could be held out.")
    people = replace(labels, person=pd.factorize(study.subjects)[0])
    add_cohort_tables(result, *_cohort(study, options))
    result.summary |= {
        "people": len(set(study.subjects)),
        "samples": len(labels.truth),
        "stage_sizes": people.class_sizes,
        "folds": n_folds,
        "design": study.confounders.summary(study.design, options.label, labels.matrix),
        "fold_panel_sizes": [len(one) for one in panels],
    }
    return result


def _fit_everyone(
    result: ResultData,
    study: Study,
    input_options: InputOptions,
    options: PredictOptions,
    ledger: Ledger,
) -> tuple[Hyperparameters, Predictor, pd.DataFrame, pd.DataFrame]:
    """Saves the model. Also returns its features, and who has which view."""
    cohort, design, labels = study.training(np.ones(len(study.truth), bool))
    inputs, known = Inputs.learn(cohort, design, labels, input_options, ledger)
    views = [name for name in inputs.views if name != YARDSTICK]
    sizes = panel_sizes(len(known.columns_of(views)), options.max_panel)
    hyperparameters = Hyperparameters(
        options.trees, options.modules, options.max_panel, sizes, options.seed
    )
    predictor, _, choice = Predictor.fit(known, labels, hyperparameters, view_subsets(views))
    inputs.save_in(result)
    predictor.save_in(result)
    used = sorted({*options.named_columns(), *design.batches} & {*cohort.samples})
    result.model |= {
        "label": options.label,
        "stages": study.stages,
        "ordered": study.ordered,
        "by_visit": study.by_visit,
        "types": types_of(study.cohort.samples[used]),
    }
    shares = predictor.models[predictor.views].default.shares
    parts = PARTS if study.stages else REGRESSION_PARTS
    result[BLEND] = pd.DataFrame({"model": parts, "share": shares / shares.sum()})
    if options.modules:
        ledger.step("module_scores", count=options.modules)
    ledger.step("default_model", parts=parts)
    if len(views) > 1:
        ledger.step("view_models")
    scores = [[size, float(score)] for size, score in choice.scores.items()]
    ledger.step("panel", full=choice.full, scores=scores)
    if YARDSTICK in inputs.views:
        ledger.step("yardstick")
    result[KEPT] = tables.kept(inputs, known)
    return hyperparameters, predictor, inputs.feature_table, known.present[views]


def _confounders(study: Study, present: pd.DataFrame) -> dict[str, np.ndarray]:
    """What might give the label away without any biology, as cases x indicators."""
    pattern = np.unique(present.to_numpy(), axis=0, return_inverse=True)[1]
    groups = {"batch": study.batch, "coverage": pattern}
    return {
        name: mean_by(study.case, pd.get_dummies(group).to_numpy(float))
        for name, group in groups.items()
        if len(set(group)) > 1
    }


def _permutation_blocks(
    study: Study, groups: dict[str, np.ndarray], folds: list[Fold]
) -> dict[str, np.ndarray]:
    """For each shuffled-label test, the cases that may swap labels: always within one fold."""
    fold = np.empty(study.labels.n_people, int)
    for one in (one for one in folds if one.repeat == 0):
        fold[one.test] = one.number
    case_fold = fold[study.labels.person[study.first_rows]][:, None]
    among = {"batch": AMONG_BATCH, "coverage": AMONG_SAME_VIEWS}
    keys = {AMONG_EVERYONE: case_fold}
    keys |= {among[name]: np.hstack([case_fold, group > 0]) for name, group in groups.items()}
    return {name: np.unique(key, axis=0, return_inverse=True)[1] for name, key in keys.items()}


def _association(name: str, group: np.ndarray, study: Study, seed: int) -> dict[str, float]:
    """On each person's first case, since their cases are not independent."""
    cases = study.labels.of_rows(study.first_rows)
    first = np.unique(cases.person, return_index=True)[1]
    membership = group[first][:, group[first].any(axis=0)]
    strength, p = batch_association(membership, cases.truth[first], cases.n_classes, seed)
    return {f"{name}_strength": strength, f"{name}_p": p}


def _hold_out_batches(
    result: ResultData, validation: Validation, mean: np.ndarray, ledger: Ledger, runner: Runner
) -> None:
    study, names = validation.study, sorted(set(validation.study.batch))
    groups = [names[start::_MAX_BATCH_FITS] for start in range(min(len(names), _MAX_BATCH_FITS))]
    groups = [g for g in groups if can_learn(study.labels.of_rows(outside_batches(study, g)))]
    if untested := len(names) - sum(map(len, groups)):
        ledger.note(
            f"{untested} of {len(names)} batches could not be held out: the others have too few "
            "people, or too few of some class."
        )
    by_batch, seed = {}, validation.hyperparameters.seed
    held_out = runner.map("Holding out batches", partial(on_batches, validation), groups)
    for group, one in zip(groups, held_out, strict=True):
        for name in group:
            rows = study.batch == name
            predicted = {model: p[rows[one.rows]] for model, p in one.predictions.items()}
            predictions = study.predictions(scores.stack_repeats([(0, rows)], [predicted]), mean)
            table = scores.metrics_table(predictions, seed, scores.BATCH_ROUNDS)
            by_batch[name] = table.assign(trained_on="others", people=len({*study.subjects[rows]}))
    if by_batch:
        result[BATCH_METRICS] = pd.concat(
            by_batch, names=["batch"], keys=sorted(by_batch)
        ).reset_index("batch")
        ledger.step("batches_held_out", count=len(by_batch), fits=len(groups))
    result.summary["batches"] = len(names)


def _cohort(study: Study, options: PredictOptions) -> tuple[pd.DataFrame, str | None]:
    """Each person's first sample."""
    first = np.unique(study.subjects, return_index=True)[1]
    if study.design.timeline:
        first = study.cohort.people.get_indexer(study.design.baseline.index)
    samples = study.cohort.samples.iloc[first]
    if not study.stages:
        return samples, None
    stage = pd.Categorical.from_codes(study.truth[first], list(study.stages))
    return samples.assign(**{options.label: stage}), options.label
