"""`alois.progression`: a cross-validated forecast from a table of visits."""

from dataclasses import asdict

import numpy as np

from alois.analyses.progression.cohort import LandmarkCohort, characteristics
from alois.analyses.progression.landmarks import MOST_LANDMARKS
from alois.analyses.progression.saved import forecast
from alois.analyses.progression.training import Plan
from alois.analyses.progression.validation import cross_validate
from alois.api.run import analysis_function
from alois.data.ledger import Ledger
from alois.data.result import ResultData
from alois.data.visits import Visits
from alois.io.limits import require_memory
from alois.io.visits.layout import VisitLayout
from alois.io.visits.reading import read_new_visits, read_visits
from alois.options.progression import ProgressionApplyOptions, ProgressionOptions
from alois.runtime.runner import Runner

_BYTES_A_CELL = 150  # a measurement, with its scaled, encoded and batched copies


def analyse(options: ProgressionOptions, ledger: Ledger, runner: Runner) -> ResultData:
    with runner.step("Reading"):
        study = read_visits(options, ledger)
    layout, horizons = study.layout, np.array(study.horizons)
    _require_room(study.follow_up.visits, study.landmarks[0], MOST_LANDMARKS)
    cohort = LandmarkCohort(study.follow_up, study.landmarks[0], horizons)
    plan = Plan(study.landmarks[0], horizons, study.units, not options.no_ablations)
    result = cross_validate(
        cohort,
        plan,
        ledger,
        runner,
        folds=options.folds,
        repeats=options.repeats,
        seed=options.seed,
    )
    result.tables["cohort"] = characteristics(cohort, layout.levels)
    result.model["layout"] = asdict(layout)
    described = ("unit", "modalities", "target", "at_risk", "controls")
    result.summary |= {key: getattr(layout, key) for key in described}
    result.settings = {"landmark": study.landmarks[0], "horizons": list(study.horizons)}
    if layout.adni:
        result.settings |= {key: getattr(layout, key) for key in ("subject", "time", "diagnosis")}
    return result


def apply_saved(
    saved: ResultData, options: ProgressionApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    layout, landmark = VisitLayout(**saved.model["layout"]), saved.model["landmark"]
    with runner.step("Reading"):
        new = read_new_visits(
            options.data, options.join, options.baseline, layout, [landmark], ledger
        )
    _require_room(new.visits, landmark, 1)
    return forecast(saved, new, options.seed, ledger, runner)


def _require_room(visits: Visits, landmark: float, landmarks: int) -> None:
    counts = visits.count_by(landmark)
    rows = len(counts) * int(landmarks * np.quantile(counts, 0.98) + counts.max() / 4)
    require_memory(_BYTES_A_CELL * rows * len(visits.columns), "These histories of visits")


progression = analysis_function("progression", ProgressionOptions, analyse)
