"""`course` on simulated cohorts, where the truth is known, and on two real ones."""

import numpy as np
import pandas as pd

import alois
from alois.simulate.course import simulate_course
from benchmarks.measure import Figure, real_data

STAINS = ["ihc_at8_ffpe", "ihc_tau2_ffpe", "ihc_a_beta_ffpe", "ihc_gfap_ffpe", "ihc_iba1_ffpe"]
STRAINS = {
    "straight lines": {},
    "sigmoid curves": {"sigmoid": True},
    "noise shared within lobes": {"shared_noise": 0.6},
}


def figures():
    right = [_fit(seed % 4, seed)[0].summary["subtypes"] == seed % 4 for seed in range(400, 420)]
    yield Figure("Cohorts with 0 to 3 subtypes whose number is right", sum(right), "of 20")
    for name, strain in STRAINS.items():
        runs = [_fit(1, seed, **strain) for seed in range(420, 430)]
        single = [run for run in runs if run[0].summary["subtypes"] == 1]
        covered = np.concatenate([_covered(*run) for run in single])
        detail = f"one sequence in {len(single)} of {len(runs)} cohorts"
        yield Figure(f"With {name}: 95% intervals that cover the position", covered.mean(), detail)
    yield from _real()


def _fit(subtypes, seed, **strain):
    cohort = simulate_course(500, subtypes, seed, **strain)
    return alois.course(**cohort.inputs, controls="diagnosis=CN"), cohort


def first_visits(result, cohort):
    """Each person's first sample, with their diagnosis and the truth."""
    truth = cohort.truth.rename(columns={"subtype": "true_subtype"}).merge(cohort.samples)
    return truth.query("years == 0").astype({"subject": str}).merge(result.visits)


def accuracy(table):
    """Spearman's r among the ill, the right subtypes past year 8, and the healthy at stage 0."""
    ill, late = table.query("true_subtype > 0"), table.query("disease_time > 8")
    counts = pd.crosstab(late["subtype"], late["true_subtype"]).drop("", errors="ignore")
    healthy = (table.query("true_subtype == 0")["stage"] == 0).mean()
    right = counts.max(axis=1).sum() / len(late)
    return ill["stage"].corr(ill["disease_time"], "spearman"), right, healthy


def _covered(result, cohort):
    """An event's true time is when the noiseless marker passes it, in the controls' mean and SD.

    The regions of a lobe tie, and any of their positions is then true.
    """
    truth, events = cohort.truth.sort_values("disease_time"), result.sequences
    controls = cohort.truth[cohort.samples["diagnosis"] == "CN"]
    times = []
    for row in events.itertuples():
        level = controls[row.feature].mean() + row.threshold * np.hypot(
            1, controls[row.feature].std()
        )
        times.append(truth["disease_time"].where(truth[row.feature] >= level, np.inf).min())
    first, last = (pd.Series(times).rank(method=end).to_numpy() for end in ("min", "max"))
    return (events["low"] <= last) & (events["high"] >= first)


def _real():
    folder = real_data() / "allen_aging_tbi"
    table = pd.read_csv(folder / "ProteinAndPathologyQuantifications.csv", index_col="donor_id")
    views = {region: rows[STAINS] for region, rows in table.groupby("structure_acronym")}
    samples = folder / "DonorInformation.csv"
    yield _link(
        "allen_aging_tbi", "braak", views, samples=samples, controls="act_demented=No Dementia"
    )
    folder = real_data() / "ms_dti"
    options = {"samples": folder / "samples.csv", "subject": "subject", "time": "day"}
    tracts = {name: folder / f"{name}.csv.gz" for name in ("callosum", "corticospinal")}
    scores = alois.modules(tracts, **options).scores
    yield _link(
        "ms_dti's modules", "pasat", {"modules": scores}, controls="diagnosis=control", **options
    )


def _link(name, column, views, **options):
    result = alois.course(views, **options)
    row = result.associations.query("module == 'stage' and covariate == @column").iloc[0]
    detail = f"q = {row.q:.1g}; {result.summary['subtypes']} subtypes"
    return Figure(f"{name}: Spearman r of stage with {column}", row.effect, detail)
