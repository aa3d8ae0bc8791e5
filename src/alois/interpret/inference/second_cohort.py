"""The fit's design and tests, repeated in a second cohort."""

import hashlib
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from alois.core.data.cells import NO
from alois.core.data.headings import names_diagnosis
from alois.core.data.levels import control_level, find_level, stage_of
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan, contrast_name, make_plan
from alois.design.cohort_table import add_cohort_tables
from alois.design.covariates import classify, is_groups
from alois.design.options import InferenceOptions, Survival
from alois.design.study_design import Design
from alois.design.subjects import NONE
from alois.design.survival_outcome import find_outcome
from alois.interpret.inference.pooling import pool_cohorts
from alois.interpret.inference.replication import (
    ReplicationSample,
    replication_table,
    strongest_links,
    tied_views,
)
from alois.interpret.schema import ENRICHMENT, FITTED_COPIES, MEMBERS, MODELS, MODULES, REPLICATION
from alois.io.results.folder import read_manifest, read_result
from alois.prepare.fitted_people import record_seen
from alois.stats.significance import ALPHA

Chosen = TypeVar("Chosen", bound=InferenceOptions)
_STREAM = 21  # keeps these random draws apart from others of the same seed


def without_fitted(
    result: ResultData, design: Design, seen: np.ndarray, options: Chosen, ledger: Ledger
) -> tuple[Design, Chosen]:
    """The design in which the fit's own people can confirm nothing. The cohort table has them.

    The options no longer ask for a test of a column that only those people could have served.
    """
    if not seen.any():
        return design, options
    record_seen(seen, ledger)
    result.summary["fitted_samples"] = int(seen.sum())
    if design.samples.shape[1]:
        add_cohort_tables(result, design.baseline)
    blinded, options = design.blinded(seen), copy(options)
    lost = classify(design.samples).usable.keys() - classify(blinded.samples).usable.keys()
    for name in "outcome", "covariates":
        setattr(options, name, [column for column in getattr(options, name) if column not in lost])
    for name in "reference", "order":
        setattr(options, name, {c: v for c, v in getattr(options, name).items() if c not in lost})
    options.survival = [named for named in options.survival if lost.isdisjoint(named[:2])]
    return blinded, options


def second_plan(
    saved: ResultData,
    design: Design,
    options: InferenceOptions,
    ledger: Ledger,
    views: Mapping[str, pd.DataFrame],
    lead: Sequence[str] = (),
) -> AnalysisPlan:
    """The new cohort's plan. What the options leave open is as in the fit, where it can be."""
    samples = design.samples
    fitted, usable = saved.summary.get("design", {}), classify(samples).usable
    levels = {name: list(c.cat.categories) for name, c in usable.items() if is_groups(c)}
    if not (lead or options.outcome):
        lead = [name for name in fitted.get("leading", ()) if name in usable]
    spoken_for = (*options.outcome, *lead, *fitted.get("batches", ()))
    wanted = [name for name in fitted.get("covariates", ()) if name not in spoken_for]
    if not options.covariates and (missing := [name for name in wanted if name not in usable]):
        ledger.note(f"The fit's models had {a_few(missing)}, which these could not use.")
    order = {
        name: names
        for name, names in saved.settings.get("order", {}).items()
        if name not in options.reference and all(find_level(n, levels.get(name, ())) for n in names)
    } | dict(options.order)
    named = {name: fitted["references"][name] for name in fitted.get("controlled", ())}
    references = {
        name: level
        for name, level in (saved.settings.get("reference", {}) | named).items()
        if name not in order and find_level(level, levels.get(name, ()))
    }
    merged = InferenceOptions(
        outcome=options.outcome,
        covariates=options.covariates
        or [n for n in wanted if n in usable]
        or [NONE] * bool(fitted),
        reference=references | dict(options.reference),
        order=order,
        survival=options.survival or [s for s in _survival(saved) if _is_testable(samples, s)],
    )
    plan = make_plan(design, merged, ledger, lead=lead, views=views.values())
    outcomes = [name for name in plan.outcomes if name in (*plan.leading, *plan.ordered)]
    return replace(plan, outcomes=outcomes) if saved.settings.get("outcome") else plan


