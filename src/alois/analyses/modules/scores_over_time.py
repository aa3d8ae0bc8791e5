"""Scores that mean the same at each of a person's visits.

A score is shrunk towards zero by as much as its views are missing. If fluid is drawn at baseline
only, a high score would therefore seem to fall. So each module's change is measured on one fixed
set of views, in the samples that have them all.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.analyses.modules.saved_model import SavedModel
from alois.analyses.modules.scoring import score_people
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.study_design import Design
from alois.interpret.schema import MEMBERS, SCORES
from alois.interpret.visits.schema import SCORES_OVER_TIME
from alois.prepare.adjustment import Adjustment
from alois.prepare.scaled_view import ScaledView

_MAX_PATTERNS = 8  # of views that samples have; rarer ones hold too few visits to be chosen


def add_scores_over_time(
    result: ResultData,
    fitted: ResultData,
    panels: Mapping[str, ScaledView],
    design: Design,
    adjustment: Adjustment | None,
    ledger: Ledger,
) -> None:
    """Add the table `scores_over_time`, if anyone's views differ between their visits.

    A module's set of views has the most repeated samples, times the r-squared of its scores with
    those from more views.
    """
    if not (visits := design.repeated_visits()):
        return
    present = pd.DataFrame({name: panel.present for name, panel in panels.items()})
    if present.groupby(visits[0]).nunique().max().max() < 2:
        return
    scores, saved = result[SCORES].set_index("sample").astype(float), SavedModel.saved_in(fitted)
    members, best = fitted.get(MEMBERS), pd.Series(0.0, scores.columns)
    chosen = scores.copy()
    common = present.value_counts().index[:_MAX_PATTERNS].to_frame().to_numpy(bool)
    for pattern in np.unique(np.vstack([common, np.eye(len(panels), dtype=bool)]), axis=0)[::-1]:
        views = list(present.columns[pattern])
        rows = present[views].all(axis=1).to_numpy()
        if not views or not (repeats := rows.sum() - len(np.unique(visits[0][rows]))):
            continue
        own = score_people(saved, {name: panels[name] for name in views}).T.astype(float)
        own[~rows] = np.nan
        if adjustment:
            own = adjustment.apply(own, design.samples, np.arange(len(own)))
        own = pd.DataFrame(own, *scores.axes)
        has_more = rows & (present.sum(axis=1) > len(views)).to_numpy()
        with np.errstate(invalid="ignore", divide="ignore"):
            agreement = own[has_more].corrwith(scores[has_more]) ** 2 if has_more.sum() > 2 else 1
        is_measured = scores.columns.isin(members["module"][members["view"].isin(views)])
        worth = pd.Series(repeats * agreement, scores.columns) * is_measured
        better = scores.columns[worth > best]
        chosen[better], best[better] = own[better], worth[better]
    ledger.step("same_views")
    result[SCORES_OVER_TIME] = chosen.reset_index()
