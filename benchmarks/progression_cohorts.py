"""Options for public cohorts, and simulated cohorts with a known truth."""

import numpy as np
import pandas as pd

COHORTS = {
    "paquid": {
        "subject": "ID",
        "time": "age",
        "origin": "age_init",
        "event": "dem",
        "event_time": "agedem",
        "modalities": {"cognition": "MMSE,BVRT,IST", "function": "HIER,CESD"},
        "static": "age_init,CEP,male",
        "landmark": [4, 6, 8],
        "horizons": [5],
    },
    "pbcseq": {
        "subject": "id",
        "time": "day",
        "event": "status=2",
        "competing": "status=1",
        "event_time": "futime",
        "modalities": {
            "blood": "bili,albumin,ast,alk.phos,protime,platelet",
            "signs": "ascites,hepato,spiders,edema",
        },
        "static": "age,sex,trt",
        "landmark": [365, 730, 1096],
        "horizons": [1096],
    },
    "cav": {
        "subject": "PTNUM",
        "time": "years",
        "diagnosis": "state",
        "at_risk": "1",
        "target": "2,3,4",
        "modalities": {"rejection": "cumrej"},
        "static": "age,dage,sex,pdiag",
        "landmark": [1.5, 2.5, 3.5],
        "horizons": [4],
    },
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
INTERPLAY = {
    "subject": "id",
    "time": "years",
    "event": "event",
    "event_time": "end",
    "modalities": {"cognition": ["memory", "fluency"], "mri": ["volume", "thickness"]},
    "static": ["age"],
    "landmark": 3,
    "horizons": [3],
    "no_ablations": True,
}
KINDS = ("order", "product", "either", "together")
MORTAL = {
    "subject": "id",
    "time": "years",
    "modalities": {"cognition": ["memory", "noise_1"], "blood": ["noise_2", "noise_3"]},
    "static": ["age", "sex"],
    "landmark": 2,
    "horizons": [1, 6],
    "no_ablations": True,
}
EXACT = {"event": "status=1", "event_time": "end", "competing": "status=2"}
AT_VISITS = {"diagnosis": "state", "competing": "state=dead"}


def interplay(kind, people=1600, seed=0):
    """Half-yearly visits. The hazard after year 3 rests on how memory and volume changed by then.

    order: both fall once, and it matters which falls first. product: the product of their slopes.
    either: one of the two falls, but not both. together: they rise and fall at the same visits.
    """
    random = np.random.default_rng(seed)
    years = np.arange(0, 9, 0.5) - random.uniform(0, 0.1, (people, 18)) * (np.arange(18) > 0)
    if kind == "product":
        slopes = random.normal(size=(2, people))
        courses, driver = slopes[..., None] * years / 2, slopes.prod(0).clip(-2, 2)
    elif kind == "together":
        driver, swings = random.choice([-1, 1], people), random.normal(size=years.shape)
        courses = swings, swings * driver[:, None]
    else:
        falls = random.uniform(0.1, 2.8, (2, people))
        if kind == "either":
            falls[random.random(falls.shape) < 0.5] = np.inf
        first = falls[0] < falls[1] if kind == "order" else np.isinf(falls).sum(0) == 1
        courses, driver = -2.0 * (years > falls[..., None]), 2 * first - 1
    onset = 3 + random.exponential(7 * np.exp(-1.2 * driver))
    lost = random.uniform(4, 14, people)
    attended = (random.random(years.shape) > 0.05) & (years < np.minimum(onset, lost)[:, None])
    names = ("memory", "volume", "fluency", "thickness")
    measured = {
        name: random.normal(0, 2, (people, 1)) + course + random.normal(0, 0.3, years.shape)
        for name, course in zip(names, [*courses, 0, 0], strict=True)
    }
    facts = {
        "age": random.normal(72, 6, people),
        "event": (onset < lost).astype(int),
        "end": np.minimum(onset, lost),
        "driver": driver,
    }
    return _table(attended, {"years": years} | measured, facts)


def mortal(people=1500, seed=0, gap=1.0):
    """Old people, of whom about 40% die before any dementia. Memory's decline and age drive it.

    `status` and `end` hold exact times, and `state` is what each visit found, with a row for a
    death. `onset` and `death` are the truth.
    """
    random = np.random.default_rng(seed)
    rate, age = random.normal(size=(2, people))
    onset = random.exponential(13 * np.exp(-rate - 0.5 * age))
    death = random.exponential(9 * np.exp(-0.7 * age))
    lost = random.uniform(4, 30, people)
    planned = np.arange(0, 13, gap)
    years = planned - random.uniform(0, 0.05, (people, len(planned))) * (planned > 0)
    attended = years < np.minimum(death, lost)[:, None]
    first = np.minimum(np.minimum(onset, death), np.minimum(lost, 12))
    facts = {
        "age": 80 + 6 * age,
        "sex": random.choice(["female", "male"], people),
        "site": random.choice([11, 12, 13], people),
        "status": (first == onset) + 2 * (first == death),
        "end": first,
        "onset": onset,
        "death": death,
    }

    def course(slope):
        return random.normal(0, 2, (people, 1)) + slope * years + random.normal(0, 0.3, years.shape)

    measured = {"memory": course(-rate[:, None])} | {f"noise_{k}": course(0) for k in (1, 2, 3)}
    state = np.where(years >= onset[:, None], "dementia", "mci")
    table = _table(attended, {"years": years, "state": state} | measured, facts)
    dead = table.drop_duplicates("id").loc[death < np.minimum(lost, 12), ["id", *facts]]
    return pd.concat([table, dead.assign(years=dead["death"], state="dead")], ignore_index=True)


def true_share(table, subjects, landmark, horizon):
    """Of these people, if well at the landmark, the share who fall ill in time and before dying."""
    people = table.groupby("id")[["onset", "death"]].first().loc[subjects]
    people = people[people["onset"] > landmark]
    return (people["onset"] < np.minimum(people["death"], landmark + horizon)).mean()


def paq1000(folder):
    """The table and its options. Onset is put half way between visits, as a peer needs it."""
    table = pd.read_csv(folder / "cohorts" / "paq1000.csv")
    ill = table["dementia"] == 1
    table["status"] = np.where(ill, 1, 2 * table["death"])
    table["end"] = np.where(ill, (table["l"] + table["r"]) / 2, table["t"])
    options = {"subject": "id", "time": "age", "origin": "age", "static": "e,certif,gender"}
    return table.assign(age=table["e"]), options | EXACT | {"landmark": 0, "horizons": [5, 10]}


def _table(attended, by_visit, by_person):
    person = np.nonzero(attended)[0]
    columns = {name: values[attended] for name, values in by_visit.items()}
    columns |= {name: values[person] for name, values in by_person.items()}
    return pd.DataFrame({"id": [f"P{number:05d}" for number in person]} | columns).round(4)
