"""The groups that the components are tested against."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from alois.core.data.levels import control_level, require_level
from alois.core.data.views import columns_hint, require_column
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.design.covariates import MIN_GROUP, as_groups
from alois.design.options import InferenceOptions

MOST_GROUPS = 20


@dataclass(frozen=True)
class Groups:
    """`labels` holds only the people who are compared. Of two `levels`, the cases come last."""

    column: str
    labels: pd.Series
    levels: tuple[str, ...]
    reference_known: bool = True  # else two levels are only in the order of their names

    @property
    def case(self) -> str | None:
        return self.levels[1] if len(self.levels) == 2 else None

    @property
    def codes(self) -> np.ndarray:
        return pd.Index(self.levels).get_indexer(self.labels)

    @property
    def sizes(self) -> dict[str, int]:
        return {level: int((self.labels == level).sum()) for level in self.levels}

    def among(self, people: pd.Index) -> Self:
        """The same groups for these people. Refuses a group that is then too small."""
        kept = replace(self, labels=self.labels[self.labels.index.isin(people)])
        if min(kept.sizes.values()) < MIN_GROUP:
            raise InputError(
                f"Each group needs at least {MIN_GROUP} samples with usable expression. "
                f"Column '{self.column}' has {_listed(pd.Series(kept.sizes))}."
            )
        return kept


def as_outcome(
    groups: Groups | None, samples: pd.DataFrame, options: InferenceOptions
) -> tuple[pd.DataFrame, InferenceOptions, list[str]]:
    """The sample table and options under which the groups are the leading outcome, and its name."""
    if groups is None:
        return samples, options, []
    options = copy(options)
    if groups.case and groups.reference_known:
        options.reference = {**options.reference, groups.column: groups.levels[0]}
        options.order = {
            name: order for name, order in options.order.items() if name != groups.column
        }
    return samples.assign(**{groups.column: groups.labels}), options, [groups.column]


def choose_groups(
    samples: pd.DataFrame,
    column: str | None,
    contrast: str | None,
    ledger: Ledger,
    reference: str | None = None,
) -> Groups | None:
    if column is None:
        if contrast is not None:
            raise InputError(
                f"--contrast needs --group, the column of the groups. {columns_hint(samples)}"
            )
        return None
    require_column(samples, column, "--group")
    named = as_groups(samples[column]).dropna()
    labels, sizes = named.astype(object), named.value_counts(sort=False)
    if contrast is not None:
        return _contrasted(column, labels, contrast, sizes).among(samples.index)
    levels = sizes.index[sizes >= MIN_GROUP].tolist()
    compared = labels[labels.isin(levels)]
    if not 2 <= len(levels) <= MOST_GROUPS or len(levels) < len(sizes) / 2:
        raise InputError(
            f"--group needs 2 to {MOST_GROUPS} groups of at least {MIN_GROUP} samples each. "
            f"Column '{column}' has {_listed(sizes)}. A number, such as age, needs no --group: "
            "every column is tested in the table `associations`."
        )
    if len(compared) < len(samples):
        ledger.note(
            f"Samples with no '{column}', or in a group of under {MIN_GROUP}, shaped the "
            f"components but are not in the test of the groups: {len(samples) - len(compared):,}."
        )
    control = (
        require_level(reference, levels, column, "--reference")
        if reference
        else control_level(levels)
    )
    if len(levels) == 2 and control:
        levels = levels[::-1] if control == levels[1] else levels
        ledger.note(
            f"'{levels[1]}' were taken as the cases and '{levels[0]}' as the controls. "
            "--contrast CASE:CONTROL names them."
        )
    elif len(levels) == 2:
        ledger.note(
            f"Which group of '{column}' are the controls? Neither name says, so '{levels[1]}' is "
            f"only compared with '{levels[0]}'. Add --reference {column}=LEVEL."
        )
    return Groups(column, compared, tuple(levels), control is not None)


def _contrasted(column: str, labels: pd.Series, contrast: str, sizes: pd.Series) -> Groups:
    known = {name.casefold(): name for name in sizes.index} | {name: name for name in sizes.index}

    def find(side: str) -> list[str] | None:
        for parts in ([side], side.split(",")):
            found = [
                known.get(part.strip()) or known.get(part.strip().casefold()) for part in parts
            ]
            if all(found):
                return [name for name in found if name]
        return None

    for colon in (at for at, letter in enumerate(contrast) if letter == ":"):
        cases, controls = find(contrast[:colon]), find(contrast[colon + 1 :])
        if cases and controls and not set(cases) & set(controls):
            pooled = {name: ",".join(side) for side in (controls, cases) for name in side}
            return Groups(
                column, labels.map(pooled).dropna(), (",".join(controls), ",".join(cases))
            )
    raise InputError(
        f"--contrast '{contrast}' does not name two different groups of column '{column}'. "
        f"Among the samples with expression it has {_listed(sizes)}."
    )


def _listed(sizes: pd.Series) -> str:
    shown = ", ".join(f"'{name}' ({size})" for name, size in sizes.head(MOST_GROUPS).items())
    more = f" and {len(sizes) - MOST_GROUPS:,} more" if len(sizes) > MOST_GROUPS else ""
    return shown + more or "no values"
