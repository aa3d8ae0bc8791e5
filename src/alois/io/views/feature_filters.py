"""Which features of a view go on. No filter here looks at the sample table or at another view."""

import numpy as np
import pandas as pd

from alois.core.data.annotations import date_like
from alois.core.data.kinds import ViewKind, ordinary_people, possible_people
from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.io.options import USUAL_FEATURES, ReadingOptions

_BLOCK_CELLS = 2_000_000  # cells


def flag_dates(features: pd.DataFrame, view: str, ledger: Ledger) -> None:
    """Note features or genes whose names look like dates."""
    if dates := date_like([*features.index, *features.get("gene", ())]):
        opening = f"View '{view}' has names that look like dates"
        advice = (
            "A spreadsheet may have made them of genes such as SEPT2 or MARCH1. They were left as "
            "they are."
        )
        # They may instead be real dates of visits or births.
        ledger.note(f"{opening} ({a_few(dates, 4)}). {advice}", public=f"{opening}. {advice}")


def informative(
    values: np.ndarray,
    names: pd.Index,
    view: str,
    kind: ViewKind,
    options: ReadingOptions,
    ledger: Ledger,
) -> np.ndarray:
    """A mask of the features that vary, cut down to `max_features`. `names` must be sorted."""
    people = possible_people(values)  # one of -999 throughout would make every feature vary
    low, high = (
        end.reduce(values, 0, where=people[:, None], initial=np.nan) for end in (np.fmin, np.fmax)
    )
    kept = low < high
    ledger.drop("feature", view, names[np.isnan(low)], "empty")
    ledger.drop("feature", view, names[low == high], "constant")
    if kept.sum() <= (max_features := options.max_features or USUAL_FEATURES):
        return kept
    blocks = np.array_split(values, 1 + values.size // _BLOCK_CELLS, axis=1)
    protected = names.isin(options.keep_features)
    if kind == ViewKind.GENOTYPE:
        # The variance of an allele count says only how common the allele is.
        narrow, rule = thinned(kept, protected, max_features), "evenly spaced by name"
    else:
        people = ordinary_people(values)
        variances = [pd.DataFrame(block[people]).astype(float).var() for block in blocks]
        rank = np.where(kept, np.where(protected, np.inf, np.concatenate(variances)), -1)
        narrow, rule = np.zeros_like(kept), "with the greatest variance"
        narrow[np.argsort(-rank, kind="stable")[:max_features]] = True
    report_width(names, kept, narrow, rule, view, ledger)
    return narrow


def thinned(kept: np.ndarray, protected: np.ndarray, count: int) -> np.ndarray:
    """`count` of the kept features, evenly spaced, with the protected ones among them."""
    narrow, others = kept & protected, np.flatnonzero(kept & ~protected)
    room = max(count - int(narrow.sum()), 0)
    narrow[others[np.arange(room) * len(others) // max(room, 1)]] = True
    return narrow


def report_width(
    names: pd.Index, kept: np.ndarray, narrow: np.ndarray, rule: str, view: str, ledger: Ledger
) -> None:
    """Record that a view was cut from the `kept` features to the `narrow` ones."""
    ledger.drop("feature", view, names[kept & ~narrow], "beyond --max-features")
    ledger.step("thinning", view, before=kept.sum(), after=narrow.sum(), rule=rule)
    ledger.note(
        f"View '{view}' was cut from {kept.sum():,} features to the {narrow.sum():,} {rule}. "
        "Raise --max-features to keep more."
    )
