"""Each analysis at a base size, at ten times the people and at ten times the features.

Every run includes reading and the report. Settings are the defaults, but for progression's repeats.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import alois
from alois.analyses.modules.simulation import Planting
from alois.analyses.predict.demo import simulate_clinic
from alois.analyses.signatures.demo import simulate_expression
from alois.simulate.spectra import simulate_spectra
from alois.simulate.visits import simulate_trajectories
from benchmarks.measure import Figure, run_command, seconds


def _modules(folder, people, features):
    sizes = {"mri": features // 40, "snp": features * 15 // 40, "expr": features * 24 // 40}
    for name, view in Planting(people, sizes).draw(7).views.items():
        view.round(3).to_csv(folder / f"{name}.csv")
    return None, {"view": [f"{name}={folder / name}.csv" for name in sizes]}


def _signatures(folder, people, features):
    study = simulate_expression(people, features, seed=7)
    study.values.T.round(2).to_csv(folder / "data.csv")
    study.samples.to_csv(folder / "samples.csv")
    return folder / "data.csv", {"samples": folder / "samples.csv", "group": "group"}


def _predict(folder, people, features):
    views, samples = simulate_clinic(people, proteins=features, seed=7)
    views["csf"].to_csv(folder / "csf.csv")
    samples.to_csv(folder / "samples.csv")
    inputs = {"view": [f"csf={folder}/csf.csv"], "samples": folder / "samples.csv"}
    return None, inputs | {"label": "diagnosis"}


def _staging(folder, people, features):
    cohort = simulate_spectra(
        dict.fromkeys(("CN", "MCI", "AD"), people // 3), peaks=features, seed=7
    )
    cohort.long_table().to_csv(folder / "data.csv", index=False)
    cohort.samples.to_csv(folder / "samples.csv", index=False)
    return folder / "data.csv", {
        "samples": folder / "samples.csv",
        "label": "stage",
        "subject": "patient",
    }


def _progression(folder, people, features):
    visits, rng = simulate_trajectories(people, seed=7), np.random.default_rng(7)
    extra = {f"x{n}": rng.normal(size=len(visits)) for n in range(features - 3)}
    visits.assign(**extra).round(4).to_csv(folder / "data.csv", index=False)
    return folder / "data.csv", {
        "subject": "subject",
        "time": "years",
        "event": "event",
        "event-time": "end",
        "modality": ["tests=memory,fluency", f"scans={','.join(['volume', *extra])}"],
        "landmark": 2,
        "horizons": 3,
        "repeats": 2,
    }


STUDIES = {
    "modules": (_modules, 200, 4000),
    "signatures": (_signatures, 40, 4000),
    "predict": (_predict, 100, 100),
    "staging": (_staging, 60, 40),
    "progression": (_progression, 300, 4),
}


def figures():
    for name, (write, people, features) in STUDIES.items():
        base, from_python = _costs(name, write, people, features)
        detail = f"{base.gigabytes:.2f} GB; {from_python:.0f} s from Python"
        yield Figure(
            f"{name}, {people} people x {features:,}: seconds", base.seconds, detail=detail
        )
        for what, size in (
            ("people", (10 * people, features)),
            ("features", (people, 10 * features)),
        ):
            cost, warm = _costs(name, write, *size)
            detail = f"memory x {cost.gigabytes / base.gigabytes:.1f}; "
            detail += f"time from Python x {warm / from_python:.1f}"
            yield Figure(
                f"{name}, ten times the {what}: time ratio",
                cost.seconds / base.seconds,
                detail=detail,
            )


def _costs(name, write, people, features):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data, options = write(folder, people, features)
        first = [data] if data else []
        keywords = {flag.replace("-", "_"): value for flag, value in options.items()}
        from_python = seconds(
            partial(getattr(alois, name), *first, **keywords, output=folder / "a"), 1
        )
        listed = {
            flag: value if isinstance(value, list) else [value] for flag, value in options.items()
        }
        flags = [f"--{flag}={value}" for flag, values in listed.items() for value in values]
        return run_command(name, *first, *flags, "-o", folder / "b"), from_python
