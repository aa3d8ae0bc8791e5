"""Whether a view of genotypes enters the joint fit, or is scanned alone.

A panel in which many SNPs follow a module belongs in the fit. In a map of the genome, a cross or a
pedigree, the fit would find linkage and kinship, and miss the few SNPs that matter.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import Found
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView, joint_design, prepare_views
from alois.core.data.genotypes import PANEL, SnpSource
from alois.core.data.kinds import ViewKind
from alois.core.data.views import Cohort
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.genetics.loci import Scanner
from alois.genetics.people import (
    MOST_MARKERS,
    Genetics,
    ancestry_scores,
    check_people,
    without_failed_calls,
)
from alois.sparse_fa.sampled_modules import SampledModules
from alois.sparse_fa.sampler.projection import Projection
from alois.stats.correlation import unit_columns

RELATED_SHARE = 0.1
SHUFFLES, DIFFUSE_Z = 100, 3.0
UNLINKED = 0.3
ONE_LOCUS = 9.0  # no SNP's statistic counts for more


class GeneticDesign(NamedTuple):
    cohort: Cohort
    genetics: Genetics | None
    ancestry: pd.DataFrame
    scanned_alone: list[str]

    @property
    def families(self) -> np.ndarray | None:
        """A number for each person. Where most are one pedigree, there are no families to count."""
        if self.genetics is None or not len(self.genetics.pairs.one):
            return None
        known = self.genetics.families.reindex(self.cohort.people, fill_value=-1).to_numpy()
        numbers = pd.factorize(np.where(known < 0, -1 - np.arange(len(known)), known))[0]
        return numbers if np.bincount(numbers).max() <= len(numbers) / 4 else None


def plan_genetics(
    cohort: Cohort,
    sources: Mapping[str, SnpSource],
    options: ModulesOptions,
    ledger: Ledger,
    runner: Runner,
) -> GeneticDesign:
    sources = {name: source for name, source in sources.items() if len(source.variants)}
    if not sources or options.preset == "paper":
        return GeneticDesign(cohort, None, cohort.samples[[]], [])
    cohort = without_failed_calls(cohort, list(sources), ledger)
    count = options.ancestry if isinstance(options.ancestry, int) else None
    genetics = check_people(cohort, sources, count, ledger, runner)
    ancestry = ancestry_scores(genetics.ancestry, genetics.view, cohort)
    ledger.step("ancestry", components=ancestry.shape[1], markers=len(genetics.ancestry.snps))
    ledger.step("kinship", related=genetics.families.duplicated(keep=False).sum())
    others = {name: v for name, v in cohort.views.items() if v.kind != ViewKind.GENOTYPE}
    if not others:
        return GeneticDesign(cohort, genetics, ancestry, [])
    rest = Cohort(others, cohort.samples).of_measured()
    related = genetics.families.duplicated(keep=False).mean() > RELATED_SHARE
    panels = (
        []
        if related
        else [name for name in sources if _is_panel(sources[name], genetics.genotyped[name])]
    )
    if panels:
        with runner.step("Looking for modules of many SNPs"):
            panels = _followed(panels, rest, genetics, ancestry, options)
    in_graphs = {name for key in options.graph for name in [key, *key.split(":")]}
    alone = [name for name in sources if name not in {*panels, *in_graphs}]
    views = dict(cohort.views)
    for name in alone:
        ledger.step("scanned_alone", name)
        columns = views[name].values.columns
        if len(columns) > MOST_MARKERS:
            views[name] = views[name].of_features(
                columns.isin([*genetics.ancestry.snps, *options.keep_features])
                if name == genetics.view
                else np.arange(len(columns)) < MOST_MARKERS
            )
    fitted = Cohort({n: view for n, view in views.items() if n not in alone}, cohort.samples)
    kept = fitted.measured
    ledger.drop("person", "views", cohort.people[~kept], "has genotypes only")
    cohort = Cohort(views, cohort.samples)
    cohort = cohort if kept.all() else cohort.of_people(kept)
    return GeneticDesign(cohort, genetics, ancestry[kept], alone)


def with_idle_views(found: Found, views: list[PreparedView], idle: list[str]) -> Found:
    """The fit over all the views, in which those that were left out have no loadings."""
    fitted, columns = _places(views, idle)
    fit, test = found.fit, found.test
    return replace(
        found,
        fit=fit._replace(
            loadings=_spread(fit.loadings, columns),
            probability=_spread(fit.probability, columns),
            members=_spread(fit.members, columns),
            projection=None,
        ),
        projection=found.projection and widened(found.projection, views, idle),
        frequency=_spread(found.frequency, columns),
        test=test._replace(
            view_p=_spread(test.view_p, fitted, np.nan),
            view_match=_spread(test.view_match, fitted, np.nan),
            tied=_spread(test.tied, fitted),
        ),
    )


def widened(projection: Projection, views: list[PreparedView], idle: list[str]) -> Projection:
    fitted, columns = _places(views, idle)
    return projection._replace(
        loadings=_spread(projection.loadings, columns),
        weights=_spread(projection.weights, columns),
        uncertainty=_spread(projection.uncertainty, fitted),
        intercept=_spread(projection.intercept, columns),
    )


def _places(views: list[PreparedView], idle: list[str]) -> tuple[np.ndarray, np.ndarray]:
    fitted = np.array([view.name not in idle for view in views])
    return fitted, np.repeat(fitted, [len(view.features) for view in views])


def _spread(values: np.ndarray, places: np.ndarray, filler: float = 0) -> np.ndarray:
    wide = np.full((*values.shape[:-1], len(places)), filler, values.dtype)
    wide[..., places] = values
    return wide


def _is_panel(source: SnpSource, people: pd.Index) -> bool:
    """Few SNPs, most of which are not near copies of their neighbour."""
    return len(source.variants) <= PANEL and (_linkage(source, people) > 0.8).mean() < 0.5


def _linkage(source: SnpSource, people: pd.Index) -> np.ndarray:
    """Each SNP's r squared with the one before it."""
    unit = unit_columns(source.counts(np.arange(len(source.variants)), people[:500]))
    return np.append(0, np.square((unit[:, 1:] * unit[:, :-1]).sum(axis=0)))


def _followed(
    panels: list[str],
    rest: Cohort,
    genetics: Genetics,
    ancestry: pd.DataFrame,
    options: ModulesOptions,
) -> list[str]:
    """The panels in which many SNPs follow some score of the other views."""
    own = [entry for entry in options.adjust if entry.partition(":")[0] not in genetics.sources]
    views = prepare_views(rest, replace(options, adjust=own), Ledger(), ancestry.loc[rest.people])
    model = SampledModules([view.panel for view in views], {})
    scores = model.quick_scores(None, (options.seed, 13))
    rng, followed = np.random.default_rng((options.seed, 14)), []
    for name in panels:
        scanner = Scanner.of(genetics, name, rest.people, joint_design(views))
        if scanner and len(scores):
            traits = np.hstack([scores.T, rng.standard_normal((len(rest.people), SHUFFLES))])
            scan = scanner.scan_of(traits, by_ranks=True)
            r = np.vstack([scan.correlations(block) for block in scan.blocks()])
            r = r[_linkage(genetics.sources[name], genetics.genotyped[name]) < UNLINKED]
            means = np.minimum(scan.freedom * r * r, ONE_LOCUS).mean(axis=0)
            chance = means[len(scores) :]
            if means[: len(scores)].max() > chance.mean() + DIFFUSE_Z * chance.std():
                followed.append(name)
    return followed
