"""Simulated people and their visits, with the true log hazard of each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_MONTHS = np.array([0, 6, 12, 18, 24, 30, 36, 48, 60])
_PUBLISHED_SHARES = (415 / 1618, 865 / 1618, 338 / 1618)  # controls, MCI, dementia
_DAY = pd.Timedelta(days=1)
# Each score's value at severity 0, its change with severity, its noise and its range.
_SCORES = {
    "ADAS13": (16, 6.0, 1.6, 0, 85),
    "MMSE": (27, -1.7, 0.8, 0, 30),
    "RAVLT_immediate": (34, -6.0, 2.5, 0, 75),
    "FAQ": (4, 3.0, 1.2, 0, 30),
    "ADNI_MEM": (0.2, -0.5, 0.1, -4, 4),
    "ADNI_EF": (0.2, -0.4, 0.2, -4, 4),
}


class AdniTables(NamedTuple):
    """Simulated tables in ADNI's layout, with each person's true log hazard."""

    adnimerge: pd.DataFrame
    uwnpsychsum: pd.DataFrame
    log_hazard: pd.Series  # by PTID


def simulate_trajectories(people: int = 600, seed: int = 0, effect: float = 1.3) -> pd.DataFrame:
    """A long table in which the rate of decline sets the hazard, and one visit says little of it.

    Its columns are subject, years, memory, fluency, volume, age, sex, event, end and log_hazard.
    """
    random = np.random.default_rng(seed)
    rate, age = random.normal(size=(2, people))
    log_hazard = effect * (rate + 0.2 * age)
    onset = 1 + random.exponential(8 * np.exp(-log_hazard))
    lost = random.uniform(2, 10, people)
    years = np.arange(0, 10, 0.5) - random.uniform(0, 0.15, (people, 20)) * (np.arange(20) > 0)
    attended = (random.random(years.shape) > 0.1) | (years == 0)
    person, visit = np.nonzero(attended & (years < np.minimum(onset, lost)[:, None]))
    time = years[person, visit]

    def measured(decline: float, missing: float) -> np.ndarray:
        level = random.normal(0, 4, people)[person] - decline * rate[person] * time
        values = (level + random.normal(0, 0.4, len(time))).round(2)
        return np.where(random.random(len(time)) < missing, np.nan, values)

    return pd.DataFrame(
        {
            "subject": [f"P{number:05d}" for number in person],
            "years": time.round(3),
            "memory": 20 + measured(1.0, 0.05),
            "fluency": 30 + measured(0.5, 0.05),
            "volume": 50 + measured(0.1, 0.5),
            "age": (72 + 6 * age).round(1)[person],
            "sex": random.choice(["female", "male"], people)[person],
            "event": (onset < lost).astype(int)[person],
            "end": np.minimum(onset, lost).round(3)[person],
            "log_hazard": log_hazard[person],
        }
    )


def simulate_adni(
    people: int = 1618,
    seed: int = 0,
    activity: pd.Series | None = None,
    shares: tuple[float, float, float] = _PUBLISHED_SHARES,
) -> AdniTables:
    """Visits in ADNI's layout. `activity`, by PTID, names the people and raises their hazard."""
    random = np.random.default_rng(seed)
    if activity is None:
        sites = random.integers(2, 140, people)
        activity = pd.Series(0.0, [f"{site:03d}_S_{rid:04d}" for rid, site in enumerate(sites, 1)])
    cohort = _people(activity, shares, random)
    visits = _visits(cohort, random)
    visits = visits.assign(**_measurements(visits, random))
    first = ["RID", "PTID", "SITE", "VISCODE", "EXAMDATE", "Years_bl", "DX_bl", "DX"]
    rest = ["AGE", "PTGENDER", "PTEDUCAT", "APOE4", "ABETA", "TAU", "PTAU", *list(_SCORES)[:4]]
    merged = visits[[*first, *rest, "Hippocampus", "Entorhinal", "ICV"]]
    composites = visits.assign(VISCODE2=visits["VISCODE"])
    kept = ["RID", "VISCODE", "VISCODE2", "EXAMDATE", "ADNI_MEM", "ADNI_EF"]
    return AdniTables(merged, composites[kept], cohort.set_index("PTID")["log_hazard"])


