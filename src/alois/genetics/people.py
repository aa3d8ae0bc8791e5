"""What genotypes say of people: failed calls, ancestry and relatives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object
from scipy import linalg

from alois.core.data.genotypes import MAX_HELD_CALLS, PANEL, SnpSource, are_autosomal
from alois.core.data.views import Cohort
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.genetics.ancestry import (
    CLEAR_INFLATION,
    FAINT_INFLATION,
    Ancestry,
    find_ancestry,
    standardised_counts,
)
from alois.genetics.kinship import FIRST_DEGREE, SAME_GENOME, Pairs, find_relatives
from alois.genetics.scan import Markers
from alois.genetics.schema import RELATIVES

LOW_CALL_RATE = "too many missing calls"
MIN_CALL_RATE = 0.9  # of the median person's calls, since files differ in what they leave out
CALL_SDS = 5  # and so many Poisson SDs below that median, so that a small panel fails nobody
MAX_FAMILY_SHARE = 0.25  # of the people; a larger family is a pedigree, and leaves too few units
MAX_MARKERS = 20_000  # for ancestry and kinship, whose standard error is then below 0.01


@dataclass(frozen=True)
class Genetics:
    """The genotypes, ancestry and relatives of a cohort. `view` is its widest view of SNPs."""

    sources: Mapping[str, SnpSource]
    genotyped: Mapping[str, pd.Index]
    view: str
    ancestry: Ancestry
    pairs: Pairs
    markers: Markers | None  # only where there are relatives

    @property
    def people(self) -> pd.Index:
        """The people who have the widest view."""
        return self.genotyped[self.view]

    @property
    def families(self) -> pd.Series:
        """Each genotyped person's family number."""
        return pd.Series(self.pairs.families(len(self.people)), self.people)

    def family_numbers(self, people: pd.Index) -> np.ndarray | None:
        """Each person's family number, or None if there are no relatives or one large pedigree."""
        if not len(self.pairs.one):
            return None
        known = self.families.reindex(people, fill_value=-1).to_numpy()
        numbers = pd.factorize(np.where(known < 0, -1 - np.arange(len(known)), known))[0]
        return numbers if np.bincount(numbers).max() <= MAX_FAMILY_SHARE * len(numbers) else None

    @property
    def has_relative(self) -> pd.Series:
        """Whether each genotyped person has a relative in the cohort."""
        return self.families.duplicated(keep=False)

    def markers_of(self, people: pd.Index) -> Markers | None:
        """The markers of these people, with zeros for anyone who is not genotyped."""
        if self.markers is None:
            return None
        rows = self.people.get_indexer(people)
        return self.markers._replace(values=self.markers.values[rows] * (rows >= 0)[:, None])

    def relatives_table(self) -> pd.DataFrame:
        """The table `relatives`."""
        one, other, relatedness = self.pairs
        degrees = np.array(["second degree", "first degree", "same genome"], object)
        degree = degrees[np.searchsorted([FIRST_DEGREE, SAME_GENOME], relatedness)]
        columns = self.people[one], self.people[other], relatedness / 2, degree
        return pd.DataFrame(dict(zip(RELATIVES.column_names, columns, strict=True)))

    def save_in(self, result: ResultData) -> None:
        """Save the components of ancestry, if any, for `with_saved_ancestry`."""
        if self.ancestry.weights.size:
            result.model["ancestry_view"] = self.view
            result.arrays |= {f"ancestry.{k}": part for k, part in self.ancestry._asdict().items()}


def without_failed_calls(cohort: Cohort, views: list[str], ledger: Ledger) -> Cohort:
    """The cohort without the genotypes of people whose call rate is far below the median."""
    kept = dict(cohort.views)
    for name in views:
        ledger.step("call_check", name)
        view = cohort.views[name]
        called = view.values.notna().sum(axis=1).to_numpy()
        median = np.median(called[called > 0])
        min_called = min(MIN_CALL_RATE * median, median - CALL_SDS * median**0.5)
        failed = (called > 0) & (called < min_called)
        if failed.any():
            ledger.drop("person", name, cohort.people[failed], LOW_CALL_RATE)
            values = view.values.mask(pd.Series(failed, cohort.people), axis=0)
            kept[name] = replace(view, values=values)
    return Cohort(kept, cohort.samples).of_measured()


