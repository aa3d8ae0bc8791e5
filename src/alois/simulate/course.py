"""A cohort with yearly visits, in which the markers of a disease change in a known order."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

_LOBES = (
    ("entorhinal", "parahippocampal", "fusiform", "middletemporal"),
    ("precuneus", "inferiorparietal", "superiorparietal"),
    ("superiorfrontal", "rostralmiddlefrontal", "lateralorbitofrontal"),
)
_FLUID = {"abeta42": (0, -1), "ptau181": (2, 1), "gfap": (5, 1), "nfl": (9, 1)}  # onset, direction
_LOBE_ONSETS = np.array([[4, 9, 13], [11, 4, 13], [10, 14, 4]])  # in years, for each subtype
_RISE_YEARS, _PLATEAU = 9, 4  # a marker moves by so many SDs of the healthy
_MAX_VISITS = 5


class CourseCohort(NamedTuple):
    """Tables with a row for each `subject` and `years`. `truth` has the markers without noise."""

    mri: pd.DataFrame
    fluid: pd.DataFrame
    samples: pd.DataFrame
    truth: pd.DataFrame

    @property
    def inputs(self) -> dict[str, object]:
        """The options that give this cohort to an analysis."""
        views = {"mri": self.mri, "fluid": self.fluid}
        return {"view": views, "samples": self.samples, "subject": "subject", "time": "years"}

    def split(self, people: int) -> tuple["CourseCohort", "CourseCohort"]:
        """The first so many people, and the rest."""
        first = self.samples["subject"].unique()[:people]
        return (
            CourseCohort(*(table[table["subject"].isin(first)] for table in self)),
            CourseCohort(*(table[~table["subject"].isin(first)] for table in self)),
        )

    def write(self, folder: Path) -> dict[str, object]:
        """Write the tables but the truth, and return the options that name their files."""
        paths = {name: folder / f"{name}.csv" for name in ("mri", "fluid", "samples")}
        for name, path in paths.items():
            getattr(self, name).to_csv(path, index=False)
        return self.inputs | {"samples": paths.pop("samples"), "view": paths}


def simulate_course(
    people: int = 400,
    subtypes: int = 2,
    seed: int = 0,
    *,
    sigmoid: bool = False,
    shared_noise: float = 0,
) -> CourseCohort:
    """Simulate thickness and fluid markers. With no `subtypes` nobody is ill, whatever their label.

    People with a low MMSE tend to leave. One site changes its scanner after the second visit.
    `shared_noise` is the correlation of the regions of one lobe among the healthy.
    """
    rng = np.random.default_rng((seed, 40))
    subtype = np.where(
        (rng.random(people) < 0.6) & (subtypes > 0),
        rng.integers(1, max(subtypes, 1) + 1, people),
        0,
    )
    who, visit = np.divmod(np.arange(people * _MAX_VISITS), _MAX_VISITS)
    years = (visit + (visit > 0) * rng.normal(0, 0.08, len(who))).round(2)
    time = np.where(subtype > 0, rng.uniform(-2, 18, people), -99)[who] + years
    age, site = rng.normal(72, 6, people)[who] + years, rng.integers(3, size=people)[who]
    scanner = np.where((site == 0) & (visit >= 2), 3, site)

    def noise() -> np.ndarray:
        return 0.9 * rng.standard_normal(people)[who] + 0.43 * rng.standard_normal(len(who))

    def abnormality(onset: np.ndarray | float) -> np.ndarray:
        share = (time - onset) / _RISE_YEARS
        return np.asarray(_PLATEAU * (expit(6 * (share - 0.5)) if sigmoid else share.clip(0, 1)))

    keys = pd.DataFrame({"subject": [f"P{1001 + n}" for n in who], "years": years})
    mri, fluid, truth = (
        keys.copy(),
        keys.copy(),
        keys.assign(subtype=subtype[who], disease_time=time),
    )
    for lobe, regions in enumerate(_LOBES):
        common, onset = noise(), _LOBE_ONSETS[subtype[who] - 1, lobe]
        for region in regions:
            z = np.sqrt(shared_noise) * common + np.sqrt(1 - shared_noise) * noise()
            z -= abnormality(onset) + 0.04 * (age - 72)
            z = z * rng.uniform(0.85, 1.2, 4)[scanner] + rng.normal(0, 0.5, 4)[scanner]
            mri[f"lh_{region}_thickness"] = (2.6 + 0.13 * z).round(3)
            truth[f"lh_{region}_thickness"] = abnormality(onset)
    for marker, (start, direction) in _FLUID.items():
        fluid[marker] = (100 * np.exp(0.2 * (noise() + direction * abnormality(start)))).round(1)
        truth[marker] = abnormality(start)
    symptoms = (
        time + rng.normal(0, 1.5, people)[who] if subtypes else rng.uniform(-12, 20, people)[who]
    )
    mmse = (28 + 1.2 * noise() - 0.05 * np.clip(time - 5, 0, None) ** 2).clip(0, 30).round()
    samples = keys.assign(
        diagnosis=np.select([symptoms > 14, symptoms > 4], ["Dementia", "MCI"], "CN"),
        age=age.round(1),
        sex=rng.choice(["F", "M"], people)[who],
        scanner=np.array(["Aspen", "Birch", "Cedar", "Aspen 2"])[scanner],
        MMSE=mmse,
    )
    leaves = (rng.random(len(who)) < np.where(mmse < 28, 0.25, 0.08)).reshape(people, -1)
    attends = ((leaves.cumsum(axis=1) - leaves) == 0).ravel()
    has_fluid = attends & ((visit == 0) | (rng.random(len(who)) < 0.7))
    tables = mri[attends], fluid[has_fluid], samples[attends], truth[attends]
    return CourseCohort(*(table.reset_index(drop=True) for table in tables))
