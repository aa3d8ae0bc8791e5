"""The saved `default` model on new people."""

import numpy as np
import pandas as pd

from alois.analyses.progression import cohort as landmark_cohort
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.landmarks import histories
from alois.analyses.progression.scoring import RISK_GROUPS, Forecasts, score, survival
from alois.analyses.progression.training import Forecaster
from alois.data.ledger import Ledger
from alois.data.nested_arrays import from_arrays
from alois.data.result import ResultData
from alois.data.visits import FollowUp, State
from alois.errors import InputError, a_few
from alois.runtime.runner import Runner

ARRAY_PREFIX = "default."


def prediction_table(
    ids: np.ndarray, risks: dict[str, np.ndarray], horizons: np.ndarray, followed: np.ndarray
) -> pd.DataFrame:
    """One row for each model, person and horizon. Beyond follow-up, the risk is left empty."""
    keys = pd.MultiIndex.from_product([list(risks), ids, horizons])
    table = keys.to_frame(index=False, name=["model", "subject", "horizon"])
    risk = np.where(followed, np.array(list(risks.values())), np.nan)
    return table[["subject", "model", "horizon"]].assign(risk=risk.ravel())


def forecast(
    saved: ResultData, new: FollowUp, seed: int, ledger: Ledger, runner: Runner
) -> ResultData:
    """Risks for everyone who may be at risk, and their accuracy where outcomes are known."""
    landmark, horizons = saved.model["landmark"], np.array(saved.model["horizons"])
    forecaster = from_arrays(Forecaster, saved.arrays, ARRAY_PREFIX)
    visits = new.visits.select(saved.model["columns"])
    cut = histories(visits, np.arange(len(visits.people)), landmark)
    reasons = _exclusions(new, cut, landmark)
    people = np.flatnonzero(reasons == "")
    if not len(people):
        raise InputError(
            f"No one in the table can be forecast from the landmark ({landmark:g}): "
            f"{a_few(np.unique(reasons))}. Times must be on the clock that the fit used."
        )
    if (visits.time > landmark).any():
        ledger.note("Visits after the landmark were not shown to the model.")
    _check_ranges(cut[people], forecaster, visits.columns, ledger)
    risk = forecaster.risks(cut[people])["default"]
    main = saved.model["horizons"].index(saved.model["main_horizon"])
    risk_group = RISK_GROUPS[np.searchsorted(saved.model["risk_cuts"], risk[:, main])]
    ids, followed = visits.people[people].to_numpy(), np.array(saved.model["followed"])
    tables = {
        "predictions": prediction_table(ids, {"default": risk}, horizons, followed),
        "people": pd.DataFrame({"subject": ids, "risk_group": risk_group}),
        "flow": landmark_cohort.record_exclusions(visits.people, reasons, ledger),
    }
    cohort = LandmarkCohort(new.take(people), landmark, horizons[followed])
    if followed.any() and cohort.estimable.any():
        risks = risk[None, cohort.people][..., followed]
        thresholds = np.broadcast_to(forecaster.thresholds[followed], risks.shape)
        tables |= score(cohort, Forecasts({"default": risks}, thresholds), seed, runner)
        tables["survival"] = survival(cohort.outcomes, risk_group[cohort.people], horizons[-1])
        del tables["differences"]
        if shared := int(saved.tables["people"]["subject"].isin(cohort.ids).sum()):
            ledger.note(
                f"{shared:,} of these ids were in the cohort that trained the model. If they are "
                "the same people, the measures here are too good."
            )
    return ResultData("progression", tables, dict(saved.summary))


def _exclusions(new: FollowUp, cut: np.ndarray, landmark: float) -> np.ndarray:
    """Unlike in training, follow-up is not needed, and an unknown state counts as at risk."""
    states = new.visits.state_at(landmark)
    rules = {
        landmark_cohort.HAD_EVENT: new.event & (new.end <= landmark),
        landmark_cohort.NO_VISIT: new.visits.count_by(landmark) == 0,
        landmark_cohort.NOT_AT_RISK: ~np.isin(states, [State.AT_RISK, State.UNKNOWN]),
        "no input measured by the landmark": np.isnan(cut[..., 1:]).all(axis=(1, 2)),
    }
    return np.select(list(rules.values()), list(rules), "")


def _check_ranges(
    cut: np.ndarray, forecaster: Forecaster, columns: tuple[str, ...], ledger: Ledger
) -> None:
    """Refuse a column in another unit. Among few people, an extreme value may simply be true."""
    knots, values = forecaster.history_logistic.scale.knots, cut[..., 1:]
    learned = forecaster.history_logistic.scale.scores.any(1)
    outside = ((values < knots[:, 0]) | (values > knots[:, -1])).any(1).sum(0) * learned
    measured = np.isfinite(values).any(1).sum(0)
    for name, strange, count, span in zip(columns, outside, measured, knots, strict=True):
        where = f"'{name}' lies outside the range of the fit ({span[0]:g} to {span[-1]:g})"
        if count >= landmark_cohort.FEWEST and strange > 0.9 * count:
            raise InputError(
                f"{where} in {strange:,} of {count:,} people. Convert it to the unit of the fit, "
                "or remove the column."
            )
        if strange > 0.1 * count:
            ledger.note(f"{where} in {strange:,} of {count:,} people; the nearest end was used.")