def check_people(
    cohort: Cohort,
    sources: Mapping[str, SnpSource],
    components: int | None,
    ledger: Ledger,
    runner: Runner,
    clusters: np.ndarray | None = None,
) -> Genetics:
    """Estimate ancestry and kinship from evenly spaced autosomal SNPs of the widest view.

    Of the samples in one of the `clusters` that repeat a genome, only one counts as genotyped.
    """
    name = max(sources, key=lambda view: len(sources[view].variants))
    source, values = sources[name], cohort.views[name].values
    in_view = source.variants.index.isin(values.columns)
    places = np.flatnonzero(in_view & are_autosomal(source.variants))
    limit = min(MAX_MARKERS, MAX_HELD_CALLS // len(values))
    places = places[np.unique(np.linspace(0, len(places) - 1, min(limit, len(places))).astype(int))]
    snps = source.variants.index[places]
    genotyped = {n: _each_genome_once(cohort, n, clusters) for n in sources}
    counts, snps = values.loc[genotyped[name], snps].to_numpy(), snps.to_numpy(str)
    with runner.step("Finding ancestry"):
        ancestry = find_ancestry(snps, counts, components, CLEAR_INFLATION)
        residuals = _ancestry_residuals(counts, ancestry)
    pairs = find_relatives(residuals, runner)
    # Families would pass for faint ancestry, and so would the modules of a chosen panel.
    unrelated = np.unique(pairs.families(len(counts)), return_index=True)[1]
    if components is None and len(source.variants) > PANEL and len(unrelated) > len(counts) / 2:
        ancestry = find_ancestry(snps, counts[unrelated], None, FAINT_INFLATION)
    markers = Markers(residuals, source.chromosomes[places]) if len(pairs.one) else None
    if duplicates := int((pairs.relatedness > SAME_GENOME).sum()):
        ledger.note(
            f"{count_text(duplicates, 'pair')} of people in '{name}' have the same genome: twins, "
            "or one person twice. They count as relatives, and the table relatives names them."
        )
    return Genetics(sources, genotyped, name, ancestry, pairs, markers)


def _each_genome_once(cohort: Cohort, view: str, clusters: np.ndarray | None) -> pd.Index:
    """The samples that have the view. Of a person's, it is the first that has the most views."""
    values = cohort.views[view].values
    is_kept = values.notna().any(axis=1)
    if clusters is not None:
        views = sum(one.values.notna().any(axis=1).to_numpy(int) for one in cohort.views.values())
        genomes = pd.DataFrame(
            {"cluster": clusters, "calls": hash_pandas_object(values.iloc[:, :PANEL], index=False)}
        )
        is_kept &= ~genomes.iloc[np.argsort(-views, kind="stable")].duplicated().reindex(
            values.index
        )
    return cohort.people[is_kept]


def ancestry_scores(ancestry: Ancestry, view: str, cohort: Cohort) -> pd.DataFrame:
    """Everyone's components of ancestry. Those without genotypes get the fit's mean."""
    counts = np.full((len(cohort.people), len(ancestry.snps)), np.nan, np.float32)
    if view in cohort.views:
        counts = cohort.views[view].values.reindex(columns=ancestry.snps).to_numpy(np.float32)
    names = [f"ancestry component {n + 1}" for n in range(ancestry.weights.shape[1])]
    return pd.DataFrame(ancestry.scores(counts), cohort.people, names, float)


def with_saved_ancestry(saved: ResultData, cohort: Cohort, ledger: Ledger) -> Cohort:
    """The cohort with the covariates that a fit took out of every view."""
    if (view := saved.model.get("ancestry_view")) is None:
        return cohort
    if view not in cohort.views:
        ledger.note(f"Without '{view}', everyone was taken to have the fit's average ancestry.")
    ancestry = Ancestry(*(saved.arrays[f"ancestry.{name}"] for name in Ancestry._fields))
    return Cohort(cohort.views, cohort.samples.join(ancestry_scores(ancestry, view, cohort)))


def _ancestry_residuals(counts: np.ndarray, ancestry: Ancestry) -> np.ndarray:
    unit = standardised_counts(counts)[0]
    if ancestry.weights.size:
        basis = linalg.orth(ancestry.scores(counts)).astype(np.float32)
        unit -= basis @ (basis.T @ unit)
    return unit
