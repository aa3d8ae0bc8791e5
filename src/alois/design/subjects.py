"""Which samples belong together: those of one person, or of one family."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from alois.core.data.cells import as_text
from alois.core.data.columns import ColumnType, type_of
from alois.core.data.headings import names_families, names_people
from alois.core.data.levels import fold_levels
from alois.core.data.views import require_column
from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.design.covariates import DONOR_CODE

NONE = "none"
_MIN_FAMILIES = 10  # PLINK's files often hold the population in that column


def find_clusters(samples: pd.DataFrame, subject: str | None, ledger: Ledger) -> np.ndarray | None:
    """A whole number for each sample, shared by those that belong together. None if none do."""
    if subject == NONE and NONE not in samples:
        return None
    if subject is not None:
        require_column(samples, subject, "--subject")
    names = [subject] if subject else [name for name in samples if _names_units(samples[name])]
    codes = {name: _codes(samples[name]) for name in names}
    codes = {name: units for name, units in codes.items() if units.max() + 1 < len(units)}
    codes = {name: codes[name] for name in _surest(list(codes))}
    if not codes:
        return None
    clusters = joined(list(codes.values()))
    hint = " --subject names another column, or none." if subject is None else ""
    ledger.note(
        f"By {a_few(codes)}, the {len(samples):,} samples come from {clusters.max() + 1:,} people "
        f"or families, which were the unit of tests, resamples and splits.{hint}"
    )
    return clusters


def subjects_of(samples: pd.DataFrame, column: str | None) -> np.ndarray:
    """Each sample's person. A sample of no named person is a person of its own."""
    sample_ids = samples.index.to_series()
    if column is None:
        ids = (str(name) for name in samples if type_of(samples[name]) == ColumnType.ID)
        repeating = (name for name in ids if samples[name].dropna().duplicated().any())
        column = next(iter(_surest(list(filter(names_people, repeating)))), None)
    if column not in samples:
        return sample_ids.to_numpy(object)
    names = as_text(samples[column]).astype(object)
    return names.groupby(fold_levels(names)).transform("first").fillna(sample_ids).to_numpy(object)


def _surest(columns: list[str]) -> list[str]:
    """Donors that were guessed from a view's values yield to any that a heading names.

    If the guess were raters, say, the two groupings would chain everyone into one cluster.
    """
    return [name for name in columns if name != DONOR_CODE] or columns


def joined(groupings: Sequence[np.ndarray]) -> np.ndarray:
    """Merge groupings: rows that share a number in any of them share one here, counted from 0."""
    rows = np.arange(len(groupings[0]))
    shared = sparse.hstack([sparse.csr_array((np.ones(len(g)), (rows, g))) for g in groupings])
    return np.asarray(connected_components(shared @ shared.T, directed=False)[1], int)


def _names_units(column: pd.Series) -> bool:
    name = str(column.name)
    is_family = names_families(name) and column.nunique() >= _MIN_FAMILIES
    return type_of(column) == ColumnType.ID and (names_people(name) or is_family)


def _codes(column: pd.Series) -> np.ndarray:
    """A sample without a value stands alone. So does PLINK's family 0."""
    levels = fold_levels(column)
    if names_families(str(column.name)) and (levels == "0").mean() > 1 / _MIN_FAMILIES:
        levels = levels.mask(levels == "0")
    codes = pd.factorize(levels)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
