"""The table of characteristics that opens a clinical paper."""

from collections.abc import Iterator
from enum import StrEnum

import pandas as pd

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, Role, TableSchema
from alois.design.covariates import as_groups, classify, is_groups

MAX_SHOWN_LEVELS = 12
EVERYONE = "all"


class Statistic(StrEnum):
    """What a row of the cohort table gives. Each value is the row's label."""

    SIZE = ""
    COUNT = "n (%)"
    OTHER_LEVELS = "other levels, n (%)"
    MEAN = "mean (SD)"
    MEDIAN = "median (quartiles)"
    MISSING = "missing"


def _level_sizes(result: ResultData) -> Iterator[LevelSizes]:
    cells = result[COHORT_STATISTICS]
    counts = cells[(cells["statistic"] == Statistic.COUNT) & (cells["group"] == EVERYONE)]
    for heading, rows in counts.groupby("characteristic"):
        yield LevelSizes(str(heading), rows.set_index("level")["count"])


COHORT = TableSchema(
    "cohort",
    "The cohort's characteristics, laid out for a paper.",
    (
        Column("characteristic", Role.COVARIATE, "A column of the sample table, or `n`."),
        Column("summary", Role.PRIVATE, "The level and statistic that the row gives."),
    ),
    Column("GROUP", Role.PRIVATE, "The statistic as text, for everyone and then for each group."),
)
COHORT_STATISTICS = TableSchema(
    "cohort_statistics",
    "The table `cohort` in long form, with one row for each of its cells.",
    (
        Column("characteristic", Role.COVARIATE, "A column of the sample table, or `n`."),
        Column("level", Role.LEVEL, "The level that is counted, or the number of other levels."),
        Column("statistic", Role.NAME, "The statistic that the cell gives."),
        Column("group", Role.LEVEL, "The group that is described, or `all`."),
        Column("observed", Role.COUNT, "People in the group who have a value."),
        Column("count", Role.COUNT, "People who are counted or summarised in the cell."),
        Column("text", Role.NAME, "The cell."),
    ),
    level_sizes=_level_sizes,
)
COHORT_TABLES = (COHORT, COHORT_STATISTICS)


def add_cohort_tables(result: ResultData, samples: pd.DataFrame, by: str | None = None) -> None:
    """Summarise every usable column, for everyone and for each level of `by`.

    Columns that look like identifiers are left out, and rare levels are not named.
    """
    statistics = cohort_statistics(samples, by)
    result[COHORT], result[COHORT_STATISTICS] = cohort_table(statistics), statistics


def cohort_statistics(samples: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """The table `cohort_statistics`."""
    groups = {EVERYONE: pd.Series(True, index=samples.index)}
    if by is not None and samples[by].nunique() <= MAX_SHOWN_LEVELS:
        membership = as_groups(samples[by])
        for level in membership.cat.categories:
            clashes = level in (*COHORT.column_names, EVERYONE)
            groups[f"{by}: {level}" if clashes else level] = membership == level
    sizes = {group: int(chosen.sum()) for group, chosen in groups.items()}
    rows = [("n", "", Statistic.SIZE, group, n, n, f"{n:,}") for group, n in sizes.items()]
    for name, column in classify(samples.drop(columns=[by] if by else [])).usable.items():
        parts = {group: column[chosen.to_numpy()] for group, chosen in groups.items()}
        for level, statistic, counted in _rows_for(column):
            for group, values in parts.items():
                count, text = _cell(values, statistic, counted)
                rows.append((name, level, statistic, group, values.count(), count, text))
    return COHORT_STATISTICS.from_rows(rows)


def cohort_table(statistics: pd.DataFrame) -> pd.DataFrame:
    """The cells laid out with one column for each group."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for cell in statistics.itertuples():
        separator = {Statistic.COUNT: ", ", Statistic.OTHER_LEVELS: " "}.get(cell.statistic, "")
        label = f"{cell.level}{separator}{cell.statistic}"
        rows.setdefault((cell.characteristic, label), {})[cell.group] = cell.text
    labels = COHORT.from_rows(rows)
    return pd.concat([labels, pd.DataFrame(rows.values())], axis=1)


def statistics_from_text(cohort: pd.DataFrame) -> pd.DataFrame:
    """The long form of a table `cohort`. Formats 1 and 2 saved only the text."""

    def leading_count(text: str) -> int:
        return int(text.partition(" ")[0].replace(",", "") or 0)

    def parts_of(label: str) -> tuple[str, Statistic]:
        for ending, kind in (" ", Statistic.OTHER_LEVELS), (", ", Statistic.COUNT):
            if label.endswith(ending + kind):
                return label.removesuffix(ending + kind), kind
        return "", Statistic(label)

    rows, groups = [], cohort.columns[2:]
    missing = cohort[cohort["summary"] == Statistic.MISSING].set_index("characteristic")
    for name, label, *texts in cohort.itertuples(index=False):
        level, statistic = parts_of(label)
        for group, text in zip(groups, texts, strict=True):
            observed = leading_count(cohort[group].iloc[0])
            if statistic != Statistic.SIZE:
                observed -= leading_count(missing[group].get(name, ""))
            is_summary = statistic in (Statistic.MEAN, Statistic.MEDIAN)
            count = observed if is_summary else leading_count(text)
            rows.append((name, level, statistic.value, group, observed, count, text))
    return COHORT_STATISTICS.from_rows(rows)


def _rows_for(column: pd.Series) -> Iterator[tuple[str, Statistic, list[str]]]:
    """Each row's level and statistic, and the levels that it counts."""
    if is_groups(column):
        sizes = column.value_counts(sort=False)
        shown = sizes.index[sizes.rank(method="first", ascending=False) <= MAX_SHOWN_LEVELS]
        yield from ((level, Statistic.COUNT, [level]) for level in shown)
        if rest := [level for level in sizes.index if level not in shown]:
            yield str(len(rest)), Statistic.OTHER_LEVELS, rest
    else:
        yield "", Statistic.MEDIAN if abs(column.skew()) > 1 else Statistic.MEAN, []
    if column.isna().any():
        yield "", Statistic.MISSING, []


def _cell(values: pd.Series, statistic: Statistic, levels: list[str]) -> tuple[int, str]:
    observed = values.count()
    if statistic == Statistic.MISSING:
        return len(values) - observed, f"{len(values) - observed:,}"
    if levels:
        count = values.isin(levels).sum()
        return count, f"{count:,} ({count / observed:.0%})" if observed else ""
    if observed < 2:
        return observed, ""
    if statistic == Statistic.MEAN:
        return observed, f"{_rounded(values.mean())} ({_rounded(values.std())})"
    return observed, "{} ({} to {})".format(*map(_rounded, values.quantile([0.5, 0.25, 0.75])))


def _rounded(x: float) -> str:
    """Four figures at most: the median of a column of long numbers may be someone's id."""
    return f"{float(f'{x:.4g}'):,.0f}" if abs(x) >= 100 else f"{x:.3g}"
