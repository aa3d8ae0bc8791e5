"""A check of the ids and times of a table of visits: nobody grows younger."""

import pandas as pd

from alois.core.data.cells import as_text, parse_numbers
from alois.core.data.headings import names_codes, names_covariate
from alois.core.data.levels import fold_levels
from alois.core.errors import InputError

_MAX_AGE = 120  # years; a larger number, or 0, is a code for a missing value
_ROUNDING = 1  # year, by which an age may fall if only some are whole
_MIN_PEOPLE = 3  # so few may be typing errors in a table of any size
_MISTYPED_SHARE = 0.25  # of the people with several visits, at most
_SEARCHED_COLUMNS = 200


def require_ageing(table: pd.DataFrame, subject: pd.Series, time: pd.Series, label: str) -> None:
    """Refuse times that run backwards, and ids that several people share.

    Only a fall in age counts, so an age that is repeated, rounded or capped passes.
    """
    names = [n for n in table.columns[:_SEARCHED_COLUMNS] if n not in (subject.name, time.name)]
    rows = pd.DataFrame({"person": subject, "time": time}).dropna()
    table = table.loc[rows.index, names]
    for name in (name for name in names if names_covariate(name, "age")):
        ages = parse_numbers(table[name])
        aged = rows.assign(value=ages.where(ages.between(0, _MAX_AGE, "right"))).dropna()
        aged = aged.sort_values(["time", "value"])
        steps = aged.groupby("person")["value"].diff().dropna().groupby(aged["person"])
        lowest, highest = steps.min(), steps.max()
        only_fall = ((lowest < 0) & (highest <= 0)).sum()
        if only_fall >= max(_MIN_PEOPLE, len(lowest) / 5, 4 * (highest > 0).sum()):
            raise InputError(
                f"In {label}, '{name}' falls as '{time.name}' rises, in {only_fall:,} people, so "
                "the last visit would be taken for the first. If the time counts down, as to "
                "death, put a minus sign before it in every table."
            )
        _refuse_shared_ids(aged, _ROUNDING, f"'{name}' goes backwards", table, label)
        younger = lowest.index[lowest < -_ROUNDING]
        # AGE is also a marker: advanced glycation end products.
        if len(younger) > max(_MIN_PEOPLE, _MISTYPED_SHARE * len(lowest)) and name != "AGE":
            raise InputError(
                f"In {label}, '{name}' goes backwards between the visits of {len(younger):,} of "
                f"{len(lowest):,} people, such as '{younger[0]}'. Check that '{time.name}' puts "
                f"the visits in order, and that no two people share a '{subject.name}'. If "
                f"'{name}' is not the person's age, rename it."
            )
    for name in (name for name in names if names_covariate(name, "sex")):
        sexes = fold_levels(table[name]).dropna()
        if sexes.nunique() == 2:  # more suggest two codings
            # Sorted so, any change is a fall.
            coded = rows.assign(value=(sexes == sexes.iloc[0]).astype(float)).dropna()
            coded = coded.sort_values("value", ascending=False)
            _refuse_shared_ids(coded, 0, f"'{name}' changes", table.drop(columns=name), label)


def _refuse_shared_ids(
    rows: pd.DataFrame, slack: float, symptom: str, table: pd.DataFrame, label: str
) -> None:
    """Refuse values that fall within an id, unless it is divided by a column such as the site."""

    def falling(*keys: pd.Series) -> pd.Series:
        return rows["person"][rows["value"].groupby(list(keys)).diff() < -slack].drop_duplicates()

    if len(people := falling(rows["person"])) <= _MIN_PEOPLE:
        return
    for name in sorted(table.columns, key=lambda name: not names_codes(name)):
        groups = table[name][rows.index]
        if not 1 < groups.nunique() <= len(rows) / 4:
            continue
        parts = groups.groupby(rows["person"]).nunique()
        divided = parts[parts > 1]
        # Any column that changes from visit to visit would divide a typing error from the rest.
        visits = rows["person"].isin(divided.index).sum() / max(divided.sum(), 1)
        if (
            visits >= 1.5
            and people.isin(divided.index).sum() > max(0.8 * len(people), len(divided) / 3)
            and len(falling(rows["person"], groups)) < len(people) / 5
        ):
            person = people[people.isin(divided.index)].iloc[0]
            example = as_text(groups[rows["person"] == person]).dropna().iloc[0]
            raise InputError(
                f"In {label}, {symptom} between the visits of {len(people):,} people, but not "
                f"within one '{name}'. The same ids seem to stand for different people in each "
                f"'{name}'. Make them distinct in every table, as in '{example}-{person}'."
            )
