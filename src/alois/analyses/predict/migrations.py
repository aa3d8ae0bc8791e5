"""Results of `predict` that earlier releases saved."""

import numpy as np
import pandas as pd

from alois.analyses.predict.inputs import Inputs
from alois.core.data.views import Cohort
from alois.core.result import ResultData
from alois.prepare.scaling import add_unused_parts

_HASHED_FEATURES = 200  # of each view, in format 2


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version < 3:
        add_unused_parts(result.arrays)


def was_trained_on(saved: ResultData, cohort: Cohort, inputs: Inputs) -> np.ndarray:
    """A mask of the samples that equal one of the fit's, which is all that format 2 can tell."""
    seen = np.zeros(len(cohort.people), bool)
    for name in inputs.views.keys() & cohort.views.keys() if "fingerprints" in saved.arrays else ():
        features = inputs.views[name].features[:_HASHED_FEATURES]
        table = cohort.views[name].values.reindex(columns=features).astype("float32")
        hashed = pd.util.hash_pandas_object(table.fillna(np.inf), index=False).to_numpy()
        seen |= np.isin(hashed.view(np.int64), saved.arrays["fingerprints"])
    return seen