def _people(
    activity: pd.Series, shares: tuple[float, float, float], random: np.random.Generator
) -> pd.DataFrame:
    count, ids = len(activity), activity.index.astype(str)
    stage = random.choice(3, count, p=shares)
    apoe = random.binomial(2, 0.15 + 0.12 * stage)
    amyloid = random.normal(0.6 * (stage - 1) + 0.4 * (apoe - 0.5), 0.9)
    rate = 0.4 * amyloid + random.normal(0, 0.9, count)
    log_hazard = 1.2 * rate + 0.4 * amyloid + 0.9 * activity.to_numpy() - 3 * (stage == 0)
    names = np.array([["CN", "SMC"], ["EMCI", "LMCI"], ["AD", "AD"]])
    return pd.DataFrame(
        {
            "RID": [int(name.rpartition("_")[2]) for name in ids],
            "PTID": ids,
            "SITE": [int(name.partition("_")[0]) for name in ids],
            "DX_bl": names[stage, random.integers(2, size=count)],
            "AGE": random.normal(73 + amyloid, 7).clip(55, 91).round(1),
            "PTGENDER": random.choice(["Female", "Male"], count),
            "PTEDUCAT": random.normal(16, 2.7, count).clip(6, 20).astype(int),
            "APOE4": apoe,
            "ICV": random.normal(1.53e6, 1.6e5, count).astype(int),
            "stage": stage,
            "amyloid": amyloid,
            "rate": rate,
            "reserve": random.normal(0, 1.1, count),  # it hides the decline from a single visit
            "log_hazard": log_hazard,
            "onset": np.where(stage == 2, 0, 0.6 + random.exponential(5 * np.exp(-log_hazard))),
            "lost": random.exponential(12, count),
            "reverts": (stage == 1) & (rate < -0.5) & (random.random(count) < 0.25),
            "has_csf": random.random(count) < 0.65,
            "entry": pd.Timestamp("2006-01-01") + random.integers(3000, size=count) * _DAY,
        }
    )


def _visits(cohort: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    visits = cohort.merge(pd.DataFrame({"month": _MONTHS}), how="cross")
    later = visits["month"] > 0
    day = (visits["month"] * 30.44 - random.uniform(1, 30, len(visits)) * later).round()
    years = day / 365.25
    rules = [years >= visits["onset"], visits["stage"] == 0, visits["reverts"] & (years > 1.2)]
    visits = visits.assign(
        VISCODE=visits["month"].map("m{:02d}".format).where(later, "bl"),
        EXAMDATE=(visits["entry"] + day * _DAY).dt.strftime("%Y-%m-%d"),
        Years_bl=years.round(6),
        DX=np.select(rules, ["Dementia", "CN", "CN"], "MCI"),
    )
    visits["DX"] = visits["DX"].mask(later & (random.random(len(visits)) < 0.03))
    missed = (random.random(len(visits)) < 0.06) | (years > visits["lost"])
    return visits[~(later & missed)].reset_index(drop=True)


def _measurements(visits: pd.DataFrame, random: np.random.Generator) -> dict[str, pd.Series]:
    def noise(deviation: float) -> np.ndarray:
        return random.normal(0, deviation, len(visits))

    def person_effect(deviation: float) -> np.ndarray:
        return random.normal(0, deviation, visits["PTID"].nunique())[
            pd.factorize(visits["PTID"])[0]
        ]

    decline = 0.6 * (visits["rate"] + 0.5) * visits["Years_bl"].clip(upper=3)
    severity = 1.5 * (visits["stage"] - 1) + decline - visits["reserve"]
    columns = {}
    for name, (centre, change, deviation, low, high) in _SCORES.items():
        score = (centre + change * severity + person_effect(deviation) + noise(deviation)).clip(
            low, high
        )
        columns[name] = score.round(3 if deviation < 0.5 else 0).mask(noise(1) > 2)
    has_csf, amyloid = visits["has_csf"] & visits["month"].isin([0, 12, 24]), visits["amyloid"]
    abeta = (950 * np.exp(-0.45 * amyloid + noise(0.1))).round(1)
    columns["ABETA"] = abeta.astype(str).mask(abeta > 1700, ">1700").where(has_csf)
    tau = 270 * np.exp(0.25 * amyloid + person_effect(0.25))
    columns["TAU"] = (tau * np.exp(noise(0.06))).round(1).where(has_csf)
    columns["PTAU"] = (tau / 10 * np.exp(noise(0.08))).round(2).where(has_csf)
    scanned, atrophy = noise(1) < 0.7, visits["stage"] - 1 + 0.3 * visits["rate"] + 0.3 * decline
    for name, centre, change in (("Hippocampus", 6800, 700), ("Entorhinal", 3500, 400)):
        volume = centre - change * (atrophy + person_effect(1) + noise(0.2))
        columns[name] = volume.clip(lower=1000).round().where(scanned)
    return columns