def replicate(
    result: ResultData,
    saved: ResultData,
    views: Mapping[str, pd.DataFrame],
    design: AnalysisPlan,
    is_new: np.ndarray,
    ledger: Ledger,
    seed: int,
    earlier: Mapping[str, Source],
) -> None:
    """Add `replication` to a result that holds its `models`. `views` bear the fit's names.

    The tables `fitted_*` say what the modules were, so that the result can be read alone.
    """
    for original, duplicate in FITTED_COPIES:
        if original in saved:
            table = saved[original]
            result[duplicate] = table[table["q"] < ALPHA] if original is ENRICHMENT else table
    if saved[MODULES].empty:
        return
    modules, rng = saved[MODULES]["module"], np.random.default_rng((seed, _STREAM))
    # With nobody new, one person stands in: as too few, every module is then untested.
    rows = is_new if is_new.any() else np.arange(len(is_new)) == 0
    sample = ReplicationSample(views, saved[MEMBERS], modules, design, rows, rng)
    structures = sample.structures(tied_views(saved[MODULES], saved[MEMBERS]))
    members, models = saved[MEMBERS], _fitted_links(saved, design, ledger)
    is_measured = [
        view in views and name in views[view]
        for view, name in members[["view", "feature"]].to_numpy()
    ]
    models = models[models["module"].isin(members["module"][is_measured])]
    links = strongest_links(models[models["q"] < ALPHA], result.get(MODELS))
    fitted = saved.get(REPLICATION).set_index("module")
    table = replication_table(structures, fitted, links)
    result[REPLICATION] = table.assign(z_summary=table["module"].map(sample.z_summary()))
    ledger.step("preservation")
    ledger.step("z_summary")
    loadings = saved[MEMBERS]["loading"].to_numpy(np.float32).round(3)
    result.summary["model_id"] = hashlib.sha256(loadings.tobytes()).hexdigest()[:16]
    results = {
        name: one if isinstance(one, ResultData) else read_result(one, read_manifest(one))
        for name, one in earlier.items()
    }
    pool_cohorts(result, models, results, ledger)


def _fitted_links(saved: ResultData, design: AnalysisPlan, ledger: Ledger) -> pd.DataFrame:
    """The fit's models of its leading outcomes, with the contrasts that the new cohort has."""
    fitted, table = saved.summary.get("design", {}), saved.get(MODELS)
    links = table[table["outcome"].isin([*fitted.get("leading", ()), *design.leading])]
    for name in (name for name in design.outcomes if is_groups(design.columns[name])):
        for pair in design.contrasts(name):
            is_reversed = (links["outcome"] == name) & (
                links["contrast"] == contrast_name(*pair[::-1])
            )
            turned = _turned(links[is_reversed]).assign(contrast=contrast_name(*pair))
            links = pd.concat([links[~is_reversed], turned]) if len(turned) else links
    # One study says `AD vs control`, and the next `case vs HC`.
    theirs, ours = fitted.get("controlled", ()), design.summary()["controlled"]
    if len(theirs) == len(ours) == 1 and len(pairs := design.contrasts(ours[0])) == 1:
        rows, new = links["outcome"] == theirs[0], [ours[0], contrast_name(*pairs[0])]
        contrasts, reference = links["contrast"][rows].unique(), fitted["references"][theirs[0]]
        if len(contrasts) == 1 and [theirs[0], contrasts[0]] != new:
            case = contrasts[0].removesuffix(contrast_name("", reference))
            if _are_alike((theirs[0], case, reference), (ours[0], *pairs[0])):
                links = links.copy()
                links.loc[rows, ["outcome", "contrast"]] = new
                ledger.note(
                    f"The groups of '{ours[0]}' were taken for those of the fit's '{theirs[0]}'."
                )
    return links


def _turned(links: pd.DataFrame) -> pd.DataFrame:
    """Odds ratios against the other group."""
    negated = {name: -links[name] for name in ("coefficient", "statistic") if name in links}
    return links.assign(
        **negated, effect=1 / links["effect"], low=1 / links["high"], high=1 / links["low"]
    )


def _are_alike(*contrasts: tuple[str, str, str]) -> bool:
    """Whether each column, case and reference set patients against controls, at no other stage."""
    stages = {stage_of(case) for _, case, _ in contrasts} - {None}
    return len(stages) < 2 and all(
        control_level([reference, case]) == reference
        and (names_diagnosis(column) or reference.lower() not in NO)
        for column, case, reference in contrasts
    )


def _survival(saved: ResultData) -> list[Survival]:
    return [Survival(*named) for named in saved.settings.get("survival", ())]


def _is_testable(samples: pd.DataFrame, named: Survival) -> bool:
    try:
        return find_outcome(samples, named).is_testable
    except InputError:
        return False
