"""What genotypes say of people: failed calls, ancestry and relatives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg

from alois.core.data.genotypes import HELD_CALLS, PANEL, SnpSource, are_autosomal
from alois.core.data.views import Cohort
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.genetics import ancestry as axes
from alois.genetics.ancestry import Ancestry, find_ancestry, standardised_counts
from alois.genetics.kinship import FIRST_DEGREE, SAME_GENOME, Pairs, find_relatives
from alois.genetics.scan import Markers

LEAST_CALLED = 0.9  # of the usual person's calls
MOST_MARKERS = 20_000


@dataclass(frozen=True)
class Genetics:
    """`view` is the widest view of genotypes, and `people` are those who have it."""

    sources: Mapping[str, SnpSource]
    genotyped: Mapping[str, pd.Index]
    view: str
    ancestry: Ancestry
    pairs: Pairs
    markers: Markers | None  # only where there are relatives

    @property
    def people(self) -> pd.Index:
        return self.genotyped[self.view]

    @property
    def families(self) -> pd.Series:
        return pd.Series(self.pairs.families(len(self.people)), self.people)

    def markers_of(self, people: pd.Index) -> Markers | None:
        if self.markers is None:
            return None
        rows = self.people.get_indexer(people)
        return self.markers._replace(values=self.markers.values[rows] * (rows >= 0)[:, None])

    def relatives_table(self) -> pd.DataFrame:
        one, other, relatedness = self.pairs
        degrees = np.array(["second degree", "first degree", "same genome"], object)
        degree = degrees[np.searchsorted([FIRST_DEGREE, SAME_GENOME], relatedness)]
        columns = self.people[one], self.people[other], relatedness / 2, degree
        return pd.DataFrame(
            dict(zip(["sample", "other", "kinship", "degree"], columns, strict=True))
        )

    def save_in(self, result: ResultData) -> None:
        if self.ancestry.weights.size:
            result.model["ancestry_view"] = self.view
            result.arrays |= {f"ancestry.{k}": part for k, part in self.ancestry._asdict().items()}


def without_failed_calls(cohort: Cohort, views: list[str], ledger: Ledger) -> Cohort:
    kept = dict(cohort.views)
    for name in views:
        ledger.step("call_check", name)
        view = cohort.views[name]
        called = view.values.notna().sum(axis=1).to_numpy()
        usual = np.median(called[called > 0])
        failed = (called > 0) & (called < min(LEAST_CALLED * usual, usual - 5 * usual**0.5))
        if failed.any():
            ledger.drop("person", name, cohort.people[failed], "too many missing calls")
            kept[name] = replace(
                view, values=view.values.mask(pd.Series(failed, cohort.people), axis=0)
            )
    return Cohort(kept, cohort.samples).of_measured()


def check_people(
    cohort: Cohort,
    sources: Mapping[str, SnpSource],
    components: int | None,
    ledger: Ledger,
    runner: Runner,
) -> Genetics:
    name = max(sources, key=lambda view: len(sources[view].variants))
    source, values = sources[name], cohort.views[name].values
    places = np.flatnonzero(
        source.variants.index.isin(values.columns) & are_autosomal(source.variants)
    )
    most = min(MOST_MARKERS, HELD_CALLS // len(values))
    places = places[np.unique(np.linspace(0, len(places) - 1, min(most, len(places))).astype(int))]
    snps = source.variants.index[places]
    genotyped = {n: cohort.people[cohort.views[n].values.notna().any(axis=1)] for n in sources}
    counts, snps = values.loc[genotyped[name], snps].to_numpy(), snps.to_numpy(str)
    with runner.step("Finding ancestry"):
        ancestry = find_ancestry(snps, counts, components, axes.CLEAR)
        residuals = _less_ancestry(counts, ancestry)
    pairs = find_relatives(residuals, runner)
    # Families would pass for faint ancestry, and so would the modules of a chosen panel.
    unrelated = np.unique(pairs.families(len(counts)), return_index=True)[1]
    if components is None and len(source.variants) > PANEL and len(unrelated) > len(counts) / 2:
        ancestry = find_ancestry(snps, counts[unrelated], None, axes.FAINT)
    markers = Markers(residuals, source.chromosomes[places]) if len(pairs.one) else None
    if same := int((pairs.relatedness > SAME_GENOME).sum()):
        ledger.note(
            f"{count_text(same, 'pair')} of people in '{name}' have the same genome: twins, or one "
            "person twice. They count as relatives, and the table relatives names them."
        )
    return Genetics(sources, genotyped, name, ancestry, pairs, markers)


def ancestry_scores(ancestry: Ancestry, view: str, cohort: Cohort) -> pd.DataFrame:
    """Covariates for everyone. Those without genotypes stand at the fit's average."""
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


def _less_ancestry(counts: np.ndarray, ancestry: Ancestry) -> np.ndarray:
    unit = standardised_counts(counts)[0]
    if ancestry.weights.size:
        basis = linalg.orth(ancestry.scores(counts)).astype(np.float32)
        unit -= basis @ (basis.T @ unit)
    return unit
