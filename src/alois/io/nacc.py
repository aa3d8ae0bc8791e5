"""Tables of the National Alzheimer's Coordinating Center, whose codes differ by variable."""

import re

import numpy as np
import pandas as pd

from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.io.formats import Hints
from alois.io.missing_codes import apparent_codes
from alois.io.tables.reading import Table, coerce

_NOT_COLLECTED = (-4, -4.4)  # in any variable
_NOT_DONE = (88, 95, 96, 97, 98, 99)
_CODES = {
    r"NACCMMSE|MMSE(ORDA|ORLO)|PENTAGON|LOGIMEM|MEMUNITS|DIGI[FB](LEN)?|ANIMALS|VEG|BOSTON"
    r"|TRAIL[AB](RR|LI)|NACCMOCA|MOCATOTS|CRAFT(VRS|URS|DVR|DRE)|DIG(FOR|BAC)(CT|SL|LS)"
    r"|UDSBENT[CD]|MINTTOT[SW]|UDSVER([FL]C|TN)|NACCGDS|EDUC|RACE": _NOT_DONE,
    "WAIS": (95, 96, 97, 98),
    "TRAIL[AB]": (995, 996, 997, 998),
    "NACCAPOE|NACCNE4S|HISPANIC|MARISTAT|HANDED|NACC(FAM|MOM|DAD|LIVS)|INDEPEND|RESIDENC": (9,),
    "BILLS|TAXES|SHOPPING|GAMES|STOVE|MEALPREP|EVENTS|PAYATTN|REMDATES|TRAVEL": (8, 9),
    "HEIGHT": (88.8,),
    "WEIGHT|BPSYS|BPDIAS|HRATE|NACCBMI|DECAGE|NACCDAGE": (777, 888, 888.8, 999),
    "NACC(AGEB?|UDSD|VNUM|AVST|NVST|ADC|FDYS|DAYS)|CDR(SUM|GLOB)|(VISIT|BIRTH)(MO|DAY|YR)": (),
}
_BOOKKEEPING = r"NACC(ADC|VNUM|AVST|NVST|FDYS|DAYS)|PACKET|FORMVER|VISIT(MO|DAY|YR)"


def tidy(table: Table, label: str, ledger: Ledger) -> Table:
    """Set NACC's codes to missing: those listed for a variable, or else those that stand apart."""
    cleaned = {}
    for name, written in table.frame.drop(columns=["NACCID", "naccid"], errors="ignore").items():
        cells = coerce(written)
        collected = cells.mask(cells.isin(_NOT_COLLECTED))
        listed = (codes for names, codes in _CODES.items() if re.fullmatch(names, name.upper()))
        codes = next(listed, None)
        # Lower case marks a column of the user's own, such as a z-score.
        if codes is None and not name.isupper():
            continue
        kept = collected.mask(collected.isin(_apart(collected) if codes is None else codes))
        if kept.count() < cells.count():
            cleaned[name] = written.mask(cells.notna() & kept.isna())
    if cleaned:
        text = "NACC's codes for missing were read as such in {}."
        # In a transposed table the columns are people.
        public = text.format(count_text(len(cleaned), "column"))
        ledger.note(text.format(a_few(sorted(cleaned))), public=public)
    frame = table.frame.assign(**cleaned)
    bookkeeping = tuple(name for name in frame if re.fullmatch(_BOOKKEEPING, name.upper()))
    return table._replace(frame=frame, hints=Hints(people_in_rows=True, bookkeeping=bookkeeping))


def _apart(cells: pd.Series) -> list[float]:
    """An item of a few levels has 8 for not applicable and 9 for unknown."""
    others = cells[~cells.isin((8, 9))].dropna()
    is_item = len(others) and np.isin(others, range(5)).all()
    return [8, 9] if is_item else apparent_codes(cells.to_numpy())
