"""Long tables, with a row for each sample and feature, made wide."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.core.data import headings
from alois.core.data.levels import fold_levels
from alois.core.errors import InputError, a_few
from alois.io.limits import require_memory
from alois.io.profiles import first_match
from alois.io.tables.id_columns import holds_fractions, text_columns
from alois.io.tables.reading import Table, numbers, typed
from alois.io.tables.stacks import distinct

VIEW = "view"  # in MOFA's long format, the column that names each row's view
_VALUE = re.compile(
    r"(?i)(.*[-_. ])?(values?|intensity|abundance|quantity|counts?|expression|concentration|conc"
    r"|level|result|measurement|area|npx|tpm|c[tq])([-_. ].*)?"
)
_MIN_FEATURES = 8  # fewer levels under another heading are more likely regions or visits


def widened(table: Table, chosen: str | None, split: Sequence[str], label: str) -> Table:
    """A long table with people in rows and features in columns. Any other is returned as it is.

    Rows are kept apart by the columns to `split` on. What else holds one value for each sample
    becomes a covariate.
    """
    if (
        table.stack is not None
        or table.annotations
        or not (roles := _roles(table, chosen, split, label))
    ):
        return table
    (sample, feature, value), hints = roles, table.hints
    frame = table.frame.dropna(subset=[sample, feature]).reset_index(drop=True)
    keys = [sample, *(name for name in frame if name in (*split, VIEW) and name != feature)]
    cells = pd.DataFrame({name: typed(frame[name], as_text=True) for name in (*keys, feature)})
    cells[value] = numbers(frame, value, label)
    for name in (name for name in frame if re.fullmatch("(?i).*units?", name)):
        units = fold_levels(frame[name]).groupby(frame[feature])
        if (mixed := units.nunique() > 1).any():
            raise InputError(
                f"In {label}, '{mixed.idxmax()}' has several units: "
                f"{a_few(units.get_group(mixed.idxmax()).dropna().unique())}. Convert them to one."
            )
    cells = cells.drop_duplicates()  # a report of peptides repeats each protein's value
    if len(twice := cells[cells.duplicated([*keys, feature])]):
        others = frame.columns.difference([*keys, feature, value])
        parts = (
            n
            for n in others
            if frame[n].nunique() <= 25 and not frame.duplicated([*keys, feature, n]).any()
        )
        column = next(parts, None)
        raise InputError(
            f"In {label}, {a_few(twice[sample].unique(), 3)} have two values of one feature, such "
            f"as '{twice[feature].iloc[0]}'. "
            + (
                f"The rows differ in '{column}': add --split {column} for one view each, or --pick "
                f"{column}={typed(frame[column], True).mode()[0]} to keep one."
                if column and not headings.names_nuisance(column)
                else "Keep one of each."
            )
        )
    require_memory(24 * cells.groupby(keys).ngroups * cells[feature].nunique(), f"Reading {label}")
    wide = cells.pivot(index=keys, columns=feature, values=value).rename_axis(columns=None)
    profile, genes = hints.profile, dict(hints.genes)
    if profile and (names := first_match(profile.header, frame.columns)):
        named = frame.groupby(feature)[names].first().map(str)
        wide.columns = pd.Index(distinct(list(named[wide.columns]), list(wide.columns)), object)
        genes = dict(zip(wide.columns, named[sorted(named.index)], strict=True))
    wide, by_sample, facts = wide.reset_index(), frame.groupby(typed(frame[sample], True)), {}
    for name in frame.columns.difference([*keys, feature, value, *wide.columns]):
        if name in hints.covariates:  # a sample may have been on a plate for each panel
            facts[name] = by_sample[name].agg(
                lambda c: "+".join(sorted(set(c.dropna().map(str)))) or np.nan
            )
        elif not profile and (by_sample[name].nunique() <= 1).all():
            facts[name] = by_sample[name].first()
    wide = wide.assign(**{name: wide[sample].map(column) for name, column in facts.items()})
    hints = hints._replace(
        people="rows" if profile or not _is_unclear(sample, feature) else "",
        ids=sample,
        genes=genes,
        covariates=tuple(facts),
        is_long=True,
    )
    return Table(wide, f"{table.format}, long", hints=hints)


def _is_unclear(sample: str, feature: str) -> bool:
    return not (_names_samples(sample) or headings.names_features(feature))


def _names_samples(heading: str) -> bool:
    is_run = re.fullmatch(r"(?i)(replicate|run|file)[_ .]?(name)?", heading) is not None
    return is_run or headings.names_rows_as_samples(heading) or headings.names_people(heading)


def _rows_repeat(frame: pd.DataFrame, sample: str, texts: list[str], split: Sequence[str]) -> bool:
    """Whether nothing that could serve as an id tells a sample's rows apart."""
    has_ids = any(frame[name].is_unique for name in texts if not _VALUE.fullmatch(name))
    keys = frame.columns.intersection([sample, *split])
    return not has_ids and bool(frame.duplicated(list(keys)).mean() >= 1 / 3)


