"""The groups of the sample table, and the test of the components against them."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from alois.analyses.signatures.schema import GROUPS
from alois.core.data.levels import control_level, require_level
from alois.core.data.views import columns_hint, require_column
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import UNNAMED_LEVELS, ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.design.covariates import MIN_GROUP, as_groups, nameable_levels
from alois.design.options import InferenceOptions
from alois.stats.group_test import kruskal_wallis_test
from alois.stats.significance import ALPHA

MAX_GROUPS = 20  # a column with more levels is likelier to hold ids or a measurement


@dataclass(frozen=True)
class Groups:
    """The group of each person who is compared. Of two `levels`, the cases come last."""

    column: str
    labels: pd.Series
    levels: tuple[str, ...]
    reference_known: bool = True  # else two levels are only in the order of their names
    unnamed: tuple[str, ...] = ()  # levels that may be donors, or that pool a rare one

    @property
    def case(self) -> str | None:
        """The cases' level, or None if there are more than two groups."""
        return self.levels[1] if len(self.levels) == 2 else None

    @property
    def codes(self) -> np.ndarray:
        """Each person's group, as a position in `levels`."""
        return pd.Index(self.levels).get_indexer(self.labels)

    @property
    def sizes(self) -> dict[str, int]:
        """The number of people in each group."""
        return {level: int((self.labels == level).sum()) for level in self.levels}

    def among(self, people: pd.Index) -> Self:
        """The same groups for these people. Refuses a group that is then too small."""
        kept = replace(self, labels=self.labels[self.labels.index.isin(people)])
        if min(kept.sizes.values()) < MIN_GROUP:
            raise InputError(
                f"Each group needs at least {MIN_GROUP} samples with usable expression. "
                f"Column '{self.column}' has {_sizes_text(pd.Series(kept.sizes))}."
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
        options.order = {key: order for key, order in options.order.items() if key != groups.column}
    return samples.assign(**{groups.column: groups.labels}), options, [groups.column]


def choose_groups(
    samples: pd.DataFrame,
    column: str | None,
    contrast: str | None,
    ledger: Ledger,
    reference: str | None = None,
) -> Groups | None:
    """The groups that `--group`, `--contrast` and `--reference` ask for, if any."""
    if column is None:
        if contrast is not None:
            raise InputError(
                f"--contrast needs --group, the column of the groups. {columns_hint(samples)}"
            )
        return None
    require_column(samples, column, "--group")
    categories = as_groups(samples[column]).dropna()
    labels, sizes = categories.astype(object), categories.value_counts(sort=False)
    nameable = nameable_levels(samples, column)
    if contrast is not None:
        return _groups_of_contrast(column, labels, contrast, sizes, nameable).among(samples.index)
    levels = sizes.index[sizes >= MIN_GROUP].tolist()
    compared = labels[labels.isin(levels)]
    if not 2 <= len(levels) <= MAX_GROUPS or len(levels) < len(sizes) / 2:
        raise InputError(
            f"--group needs 2 to {MAX_GROUPS} groups of at least {MIN_GROUP} samples each. "
            f"Column '{column}' has {_sizes_text(sizes)}. A number, such as age, needs no --group: "
            "every column is tested in the table `associations`."
        )
    if len(compared) < len(samples):
        ledger.note(
            f"Samples with no '{column}', or in a group of under {MIN_GROUP}, shaped the "
            f"components but are not in the test of the groups: {len(samples) - len(compared):,}."
        )
    if reference:
        control: str | None = require_level(reference, levels, column, "--reference")
    else:
        control = control_level(levels)
    unnamed = tuple(name for name in levels if name not in nameable)
    if len(levels) == 2 and control:
        levels = levels[::-1] if control == levels[1] else levels
        ledger.note(
            f"'{levels[1]}' were taken as the cases and '{levels[0]}' as the controls. "
            "--contrast CASE:CONTROL names them.",
            public=f"One group of '{column}' was taken as the controls." if unnamed else None,
        )
    elif len(levels) == 2:
        ledger.note(
            f"Which group of '{column}' are the controls? Neither name says, so '{levels[1]}' is "
            f"only compared with '{levels[0]}'. Add --reference {column}=LEVEL.",
            public=f"Neither group of '{column}' is named as the controls." if unnamed else None,
        )
    return Groups(column, compared, tuple(levels), control is not None, unnamed)


def _groups_of_contrast(
    column: str, labels: pd.Series, contrast: str, sizes: pd.Series, nameable: list[str]
) -> Groups:
    spellings = {name.casefold(): name for name in sizes.index}
    spellings |= {name: name for name in sizes.index}

    def levels_of(side: str) -> list[str] | None:
        for parts in ([side], side.split(",")):
            names = map(str.strip, parts)
            matches = [spellings.get(name) or spellings.get(name.casefold()) for name in names]
            if all(matches):
                return [name for name in matches if name]
        return None

    for colon in (at for at, letter in enumerate(contrast) if letter == ":"):
        cases, controls = levels_of(contrast[:colon]), levels_of(contrast[colon + 1 :])
        if cases and controls and not set(cases) & set(controls):
            pooled = {name: ",".join(side) for side in (controls, cases) for name in side}
            levels = ",".join(controls), ",".join(cases)
            unnamed = tuple(pooled[name] for name in pooled if name not in nameable)
            return Groups(column, labels.map(pooled).dropna(), levels, unnamed=unnamed)
    raise InputError(
        f"--contrast '{contrast}' does not name two different groups of column '{column}'. "
        f"Among the samples with expression it has {_sizes_text(sizes)}."
    )


def _sizes_text(sizes: pd.Series) -> str:
    shown = ", ".join(f"'{name}' ({size})" for name, size in sizes.head(MAX_GROUPS).items())
    more = f" and {len(sizes) - MAX_GROUPS:,} more" if len(sizes) > MAX_GROUPS else ""
    return shown + more or "no values"


def compare_components(
    result: ResultData,
    scores: pd.DataFrame,
    groups: Groups | None,
    design: AnalysisPlan,
    ledger: Ledger,
    runner: Runner,
    *,
    rounds: int,
    seed: int,
) -> pd.DataFrame:
    """The test's columns of the table `modules`, with one row for each component.

    The table `groups` and the test's summary are added to `result`.
    """
    table = pd.DataFrame({"module": scores.columns, "p": np.nan, "q": np.nan})
    if groups is None:
        return table
    compared = scores.loc[groups.labels.index].to_numpy()
    rows = design.samples.index.get_indexer(groups.labels.index)
    # Crossed columns would leave few in a block, and the scores are harmonised for all of them.
    blocks = pd.factorize(design.reported_batch(()))[0][rows]
    test = kruskal_wallis_test(
        compared,
        groups.codes,
        rounds=rounds,
        seed=seed,
        runner=runner,
        clusters=design.clusters_of(rows),
        blocks=blocks,
    )
    ledger.step("group_test", within=list(design.batches[:1]))
    # Of more than two groups, each component is described by the one that it sets most apart.
    distinctness = np.abs(test.auc - 0.5)
    most_distinct = np.ones(len(table), int) if groups.case else distinctness.argmax(axis=0)
    summary = {
        "column": groups.column,
        "sizes": list(groups.sizes.items()),
        "case": groups.case,
        "reference_known": groups.reference_known,
        "rounds": len(test.best_by_chance) + test.exact,
        "exact": test.exact,
        "alpha": ALPHA,
    }
    if groups.case:
        summary["chance_auc"] = test.chance_auc
        if test.p.min() >= ALPHA and distinctness.max() == 0.5:
            ledger.note(
                "The groups are too small for this many components: even a perfect separation "
                f"gives p over {ALPHA}. More samples help most; a lower --rank helps a little."
            )
    result.summary["groups"] = summary
    if groups.unnamed:
        result.withhold(UNNAMED_LEVELS, groups.unnamed)
    result[GROUPS] = groups.labels.rename_axis("sample").reset_index(name="group")
    # `p` already controls the family-wise error rate, and so the false discovery rate too.
    return table.assign(
        p=test.p,
        q=test.p,
        group=np.array(groups.levels, dtype=object)[most_distinct],
        auc=test.auc[most_distinct, np.arange(len(table))],
        effect=test.effect,
        p_alone=test.p_alone,
    )


def with_groups_protected(logs: pd.DataFrame, groups: Groups, plan: AnalysisPlan) -> pd.DataFrame:
    """The compared samples' logs, in which differences of means are the groups' adjusted effects.

    The factorisations take out the batches without the groups, which shrinks those differences
    wherever the batches are unbalanced.
    """
    nuisance = plan.adjustment()[logs.index.get_indexer(groups.labels.index)]
    if not nuisance.size:
        return logs
    logs, members = logs.loc[groups.labels.index], np.eye(len(groups.levels))[groups.codes]
    within = nuisance - members @ np.linalg.lstsq(members, nuisance)[0]
    return logs - (nuisance @ np.linalg.pinv(within, 1e-8)).astype(np.float32) @ logs.to_numpy()
