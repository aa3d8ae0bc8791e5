"""The cards at the top of the page: which modules get one, and what it says."""

import re
from collections import Counter
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

import pandas as pd

from alois.core.data.headings import names_nuisance
from alois.design.batches import names_visits
from alois.genetics.schema import VARIANTS
from alois.interpret.enrichment import CELL_TYPE
from alois.interpret.flags import Flag, Flagged, read_flags
from alois.interpret.genetic_risk import GENETIC_RISK
from alois.interpret.inference.pooling import META_ANALYSIS, disagreements
from alois.interpret.inference.replication import Link, Verdict
from alois.interpret.naming import pathway_text
from alois.interpret.report.cohorts import disagreement_text
from alois.interpret.report.inference.plots import interval_text
from alois.interpret.report.inference.sentences import adjustment, comparison_text
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.report.sentences import Q_THRESHOLD, link_text, set_text
from alois.interpret.schema import ASSOCIATIONS, ENRICHMENT, MEMBERS, MODELS, MODULES, REPLICATION
from alois.report.blocks import OPEN_CARDS, Badge, Card, Member, Members
from alois.report.style import shorten
from alois.report.wording import list_text, number_text, stated
from alois.stats.significance import ALPHA

_MEMBERS_IN_NAME, _MEMBERS_PER_VIEW, _MAX_VIEWS = 3, 4, 5  # what a card has room for
_SIDE = re.compile(r"(?i)^(ctx-)?(lh|rh|left|right)[-_. ]")


class ModuleTest(Enum):
    """What the columns `p` and `q` of the table `modules` test."""

    ACROSS_VIEWS = auto()
    BETWEEN_GROUPS = auto()


