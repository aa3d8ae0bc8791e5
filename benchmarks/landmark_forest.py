"""scikit-survival's random survival forest, fitted at each landmark on the folds of a result."""

import numpy as np
import pandas as pd

from alois.analyses.progression.accuracy.clinical import censoring_weights, status
from alois.analyses.progression.cohort import LandmarkCohort
from alois.analyses.progression.landmarks import histories
from alois.analyses.progression.models.histories import Scale, summaries
from alois.stats.validation.metrics import auc


def forest_aucs(follow_up, result):
    """Mean AUC over landmarks and repeats, on latest values and on summaries of the history."""
    horizon, rows = result.summary["main_horizon"], []
    for landmark, people in result["people"].groupby("landmark"):
        cohort = LandmarkCohort(follow_up, landmark, np.array(result.summary["horizons"]))
        cut = histories(follow_up.visits, cohort.people, landmark)
        parts = summaries(Scale.fit(cut).apply(cut))
        outcomes, person, share = cohort.onsets
        truth, weight = status(outcomes, horizon) == 1, censoring_weights(outcomes, horizon, share)
        for name, features in (("latest", parts[0]), ("history", np.column_stack(parts))):
            for _, folds in people.filter(like="fold_").items():
                risk = _out_of_fold(features, cohort.outcomes, folds.to_numpy(), horizon)
                rows.append((name, float(auc(truth, risk[person], weight))))
    return pd.DataFrame(rows, columns=["features", "auc"]).groupby("features")["auc"].mean()


def _out_of_fold(features, outcomes, folds, horizon):
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    end, cause, well = outcomes.T
    # The forest needs one time, so an onset between two visits is put half way.
    target = Surv.from_arrays(cause == 1, np.where(cause == 1, (end + well.clip(0)) / 2, end))
    risk = np.empty(len(folds))
    for fold in np.unique(folds):
        forest = RandomSurvivalForest(200, min_samples_leaf=10, random_state=0)
        forest.fit(features[folds != fold], target[folds != fold])
        free = forest.predict_survival_function(features[folds == fold], return_array=True)
        risk[folds == fold] = (
            1 - free[:, np.searchsorted(forest.unique_times_, horizon, "right") - 1]
        )
    return risk
