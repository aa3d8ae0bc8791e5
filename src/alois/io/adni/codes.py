"""ADNI's codes, in one of its tables that serves as a view or a sample table."""

import pandas as pd

from alois.data.ledger import Ledger
from alois.io.adni.visits import IDS, has_visit_codes, without_codes
from alois.io.visits.cells import is_text, measurements


def undo_adni_codes(frame: pd.DataFrame, label: str, ledger: Ledger) -> pd.DataFrame:
    """Read -4 and -1 as missing, and `>1700` as the bound, if the table has ADNI's ids."""
    if not frame.columns.isin(IDS).any():
        return frame
    numeric = frame.select_dtypes("number")
    coded = numeric.isin([-4, -1]).any()
    if not has_visit_codes(frame):  # the user's own table, where -1, 0, 1 may be copy number
        coded &= (numeric.min() < -1) | (numeric.max() > 2)
    words = frame.columns.difference([*numeric.columns, *IDS])
    bounded = [n for n in words if frame[n].astype(str).str.match("[<>]").any()]
    bounded = [name for name in bounded if not is_text(frame[name])]
    if not (names := [*numeric.columns[coded], *bounded]):
        return frame
    exact = {name: measurements(frame, name, label, ledger) for name in bounded}
    return frame.assign(**without_codes(frame[names].assign(**exact), ledger))
