"""The design of a study: who is one person, and which columns are batches and covariates."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from alois.core.data.columns import as_quantity
from alois.core.data.headings import names_families
from alois.core.data.levels import fold_levels
from alois.core.data.timeline import Timeline
from alois.core.data.views import require_column
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.batches import batch_labels, find_batches, has_several, is_nested
from alois.design.covariate_design import Covariate, design_matrix
from alois.design.covariates import MIN_GROUP
from alois.design.subjects import NONE, find_clusters, joined, subjects_of
from alois.stats.clusters import cluster_codes

EVERY_VIEW = ""


@dataclass(frozen=True)
class Design:
    """The roles of a sample table's columns, which every analysis shares.

    Attributes
    ----------
    clusters
        A number for each sample, shared by those of one person or family. None if all differ.
    batches
        The columns of sites, scanners and plates. They are harmonised, and are never outcomes.
    adjust
        The columns of `--adjust`, by view.
    timeline
        With `--time`, every visit of these people.
    subject
        The column of `--subject`.
    """

    samples: pd.DataFrame
    clusters: np.ndarray | None = None
    batches: Sequence[str] = ()
    adjust: Mapping[str, Sequence[str]] = field(default_factory=dict)
    timeline: Timeline | None = None
    subject: str | None = None

    @property
    def subjects(self) -> pd.Series:
        """Each sample's person. The members of a family are different people."""
        index = self.samples.index
        if self.timeline:
            return self.timeline.subjects[index]
        is_family = names_families(self.subject or "") or self.subject == NONE
        return (
            index.to_series()
            if is_family
            else pd.Series(subjects_of(self.samples, self.subject), index)
        )

    @property
    def baseline(self) -> pd.DataFrame:
        """The sample table with one row a person: their first sample."""
        index = self.samples.index
        if self.timeline is None:
            return self.samples[~self.subjects.duplicated()]
        return self.samples[index == self.timeline.first_of(index)[index]]

    def repeated_visits(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each sample's person, numbered from 0, and its time. None unless someone has two."""
        if self.timeline is None or len(self.baseline) == len(self.samples):
            return None
        index = self.samples.index
        return pd.factorize(self.timeline.subjects[index])[0], self.timeline.times[index].to_numpy()

    @property
    def adjusted(self) -> list[str]:
        """The columns that are taken out of any view, and so are covariates of every test."""
        return sorted({*self.batches}.union(*self.adjust.values()))

    @property
    def batch(self) -> pd.Series | None:
        """Each sample's combination of batches, or None if there are none."""
        return batch_labels(self.samples, self.batches) if self.batches else None

    def reported_batch(self, named: Collection[str]) -> np.ndarray:
        """Each sample's batch by the `named` columns, or else by the first that was found."""
        columns = [name for name in named if name in self.samples] or self.batches[:1]
        return batch_labels(self.samples, columns).to_numpy(object)

    def clusters_of(self, rows: np.ndarray) -> np.ndarray | None:
        """The clusters of these rows, renumbered, or None if all samples are independent."""
        return None if self.clusters is None else cluster_codes(self.clusters[rows])

    def of_people(self, people: pd.Index) -> Self:
        """The design of some of the samples, without any batch column that is then constant."""
        samples = self.samples.loc[people]
        return replace(
            self,
            samples=samples,
            clusters=self.clusters_of(self.samples.index.get_indexer(people)),
            batches=[name for name in self.batches if has_several(samples[name])],
        )

    def blinded(self, rows: np.ndarray) -> Self:
        """The design in which these samples have no outcome, and so enter no test."""
        others, samples = self.samples.columns.difference(self.adjusted), self.samples.copy()
        for name in others if rows.any() else ():
            samples[name] = samples[name].mask(rows)
        timeline = self.timeline
        if timeline and rows.any():
            seen = timeline.subjects.isin(timeline.subjects[samples.index[rows]])
            hidden = timeline.table.drop(columns=[timeline.subject, timeline.time, *self.adjusted])
            timeline = replace(timeline, table=timeline.table.assign(**hidden.mask(seen, axis=0)))
        return replace(self, samples=samples, timeline=timeline)

    def joined_by(self, grouping: np.ndarray | None) -> Self:
        """The design in which samples that share a number here are one cluster too."""
        known = [one for one in (self.clusters, grouping) if one is not None]
        return replace(self, clusters=cluster_codes(joined(known)) if known else None)

    def coding(self, names: Sequence[str]) -> list[Covariate]:
        """Learn the coding of these columns among everyone."""
        return [
            Covariate.of_batches(self.samples[list(self.batches)], name)
            if name in self.batches
            else Covariate.learn(self.samples[name], Ledger())
            for name in names
        ]

    def covariates_of(
        self, view: str, ledger: Ledger, measured: np.ndarray | slice = slice(None)
    ) -> list[Covariate]:
        """Learn the coding of what is taken out of one view, which the `measured` samples have.

        A batch column that `--adjust` gives to single views is a batch of those alone.
        """
        named = {*self.adjust.get(EVERY_VIEW, ()), *self.adjust.get(view, ())}
        of_others = set().union(*self.adjust.values()) - named
        batches = [name for name in self.batches if name not in of_others]
        covariates = [
            Covariate.learn(self.samples[name], ledger)
            for name in sorted(named - set(self.batches))
            if self.samples[name].nunique() > 1
        ]
        samples = self.samples.loc[measured, batches]
        learned = [Covariate.of_batches(samples, name) for name in batches]
        for batch in list(learned):
            others = (other.cells(samples) for other in learned if other is not batch)
            if not batch.width or any(is_nested(cells, batch.cells(samples)) for cells in others):
                learned.remove(batch)
        return covariates + learned

    def with_blanks_grouped(self, views: Iterable[np.ndarray]) -> Self:
        """The design in which samples with a blank batch are grouped by the batch they resemble.

        Each group is a level of its own, which suits both blanks at random and an unnamed batch.
        A fold alone has too few samples to tell.
        """
        samples, views = self.samples.copy(), list(views)
        for name in (name for name in self.batches if samples[name].isna().sum() >= MIN_GROUP):
            batch = Covariate.of_batches(samples[[name]], name)
            coded = design_matrix([batch], samples, Ledger(), views)[:, 1 : len(batch.levels)]
            nearest = np.c_[-coded.sum(axis=1), coded] + (batch.means or 0)
            groups = [f"unknown {number + 1}" for number in nearest.argmax(axis=1)]
            samples[name] = samples[name].astype(object).where(samples[name].notna(), groups)
        return replace(self, samples=samples)

    def summary(self) -> dict[str, Any]:
        """The design as JSON values, for a result's summary."""
        return {
            "units": None if self.clusters is None else len(np.unique(self.clusters)),
            "adjusted": self.adjusted,
            "batches": list(self.batches),
        }


def find_design(
    samples: pd.DataFrame,
    ledger: Ledger,
    *,
    subject: str | None = None,
    batch: Sequence[str] = (),
    adjust: Sequence[str] = (),
    views: Collection[str] = (),
    others: Collection[str] = (),
    timeline: Timeline | None = None,
) -> Design:
    """Give the columns their roles, from the options of those names and else from their headings.

    `others` are the outcomes and predictors that options name, which are no batches.
    """
    by_view: dict[str, list[str]] = {}
    for view, column in (view_and_column(entry, samples, views) for entry in adjust):
        require_column(samples, column, "--adjust")
        sizes = fold_levels(samples[column]).value_counts()
        if len(sizes) < 2:
            raise InputError(f"--adjust: '{column}' has one value or none.")
        if as_quantity(samples[column]) is None and len(sizes) > sizes.sum() / 2:
            raise InputError(
                f"--adjust: '{column}' has {len(sizes):,} levels among {sizes.sum():,} samples. "
                "Adjust for fewer covariates, or merge their rare levels."
            )
        by_view.setdefault(view, []).append(column)
    subject = timeline.subject if timeline else subject
    clusters = find_clusters(samples, subject, ledger)
    batches = find_batches(samples, batch, [*others, *filter(None, [subject])], ledger)
    return Design(samples, clusters, batches, by_view, timeline, subject).of_people(samples.index)


def second_design(
    saved: ResultData,
    samples: pd.DataFrame,
    ledger: Ledger,
    *,
    views: Collection[str],
    subject: str | None = None,
    batch: Sequence[str] = (),
    others: Collection[str] = (),
    timeline: Timeline | None = None,
) -> Design:
    """The design of a cohort that `apply` is given. What is not named is as in the fit.

    The fit's covariates and batches serve as far as they vary here.
    """
    fitted, settings = saved.summary.get("design", {}), saved.settings
    varying = {name for name in samples if has_several(samples[name])}
    if subject is None and settings.get("subject") in (NONE, *samples):
        subject = settings["subject"]
    others = [*others, *fitted.get("leading", ())]
    design = find_design(
        samples,
        ledger,
        subject=subject,
        batch=batch or [NONE] * (NONE in (settings.get("batch") or ())),
        others=[name for name in others if name not in batch],
        timeline=timeline,
    )
    inherited = [*(settings.get("batch") or ()), *fitted.get("batches", ())] * (NONE not in batch)
    batches = [name for name in inherited if name in varying and name not in others]
    adjust: dict[str, list[str]] = {}
    for view, column in (view_and_column(e, samples, views) for e in settings.get("adjust") or ()):
        if column in samples and samples[column].nunique() > 1:
            adjust.setdefault(view, []).append(column)
    return replace(design, batches=list(dict.fromkeys([*batches, *design.batches])), adjust=adjust)


def view_and_column(entry: str, samples: pd.DataFrame, views: Collection[str]) -> tuple[str, str]:
    """The parts of `VIEW:COL`. A bare column is for every view."""
    view, _, column = entry.partition(":")
    is_for_one = entry not in samples and column and view in views
    return (view, column) if is_for_one else (EVERY_VIEW, entry)
