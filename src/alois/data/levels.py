"""Which spellings in a column of categories mean the same level."""

import re
import unicodedata
from collections.abc import Collection

import pandas as pd

_DOUBLED_LETTER = re.compile(r"(?i)([a-z])/?\1")
_ENDS_A_SENTENCE = re.compile(r"[^\W\d]{2,}\.")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")


def fold_level(cell: object) -> str:
    """`MCI`, `mci ` and `MCI.` are one level, as are `1` and `1.0`."""
    return _tidy(cell).casefold()


def fold_levels(cells: pd.Series, known: Collection[str] = ()) -> pd.Series:
    """Each cell's level. Only the genotypes `AA`, `Aa` and `aa` keep their case.

    `known` are levels that this gave earlier: a second cohort may lack what marked the genotypes.
    """
    words = {cell: _tidy(cell) for cell in cells.dropna().unique()}
    cased = _genotypes(set(words.values())) | {w.casefold() for w in known if w != w.casefold()}
    levels = {c: w if w.casefold() in cased else w.casefold() for c, w in words.items()}
    saved = {fold_level(word): word for word in known if word == word.casefold()}
    return cells.astype(object).map({c: saved.get(w, w) for c, w in levels.items()})


def _tidy(cell: object) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    text = text[:-1] if _ENDS_A_SENTENCE.fullmatch(text) else text
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _genotypes(words: set[str]) -> set[str]:
    """Doubled letters of which there is a heterozygote, or just the two homozygotes."""
    doubled = filter(_DOUBLED_LETTER.fullmatch, words)
    return {w.casefold() for w in doubled if w[0] != w[-1] or words == {w.upper(), w.lower()}}
