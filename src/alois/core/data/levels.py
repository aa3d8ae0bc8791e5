"""Which spellings in a column of categories mean the same level, and which is the control."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import pandas as pd

from alois.core.data.headings import words_of
from alois.core.errors import InputError, a_few

_DOUBLED_LETTER = re.compile(r"(?i)([a-z])/?\1")
_ENDS_A_SENTENCE = re.compile(r"[^\W\d]{2,}\.")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
_HEALTHY = "healthy|normal(?! pressure)|unaffected|unimpaired|intact"
# The plainest first: `healthy control` before `disease control`, and that before `non-AD dementia`.
_CONTROLS = [
    rf"(?!no[nt] )(.* )?({_HEALTHY})( .*)?|cn|cu|nci|hc|nc|nl|hv|hec|ctl|con|cog ?n(ormal)?",
    r"(.* )?(controls?|ctrls?|ctr)( .*)?|wt|wild ?type|sham|vehicle|placebo|untreated|baseline",
    r"(no|non|not|without) .*|non(dement|carrier|converter|responder|smoker|ad).*|no|none|never",
]
_PLAIN_CONTROLS = rf"(({_HEALTHY}) )?(controls?|ctrls?)|{_HEALTHY}|hc"  # no place is so named
_OF_A_PAIR = r"c|n|nd|0|false|absent|alive|stable|neg|(.* )?negative"
# The usual stages of Alzheimer's disease after the controls, in their order.
_STAGES = [
    r"smc|scd|sci|subjective .*",
    r"e(arly)? ?mci",
    r"(a|amnestic )?mci|mild cognitive impairment",
    r"l(ate)? ?mci",
    r"(probable )?(ad|alzheimer.*)( dementia)?|dem|dementia|demented|add",
]


def fold_level(cell: object) -> str:
    """A cell's level, such that `MCI`, `mci ` and `MCI.` are equal, as are `1` and `1.0`."""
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


def control_level(levels: Sequence[str]) -> str | None:
    """The one level whose name says that it is the control, if there is one."""
    for pattern in [*_CONTROLS, *[_OF_A_PAIR] * (len(levels) == 2)]:
        named = [level for level in levels if re.fullmatch(pattern, words_of(level))]
        if named:
            return named[0] if len(named) == 1 else None
    return None


def stage_order(levels: Sequence[str]) -> list[str] | None:
    """Three or more levels in the order of the disease, if each names a stage such as `MCI`."""
    control = control_level(levels)
    ranks = {level: -1 if level == control else stage_of(level) for level in levels}
    if len({*ranks.values()} - {None}) < max(len(levels), 3):
        return None
    return sorted(levels, key=lambda level: ranks[level] or 0)


def are_diagnoses(levels: Sequence[str]) -> bool:
    """Whether levels are diagnostic groups by their names, as `control` and `case` are."""
    stages = sum(stage_of(level) is not None for level in levels)
    has_controls = any(re.fullmatch(_PLAIN_CONTROLS, words_of(level)) for level in levels)
    return has_controls or stages + (control_level(levels) is not None) > 1


def find_level(name: str, levels: Sequence[str]) -> str | None:
    """The level that a user means, who may have typed it in another case."""
    matches = (level for level in levels if fold_level(level) == fold_level(name))
    return name if name in levels else next(matches, None)


def require_level(name: str, levels: Sequence[str], column: str, flag: str) -> str:
    """The level that `name` means. If there is none, refuse the option `flag`."""
    if (level := find_level(name, levels)) is None:
        raise InputError(
            f"{flag}: '{column}' has no group '{name}' that is large enough. "
            f"It has {a_few(levels, 20)}."
        )
    return level


def stage_of(level: str) -> int | None:
    """The rank of the stage of disease that a level names, if it names one."""
    return next((n for n, name in enumerate(_STAGES) if re.fullmatch(name, words_of(level))), None)


def _tidy(cell: object) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    text = text[:-1] if _ENDS_A_SENTENCE.fullmatch(text) else text
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _genotypes(words: set[str]) -> set[str]:
    """Doubled letters of which there is a heterozygote, or just the two homozygotes."""
    doubled = filter(_DOUBLED_LETTER.fullmatch, words)
    return {w.casefold() for w in doubled if w[0] != w[-1] or words == {w.upper(), w.lower()}}