class ModuleSummary:
    """Each module's name, flags and card.

    Attributes
    ----------
    featured
        The modules that get a card, the best first: those with q < 0.05, flagged or not, and those
        linked to an outcome. Where none was tested, unflagged modules fill the open cards. A
        featured module need not be a finding, which `flags.is_finding` defines.
    """

    def __init__(
        self, result: ModuleResult, test: ModuleTest, absent_views: Collection[str]
    ) -> None:
        self._result, self._fitted = result, result.fitted
        self._test, self._absent_views = test, set(absent_views)
        self._leading = result.summary.get("design", {}).get("leading", [])
        self._groups = result.summary.get("groups")
        self._row = partial(result.row, MODULES)
        self._fitted_row = partial(self._fitted.row, MODULES)
        self._verdict = partial(result.row, REPLICATION)
        self._listed: dict[str, list[Members]] = {}
        modules = sorted(result.modules, key=self._order)
        self.featured = [
            m
            for m in modules
            if self._is_significant(m) or self._outcome_links(m) or self._leading_models(m)
        ]
        rows = (row(m) for m in modules for row in (self._row, self._fitted_row))
        if not any(pd.notna(row.get("p")) for row in rows):
            unflagged = [m for m in modules if m not in self.featured and not self._flags(m)]
            unflagged = [m for m in unflagged if self._members(m)]
            self.featured += unflagged[: max(OPEN_CARDS - len(self.featured), 0)]

    def name(self, module: str) -> str:
        """The module's pathway, if that is clear, or else its leading members, from each view."""
        parts, ranked = self._members(module), self._fitted.leading_members(module)[::-1]
        sizes = dict(zip(ranked["view"], ranked["loading"].abs(), strict=True)) if parts else {}
        # A view that holds a few faint members says little of a module.
        views = [part for part in parts if sizes[part.view] >= max(sizes.values()) / 2]
        turns = zip_longest(*(part.leading for part in views))
        listed = [member.name for turn in turns for member in turn if member]
        # A region that leads on both sides is named once, without a side.
        sides = Counter(_SIDE.sub("", name) for name in set(listed))
        plain = (bare if sides[bare := _SIDE.sub("", name)] > 1 else name for name in listed)
        names = [shorten(name, 26) for name in dict.fromkeys(plain)]
        name = self._fitted_row(module).get("name", "")
        sets = self._fitted.significant_rows(ENRICHMENT, module)
        if any(name.startswith(pathway_text(row.gene_set)) for row in sets):
            return name if name.endswith(")") else f"{shorten(name, 64)} ({', '.join(names[:2])})"
        # Thickness and area have the same regions.
        where = f" in {views[0].view}" if len(views) == 1 < len(self._fitted.views) else ""
        return list_text(names[:_MEMBERS_IN_NAME]) + where

    @property
    def order_text(self) -> str:
        """How the cards are ordered."""
        if self._groups:
            return "The best separation of the groups comes first. Flagged signatures come last."
        rest = "Modules without a flag come before the others."
        first = f"Links to {list_text(self._leading, 3)} come first, the clearest at the top. "
        return f"{first}After them, {rest.lower()}" if self._leading else rest

    def flag_labels(self, module: str) -> list[str]:
        """The flags that the fit raised, as the page words them."""
        return [flagged.label for flagged in self._flags(module)]

    def card(self, module: str) -> Card:
        """The module's card, with its badges, facts and leading members."""
        facts = [
            ("Groups", self._separation(module)),
            ("Loci", self._loci(module)),
            *self._links(module),
            ("Pooled", self._pooled(module)),
            ("Cell type", self._cell_types(module)),
            ("Pathway", self._pathway(module)),
            ("Genetic risk", self._risk(module)),
            ("Also follows", self._memberless(module)),
        ]
        members = [
            part._replace(view=f"{part.view} (not given)")
            if part.view in self._absent_views
            else part
            for part in self._members(module)
        ]
        section = "Replication" if self._result.has(REPLICATION) else "Covariates"
        key = "↑ rises with the score, ↓ falls"
        if self._groups and self._has_changes:
            key = (
                f"↑ higher in {self._groups['case']}, ↓ lower. A set is up if it rises with the "
                "score."
            )
        return Card(
            module,
            self.name(module),
            section if self._result.applied else module,
            [
                *self._evidence(module),
                *self._replication(module),
                *(Badge(label, "doubt") for label in self.flag_labels(module)),
            ],
            [fact for fact in facts if fact[1]],
            members[:_MAX_VIEWS],
            key * bool(members),
        )

    def _flags(self, module: str) -> list[Flagged]:
        return read_flags(self._fitted_row(module).get("flag", ""))

    def _order(self, module: str) -> tuple[Any, ...]:
        links, row, flags = self._outcome_links(module), self._row(module), self._flags(module)
        leading = [model.p for model in self._leading_models(module)]
        return (
            # To lie in one view casts no doubt on a link to the outcome.
            any(flagged.flag is not Flag.ONE_VIEW or not leading for flagged in flags),
            (row["p"], -row["effect"]) if self._groups else min(leading, default=1),
            not self._is_significant(module),
            not links,
            self._verdict(module).get("verdict") in (Verdict.FAILED, Verdict.NOT_FOUND),
            links[0].p if links else not self._fitted.significant_rows(ENRICHMENT, module),
        )

    def _is_significant(self, module: str) -> bool:
        return any(row(module).get("q", 1) < ALPHA for row in (self._row, self._fitted_row))

    def _is_outcome(self, name: str) -> bool:
        return name in self._leading or not (names_nuisance(name) or names_visits(name))

    def _leading_models(self, module: str) -> list[Any]:
        models = self._result.significant_rows(MODELS, module)
        return [model for model in models if model.outcome in self._leading]

    def _outcome_links(self, module: str) -> list[Any]:
        """Those of the leading outcomes come first."""
        links = self._result.significant_rows(ASSOCIATIONS, module)
        to_outcomes = [row for row in links if self._is_outcome(row.covariate)]
        return sorted(to_outcomes, key=lambda row: row.covariate not in self._leading)

    @property
    def _has_changes(self) -> bool:
        """Whether each member's difference between cases and controls was measured."""
        return self._result.has(MEMBERS) and "log2_change" in self._result[MEMBERS]

    def _members(self, module: str) -> list[Members]:
        """Views in the order of their leading members. A gene with many probes stands once."""
        if module not in self._listed:
            self._listed[module] = self._by_view(self._fitted.leading_members(module))
        return self._listed[module]

    def _by_view(self, ranked: pd.DataFrame) -> list[Members]:
        if "strength" in ranked:  # a metagene's largest loadings are only its most expressed genes
            ranked = ranked.sort_values("strength", ascending=False, kind="stable")
        views: dict[str, dict[str, Member]] = {}
        counts: dict[str, int] = {}
        limit = _MEMBERS_PER_VIEW * (1 + (len(ranked) > 0 and ranked["view"].nunique() == 1))
        for row in ranked.itertuples():
            listed, gene = views.setdefault(row.view, {}), getattr(row, "gene", "")
            counts[row.view] = counts.get(row.view, 0) + 1
            if len(listed) < limit:
                name = shorten(gene if gene and not row.feature.startswith("rs") else row.label, 36)
                rises = (row.log2_change if self._has_changes else row.loading) > 0
                listed.setdefault(name, Member(name, "up" if rises else "down"))
        return [
            Members(view, list(listed.values()), counts[view]) for view, listed in views.items()
        ]

    def _evidence(self, module: str) -> list[Badge]:
        if self._test is ModuleTest.BETWEEN_GROUPS:
            row = self._row(module)
            if not self._groups:
                return []
            passed = row["p"] < ALPHA
            return [Badge("Separates the groups", "good") if passed else Badge("Does not separate")]
        row = {"q": float("nan")} | self._fitted_row(module)
        where = " in the fit" * self._result.applied
        if row["q"] < ALPHA:
            return [Badge(f"Across views{where}, {stated('q', row['q'])}", "good")]
        one_view = any(flagged.flag is Flag.ONE_VIEW for flagged in self._flags(module))
        return [Badge(f"Not shown across views{where}")] * (row["q"] >= ALPHA and not one_view)

    def _replication(self, module: str) -> list[Badge]:
        if not (row := self._verdict(module)):
            return [Badge(f"Replication {Verdict.UNTESTED}")]
        verdict, link = row["verdict"], row["link"]
        if verdict in (Verdict.REPLICATED, Verdict.STRUCTURE_ONLY) and link:
            if link == Link.HOLDS:
                return [Badge(f"Replicated, with its link to {row['outcome']}", "good")]
            return [Badge(f"Members replicated; link to {row['outcome']} {link}", "doubt")]
        if verdict in (Verdict.FAILED, Verdict.NOT_FOUND):
            return [Badge("Not replicated", "doubt")]
        if verdict == Verdict.REPLICATED:
            return [Badge("Members replicated", "good")]
        return [Badge(f"Replication {verdict}")]

    def _separation(self, module: str) -> str:
        if not self._groups:
            return ""
        row, rest = self._row(module), "" if self._groups["case"] else " than in the rest"
        side, auc = ("higher", row["auc"]) if row["auc"] >= 0.5 else ("lower", 1 - row["auc"])
        return f"Score {side} in {row['group']}{rest} (AUC {auc:.2f}; {stated('p', row['p'])})."

    def _links(self, module: str) -> list[tuple[str, str]]:
        result, outcomes = self._result, self._outcome_links(module)
        links = result.significant_rows(ASSOCIATIONS, module)
        facts, modelled = [], self._leading_models(module) * (not self._groups)
        if modelled and not any(link.covariate in self._leading for link in outcomes):
            outcomes = []  # the outcome that placed this card comes before any other
        if outcomes:
            first = outcomes[0]
            text = f"{first.covariate}: score {link_text(first)}.{self._adjusted(module, first)}"
            facts.append(("Outcome", text))
        elif modelled:
            row = modelled[0]
            size = f"{row.measure} {number_text(row.effect, 2)} per SD; {stated('q', row.q)}"
            facts.append(
                ("Outcome", f"{comparison_text(row)}, only when {adjustment(result)} ({size}).")
            )
        elif self._leading and not self._groups and result.has(ASSOCIATIONS):
            facts.append(
                ("Outcome", f"No link to {list_text(self._leading, 3, 'or')} at {Q_THRESHOLD}.")
            )
        others = [row for row in links if row not in outcomes[:1]]
        if others and (outcomes or self._groups):
            least = outcomes[0].p if outcomes else 0
            for term, stronger in ("Stronger links", True), ("Other links", False):
                names = [row.covariate for row in others if (row.p < least) == stronger]
                facts += [(term, f"{list_text(names, 4)}.")] * bool(names)
        elif others:
            first, rest = others[0], list_text((row.covariate for row in others[1:]), 4)
            text = f"{first.covariate}: score {link_text(first)}."
            facts.append(
                ("Other links" if facts else "Links", text + f" Also {rest}." * bool(rest))
            )
        elif not facts and not self._groups and result.has(ASSOCIATIONS):
            facts.append(("Outcome", f"No link to any column at {Q_THRESHOLD}."))
        return facts

    def _adjusted(self, module: str, link: Any) -> str:
        """Whether the link is still there beside the covariates."""
        result = self._result
        rows = result.rows_of(MODELS, module)
        if rows.empty or not result.summary["design"]["covariates"]:
            return ""
        rows = rows[rows["outcome"] == link.covariate].dropna(subset="effect")
        if rows.empty:
            return ""
        row = rows.loc[rows["p"].idxmin()]
        verb = "It holds in a model" if row["q"] < ALPHA else "It is not significant in a model"
        size = f"{row['measure']} {number_text(row['effect'], 2)} per SD"
        which = f" for {row['contrast']}" * bool(row["contrast"])
        return f" {verb} {adjustment(result)} ({size}{which}; {stated('q', row['q'])})."

    @cached_property
    def _disagreements(self) -> pd.DataFrame:
        return disagreements(self._result.get(META_ANALYSIS))

    def _pooled(self, module: str) -> str:
        rows = self._result.significant_rows(META_ANALYSIS, module)
        differing = self._disagreements[self._disagreements["module"] == module]
        if not rows and len(differing):
            return disagreement_text(self._result, next(differing.itertuples()))
        for row in rows[:1]:
            size = interval_text(row.effect, row.low, row.high, " (95% CI {} to {}; ")
            return (
                f"{row.contrast or row.outcome}, over {row.cohorts} cohorts: {row.measure} "
                f"{size}I² = {row.i2:.0%})."
            )
        return ""

    def _risk(self, module: str) -> str:
        for row in self._result.significant_rows(GENETIC_RISK, module)[:1]:
            return (
                f"Enriched ({stated('q', row.q)}), led by {list_text(row.genes.split(', ')[:4])}."
            )
        return ""

    def _cell_types(self, module: str) -> str:
        rows = self._fitted.significant_rows(ENRICHMENT, module)
        cells = {row.gene_set: row for row in rows[::-1] if getattr(row, "source", "") == CELL_TYPE}
        ranked = sorted(cells.values(), key=lambda row: row.p)
        return list_text(map(set_text, ranked), 3) + "." * bool(cells)

    def _pathway(self, module: str) -> str:
        rows = self._fitted.significant_rows(ENRICHMENT, module)
        sets = [row for row in rows if getattr(row, "source", "") != CELL_TYPE]
        if not sets:
            is_tested = self._result.settings.get("gene_sets") and len(
                self._result.rows_of(ENRICHMENT, module)
            )
            return f"No gene set at {Q_THRESHOLD}." * bool(is_tested)
        others = len({row.gene_set for row in sets if not getattr(row, "folded_into", "")}) - 1
        return f"{set_text(sets[0])}{f', and {others:,} more' * (others > 0)}."

    def _memberless(self, module: str) -> str:
        """A view can follow a score through many features, none of them clearly."""
        tied = set(filter(None, self._fitted_row(module).get("views", "").split(", ")))
        views = sorted(tied - {part.view for part in self._members(module)})
        return f"{list_text(views)} as a whole, with no clear member." if views else ""

    def _loci(self, module: str) -> str:
        rows = self._result.rows_of(VARIANTS, module)
        leads = [] if rows.empty else list(rows[rows["role"] == "lead"].itertuples())
        named = (
            f"{row.feature}{f' near {row.gene}' * bool(row.gene)} ({stated('p', row.p)})"
            for row in leads
        )
        return f"{list_text(named, 2)}." * bool(leads)
