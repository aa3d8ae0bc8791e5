"""The steps that interpret fitted scores and loadings, in order."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from alois.core.data.annotations import Annotations
from alois.core.data.kinds import DISCRETE, ViewKind
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.interpret import enrichment
from alois.interpret.genes import GeneLists, map_features, matching_views
from alois.interpret.genetic_risk import GENETIC_RISK, risk_table
from alois.interpret.hubs import add_hubs
from alois.interpret.inference.held_out import Refit, held_out_table
from alois.interpret.inference.outcome_tests import add_outcome_tests
from alois.interpret.inference.subtypes import find_subtypes
from alois.interpret.naming import module_names
from alois.interpret.options import InterpretationOptions
from alois.interpret.overlap import describe_overlap
from alois.interpret.pairs import count_pairs, strongest_pairs
from alois.interpret.regions import place_features
from alois.interpret.schema import (
    ENRICHMENT,
    FEATURE_GENES,
    KEPT,
    LOADINGS,
    MEMBERS,
    MODULE_VIEWS,
    MODULES,
    NETWORK,
    PAIR_GRID,
    PAIRS,
    REGIONS,
    REPLICATION,
)
from alois.io.annotations.built_in import brain_cell_types


class Interpreter:
    """Adds the tables that interpret a fit.

    It is made before the fit, so that annotations that do not suit the cohort are refused early.
    """

    def __init__(
        self,
        cohort: Cohort,
        annotations: Annotations,
        options: InterpretationOptions,
        ledger: Ledger,
    ) -> None:
        self._cohort, self._annotations, self._ledger = cohort, annotations, ledger
        self._sizes = options.min_set_size, options.max_set_size
        self._genes = map_features(cohort.views, annotations, 1000 * options.gene_window, ledger)
        self._set_views = self._match_gene_sets()
        self._risk_views = self._match_gene_scores()
        self._network_views = self._match_network()
        self._regions = self._match_regions(required=options.regions is not None)

    def genes(self, view: str) -> pd.Series:
        """The gene of each feature that has one. Without annotations, that is its own name."""
        return self._genes[view]

    def interpret(
        self,
        result: ResultData,
        design: AnalysisPlan,
        runner: Runner,
        *,
        seed: int,
        refits: Sequence[Refit] = (),
        measured: Mapping[str, View] | None = None,
        skip_covariates: Collection[str] = (),
        cohort: Cohort | None = None,
        adjusted_degrees: int = 0,
    ) -> None:
        """Add tables to a result that holds `scores`, `loadings`, `members` and `modules`.

        `cohort` is the data as fitted, if they were adjusted, subset or screened since.
        `measured` holds the views on the scale of the analysis, if they were not read on it.
        `refits` are fits to some of the people, whose modules the others can test.
        `adjusted_degrees` counts the columns that were regressed out, without the intercept.
        """
        cohort = cohort or self._cohort
        measured = measured or self._cohort.views
        with runner.step("Looking for subtypes"):
            find_subtypes(result, design, seed)
        add_outcome_tests(
            result, result, measured, design, self._ledger, runner, seed=seed, skip=skip_covariates
        )
        if refits and len(result[MEMBERS]):
            views = {name: view.values for name, view in measured.items()}
            result[REPLICATION] = held_out_table(result, views, design, refits, seed, runner)
            self._ledger.step("repeated_splits", splits=len(refits))
            self._ledger.step("preservation")
        result[KEPT] = _kept_table(self._cohort, cohort, result[LOADINGS], design)
        self._name_genes(result)
        lists = {view: self._gene_lists(view, result, measured) for view in cohort.views}
        result.texts["members.gmt"] = _as_gmt(list(lists.values()))
        with runner.step("Interpreting members"):
            self._enrich(result, lists)
            if (risk := self._annotations.gene_scores) is not None and len(result[MEMBERS]):
                chosen = [lists[view] for view in self._risk_views if view in lists]
                result[GENETIC_RISK] = risk_table(chosen, risk, seed)
                self._ledger.step("genetic_risk", is_list=bool(risk["score"].isin([0, 1]).all()))
            names = module_names(result[MODULES]["module"], result[MEMBERS], result.get(ENRICHMENT))
            result[MODULES]["name"] = pd.Series(names, result[MODULES].index, object)
            if len(result[MODULES]):
                describe_overlap(result)
                if len(result[MODULE_VIEWS]):
                    self._ledger.step("overlap")
            if len(result[MEMBERS]):
                add_hubs(result, cohort.views)
                self._correlate_members(result, cohort, adjusted_degrees, design.clusters)
        if len(self._regions) and len(result[MEMBERS]):
            result[REGIONS] = self._regions.merge(result[LOADINGS][["view", "feature"]])
            self._ledger.step("regions")
        if self._annotations.network is not None and len(result[MEMBERS]):
            # NetworkX is slow to import, and only this needs it.
            from alois.interpret.network import describe_networks

            chosen = [lists[view] for view in self._network_views if view in lists]
            describe_networks(result, chosen, self._annotations.network, runner, seed)
            if len(result[NETWORK]):
                self._ledger.step("network")

    def _name_genes(self, result: ResultData) -> None:
        """Record the gene of each feature that does not bear its name."""
        genes = pd.concat(self._genes, names=["view", "feature"]).rename("gene")
        named = result[LOADINGS][["view", "feature"]].join(genes, ["view", "feature"], "inner")
        if len(named := named[named["gene"] != named["feature"]]):
            result[FEATURE_GENES] = named
            if "gene" not in result[MEMBERS]:
                result[MEMBERS] = result[MEMBERS].merge(named, "left")

    def _gene_lists(self, view: str, result: ResultData, measured: Mapping[str, View]) -> GeneLists:
        loadings, genes, members = result[LOADINGS], self._genes[view], result[MEMBERS]
        modelled = genes[genes.index.isin(loadings["feature"][loadings["view"] == view])]
        if self._cohort.views[view].kind == ViewKind.GENOTYPE:
            # Which allele is counted says nothing of a gene.
            return GeneLists.of(view, modelled, members.drop(columns="direction", errors="ignore"))
        members = members.assign(direction=np.where(members["loading"] > 0, "up", "down"))
        return GeneLists.of(
            view, modelled, members, measured[view].values.mean() if view in measured else None
        )

    def _enrich(self, result: ResultData, lists: dict[str, GeneLists]) -> None:
        parts, sets = [], self._annotations.gene_sets
        if sets is not None:
            parts = [
                enrichment.enrich(lists[v], sets, *self._sizes)
                for v in self._set_views
                if v in lists
            ]
            if any(map(len, parts)):
                self._ledger.step("enrichment")
        views = self._cohort.views
        expressed = [one for name, one in lists.items() if views[name].kind not in DISCRETE]
        if len(cells := enrichment.cell_types(expressed, brain_cell_types())):
            self._ledger.step("cell_types")
        if sets is not None or len(cells):
            parts = [part for part in (*parts, cells) if len(part)] or [ENRICHMENT.from_rows([])]
            result[ENRICHMENT] = pd.concat(parts).sort_values("p", kind="stable")

    def _match_gene_scores(self) -> list[str]:
        if (scores := self._annotations.gene_scores) is None:
            return []
        is_list = scores["score"].isin([0, 1]).all()
        known = scores.index[scores["score"] > 0] if is_list else scores.index
        views = list(matching_views(self._genes, known, "--gene-scores"))
        self._note_matches(views, known, "--gene-scores")
        return views

    def _correlate_members(
        self, result: ResultData, cohort: Cohort, adjusted_degrees: int, clusters: np.ndarray | None
    ) -> None:
        if len(cohort.views) < 2:
            return
        members = result[MEMBERS]
        pairs, grid = strongest_pairs(members, cohort, self._cohort, adjusted_degrees, clusters)
        if len(pairs):
            result[PAIRS], result[PAIR_GRID] = pairs, grid
            result.summary["pairs"] = {"possible": count_pairs(self._cohort)}
            self._ledger.step("pairs")

    def _match_gene_sets(self) -> list[str]:
        sets = self._annotations.gene_sets
        if sets is None:
            return []
        matched: set[str] = set()
        for label, genes in self._annotations.genes_by_file or [("--gene-sets", sets.genes)]:
            matched |= set(matching_views(self._genes, genes, label))
        views = [view for view in self._genes if view in matched]
        genes_of = {view: pd.Index(self._genes[view].unique()) for view in views}
        if not any(
            len(enrichment.testable_sets(sets, genes_of[v], *self._sizes)[0]) for v in views
        ):
            raise InputError(
                f"None of the {len(sets.names):,} gene sets holds from {self._sizes[0]} to "
                f"{self._sizes[1]:,} measured genes. Change --min-set-size or --max-set-size."
            )
        self._note_matches(views, sets.genes, "the gene sets")
        return views

    def _match_network(self) -> list[str]:
        if self._annotations.network is None:
            return []
        proteins = self._annotations.network.proteins
        views = list(matching_views(self._genes, proteins, "--network"))
        self._note_matches(views, proteins, "the network")
        return views

    def _note_matches(self, views: list[str], known: pd.Index, what: str) -> None:
        for view in views:
            matched = self._genes[view].drop_duplicates().str.upper().isin(known)
            self._ledger.note(
                f"{matched.sum():,} of the {len(matched):,} genes of '{view}' "
                f"({matched.mean():.0%}) are in {what}."
            )
        if skipped := [view for view in self._genes if view not in views]:
            self._ledger.note(
                f"Not tested against {what}, for want of matching gene names: {a_few(skipped)}."
            )

    def _match_regions(self, required: bool) -> pd.DataFrame:
        atlas, views = self._annotations.regions, self._cohort.views
        if atlas is None:
            return pd.DataFrame()
        placed = place_features(views, atlas)
        if required and placed.empty:
            names = "; ".join(f"'{n}' has {a_few(v.values.columns, 4)}" for n, v in views.items())
            raise InputError(
                f"--regions names none of the features. It has {a_few(atlas['region'], 4)}, while "
                f"{names}. Give the regions the names that their columns have."
            )
        for view, count in placed.groupby("view")["feature"].nunique().items():
            if count < (width := views[view].values.shape[1]):
                self._ledger.note(
                    f"{count:,} of the {width:,} features of '{view}' have a place in the atlas; "
                    "the others are analysed, but are not on the brain maps."
                )
        return placed


def _kept_table(
    read: Cohort, fitted: Cohort, loadings: pd.DataFrame, design: AnalysisPlan
) -> pd.DataFrame:
    rows, subjects = [], design.subjects
    for name, view in fitted.views.items():
        present = view.values.notna().to_numpy()
        people = subjects.reindex(view.values.index[present.any(axis=1)]).nunique()
        present = present[present.any(axis=1)]
        modelled = int((loadings["view"] == name).sum()) or view.values.shape[1]
        missing = 100 * (1 - present.mean()) if present.size else 0.0
        rows.append(
            (name, people, len(present), read.views[name].values.shape[1], modelled, missing)
        )
    table = KEPT.from_rows(rows)
    return table if subjects.duplicated().any() else table.drop(columns="samples")


def _as_gmt(views: list[GeneLists]) -> str:
    rows = [
        [f"{module}_{lists.view}", f"members of {module} in {lists.view}", *lists.genes[query]]
        for lists in views
        for module, query in lists.members.items()
    ]
    return "".join("\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows)
