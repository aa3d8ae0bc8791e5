"""Forecasts against simpler models, a survival forest and the truth of simulations."""

import numpy as np

import alois
from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.progression.reading import read_visits
from alois.core.ledger import Ledger
from alois.simulate.visits import simulate_trajectories
from benchmarks import progression_cohorts as cohorts
from benchmarks.landmark_forest import forest_aucs
from benchmarks.measure import Figure, real_data
from benchmarks.progression_cohorts import SIMULATED

SHUFFLES = 40
MORTAL_COHORTS = 6


def figures():
    table = simulate_trajectories(600)
    result = alois.progression(table, **SIMULATED, repeats=2)
    yield _gain("simulated trajectories", result, "default", "last_visit")
    yield from _shuffled(table)
    for kind in cohorts.KINDS:
        result = alois.progression(cohorts.interplay(kind, seed=1), **cohorts.INTERPLAY, repeats=2)
        yield _gain(f"interplay, {kind}", result, "gru", "history_logistic")
    yield from _mortal()
    yield _paq1000()
    for name, options in cohorts.COHORTS.items():
        yield from _real(name, options)


def _aucs(result, table="metrics"):
    rows = result.tables.get(f"mean_{table}", result[table]).query("metric == 'auc'")
    return rows.set_index(["model", "reference"] if "reference" in rows else "model")


def _gain(name, result, model, reference):
    aucs, paired = _aucs(result)["value"], _aucs(result, "differences")[["value", "low", "high"]]
    if (model, reference) in paired.index:
        value, low, high = paired.loc[model, reference]
    else:
        value, high, low = -paired.loc[reference, model]
    detail = f"{aucs[model]:.3f} against {aucs[reference]:.3f}; paired {low:+.3f} to {high:+.3f}"
    return Figure(f"{name}: AUC of {model} minus {reference}", value, detail=detail)


def _real(name, options):
    path = real_data() / "cohorts" / f"{name}.csv"
    result = alois.progression(path, **options, no_ablations=True)
    yield _gain(name, result, "default", "last_visit")
    yield _gain(name, result, "gru", "history_logistic")
    named = {"modality" if key == "modalities" else key: value for key, value in options.items()}
    forests = forest_aucs(
        read_visits(ProgressionOptions(path, **named), Ledger()).follow_up, result
    )
    yield Figure(
        f"{name}: AUC of default minus the better forest",
        _aucs(result)["value"]["default"] - forests.max(),
        detail="forest on latest values {latest:.3f}, on histories {history:.3f}".format(**forests),
    )


def _mortal():
    for name, outcome in (("exact times", cohorts.EXACT), ("onset at visits", cohorts.AT_VISITS)):
        gaps, truths, deaths, leading, noise = [], [], [], [], []
        for seed in range(1, MORTAL_COHORTS + 1):
            table = cohorts.mortal(seed=seed)
            table = table.query("years < end") if outcome is cohorts.EXACT else table
            result = alois.progression(table, **cohorts.MORTAL, **outcome, repeats=1)
            risks = result["predictions"].query("model == 'default' and horizon == 6")
            truths.append(cohorts.true_share(table, risks["subject"], 2, 6))
            gaps.append(abs(risks["risk"].mean() - truths[-1]))
            deaths.append(result["incidence"]["competing_observed"].iloc[-1])
            inputs = result["importance"].query("kind == 'input' and metric == 'auc'")
            leading.append(inputs["name"].iloc[0] == "memory")
            noise.append(inputs[~inputs["name"].isin(["memory", "age"])]["value"].max())
        detail = f"true share {np.mean(truths):.2f}; {np.mean(deaths):.0%} die first"
        label = f"mortal, {name}: "
        yield Figure(label + "largest error of the mean risk", max(gaps), detail=detail)
        detail = f"the most AUC credited to a noise input is {max(noise):.3f}"
        yield Figure(label + "share led by the planted driver", np.mean(leading), detail=detail)


def _paq1000():
    from sksurv.nonparametric import cumulative_incidence_competing_risks

    table, options = cohorts.paq1000(real_data())
    last = alois.progression(table, **options, repeats=1, no_ablations=True)["incidence"].iloc[-1]
    times, curves = cumulative_incidence_competing_risks(table["status"], table["end"] - table["e"])
    return Figure(
        "paq1000: observed incidence, distance from scikit-survival's",
        abs(last["observed"] - curves[1, times <= last["horizon"]][-1]),
        detail=f"observed {last['observed']:.3f}, predicted {last['predicted']:.3f} by 10 years",
    )


def _shuffled(table):
    """Visits stop at the shuffled end, so the length of a whole history still tells the outcome."""
    table = table[(table["end"] > 2) & (table["subject"] < "P00350")]
    ends, rows = table.groupby("subject")[["event", "end"]].first(), []
    for seed in range(SHUFFLES):
        shuffled = ends.sample(frac=1, random_state=seed).set_axis(ends.index)
        visits = table.drop(columns=["event", "end"]).join(shuffled, on="subject")
        result = alois.progression(visits.query("years < end"), **SIMULATED, folds=3, repeats=1)
        rows.append(_aucs(result).loc["default", ["value", "low"]].to_numpy(float))
    values, lows = np.transpose(rows)
    detail = f"{SHUFFLES} shuffles, from {values.min():.2f} to {values.max():.2f}"
    yield Figure("shuffled outcomes: mean AUC of default", values.mean(), detail=detail)
    yield Figure("shuffled outcomes: share of intervals over 0.5", (lows > 0.5).mean())