def _roles(
    table: Table, chosen: str | None, split: Sequence[str], label: str
) -> tuple[str, str, str] | None:
    """The columns of samples, features and values."""
    frame, profile = table.frame, table.hints.profile
    if profile and profile.value:
        patterns = profile.sample or profile.ids, profile.feature or profile.ids, profile.value
        sample, feature, value = (first_match(one, frame.columns) for one in patterns)
        value = chosen if chosen in frame else value
        return (sample, feature, value) if sample and feature and value else None
    if frame.shape[1] > 50:  # its columns are features or people
        return None
    texts = [name for name in text_columns(frame) if name not in split and name != VIEW]
    if frame.columns[0] in texts and holds_fractions(frame.iloc[:200, 0]):
        texts.pop(0)  # which was kept as text in case it held ids
    keys = [name for name in texts if 1 < frame[name].nunique() < 0.7 * len(frame)]
    values = [name for name in frame if name not in texts and name not in (*split, VIEW)]
    named = [name for name in frame if name not in keys and _VALUE.fullmatch(name)]
    values = [chosen] if chosen and chosen in frame else named or values
    samples = sorted(
        keys, key=lambda name: (headings.names_features(name), not _names_samples(name))
    )
    features = [name for name in samples[1:] if headings.names_features(name)]
    if not features and (chosen in frame or len(frame.columns.difference(texts)) == 1):
        many = (name for name in samples[1:] if frame[name].nunique() >= _MIN_FEATURES)
        features = [name for name in many if not headings.mentions_time(name)]
    is_named = bool(samples) and _names_samples(samples[0])
    if not features and samples and named:
        samples.sort(key=lambda name: not (_names_samples(name) or headings.names_samples(name)))
    if not features and samples and named and _rows_repeat(frame, samples[0], texts, split):
        is_named |= headings.names_samples(samples[0])
        # As from a laboratory, whose reference range describes the test and is no measurement.
        keyed = frame.columns.intersection([samples[0], *split]).tolist()
        tests = (
            n for n in samples[1:] if not (headings.mentions_time(n) or headings.names_batch(n))
        )
        features = [name for name in tests if not frame.duplicated([*keyed, name]).any()][:1]
        if features and chosen not in frame:
            numeric = [name for name in frame if name not in (*texts, *split, *named)]
            varies = frame.groupby(features[0])[[*named, *numeric]].nunique().max() > 1
            values = list(varies.index[varies])
    # A feature must be measured in several samples, and a sample for several features.
    features = [f for f in features if frame.groupby(samples[0])[f].nunique().median() > 1]
    features.sort(key=lambda name: frame.duplicated([samples[0], name]).any())
    if features and len(values) > 1 and not set(split) & set(frame) and is_named:
        raise InputError(
            f"{label} has a row for each sample and '{features[0]}', and several columns of "
            "numbers: "
            f'{a_few(values)}. Name the measurement, as in --measure "{values[0]}". Or add '
            f"--split {features[0]}, for a view of each."
        )
    return (samples[0], features[0], values[0]) if features and len(values) == 1 else None
