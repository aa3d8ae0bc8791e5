"""Forecasts against the last-visit model, on real, simulated and shuffled cohorts."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np

import alois
from alois.cli.main import main
from alois.simulate.visits import simulate_trajectories
from benchmarks.measure import Figure, real_data

COHORTS = {
    "paquid": "--subject ID --time age --origin age_init --event dem --event-time agedem "
    "--modality cognition=MMSE,BVRT,IST --modality function=HIER,CESD --static age_init,CEP,male "
    "--landmark 6 --horizons 5",
    "pbcseq": "--subject id --time day --event status=2 --event-time futime "
    "--modality blood=bili,albumin,ast,alk.phos,protime,platelet "
    "--modality signs=ascites,hepato,spiders,edema --static age,sex,trt "
    "--landmark 730 --horizons 1096",
    "cav": "--subject PTNUM --time years --diagnosis state --at-risk 1 --target 2,3,4 "
    "--modality rejection=cumrej --static age,dage,sex,pdiag --landmark 2.5 --horizons 4",
}
SIMULATED = {
    "subject": "subject",
    "time": "years",
    "event": "event",
    "event_time": "end",
    "modalities": {"cognition": ["memory", "fluency"], "mri": ["volume"]},
    "static": ["age", "sex"],
    "landmark": 2,
    "horizons": [3],
    "no_ablations": True,
}
SHUFFLES = 40


def figures():
    table = simulate_trajectories(600)
    result = alois.progression(table, **SIMULATED, repeats=2)
    yield from _gains("simulated trajectories", result, default=0.05, gru=0.05)
    yield from _shuffled(table)
    for name, flags in COHORTS.items():
        result = _run(real_data() / "cohorts" / f"{name}.csv", flags)
        yield from _gains(name, result, default=-0.01, gru=-0.03)


def _run(table, flags):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        out = Path(folder, "out")
        more = ["--no-ablations", "--no-report", "-o", str(out)]
        main(["progression", str(table), *flags.split(), *more])
        return alois.load(out)


def _aucs(result, table="metrics"):
    rows = result[table].query("metric == 'auc'")
    return (rows.query("reference == 'last_visit'") if "reference" in rows else rows).set_index(
        "model"
    )


def _gains(name, result, **bounds):
    aucs, gains = _aucs(result), _aucs(result, "differences")
    row = aucs.loc["last_visit"]
    detail = f"95% interval {row['low']:.3f} to {row['high']:.3f}"
    yield Figure(f"{name}: AUC of last_visit", row["value"], detail=detail)
    for model in ("default", "gru", "history_logistic"):
        row = gains.loc[model]
        detail = f"AUC {aucs['value'][model]:.3f}; paired {row['low']:+.3f} to {row['high']:+.3f}"
        label = f"{name}: AUC of {model} minus last_visit"
        yield Figure(label, row["value"], at_least=bounds.get(model), detail=detail)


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
    yield Figure(
        "shuffled outcomes: mean AUC of default", values.mean(), at_most=0.53, detail=detail
    )
    yield Figure("shuffled outcomes: share of intervals over 0.5", (lows > 0.5).mean(), at_most=0.1)
