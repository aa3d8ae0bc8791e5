"""Which modules are findings, and each of them at a glance."""

import re
from collections import Counter
from functools import partial
from itertools import zip_longest
from typing import Any

import pandas as pd

from alois.core.data.headings import describes_disease
from alois.interpret.inference.held_out import NOT_FOUND
from alois.interpret.inference.replication import FAILED, HOLDS, REPLICATED, REVERSED, UNTESTED
from alois.interpret.report.content import Content
from alois.interpret.report.findings import LEVEL, link_text
from alois.interpret.report.inference.sentences import adjustment
from alois.report.blocks import OPEN_CARDS, Badge, Card, Member, Members
from alois.report.style import shorten
from alois.report.wording import list_text, number_text, stated
from alois.stats.significance import ALPHA

_NAMING_Q = 0.01  # a pathway that barely passes must not name a module
_IN_A_NAME, _IN_A_VIEW, _MOST_VIEWS = 3, 4, 5
_COLLECTION = re.compile(
    r"^(HALLMARK|KEGG|REACTOME|GO(BP|CC|MF)?|WP|BIOCARTA|PID)_| \(GO:\d+\)$| R-HSA-\d+$"
)
_SIDE = re.compile(r"(?i)^(ctx-)?(lh|rh|left|right)[-_. ]")
_FLAGS = {
    "covariate": "Follows {}",
    "one view": "Mainly in {}",
    "few people": "Rests on a few people",
    "one sample": "Rests on one sample",
    "one LD block": "One block of linked SNPs",
}


class Story:
    """A finding passed its own test, or is linked to the outcome. Untested, the best few stand."""

    def __init__(self, content: Content) -> None:
        self._content, self._fitted = content, content.fitted
        self._leading = content.result.summary.get("design", {}).get("leading", [])
        self._groups = content.result.summary.get("groups")
        self._own, self._earlier = (
            partial(content.row, "modules"),
            partial(self._fitted.row, "modules"),
        )
        self._verdict = partial(content.row, "replication")
        self._listed: dict[str, list[Members]] = {}
        modules = sorted(content.modules, key=self._order)
        self.findings = [m for m in modules if self._is_significant(m) or self._outcome_links(m)]
        if not any(
            pd.notna(row(m).get("p")) for m in modules for row in (self._own, self._earlier)
        ):
            sound = [m for m in modules if m not in self.findings and not self.doubts(m)]
            sound = [m for m in sound if self._members(m)]
            self.findings += sound[: max(OPEN_CARDS - len(self.findings), 0)]

    def name(self, module: str) -> str:
        """Its pathway, if that is clear, or else its leading members, from as many views."""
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
        for row in self._fitted.passed("enrichment", module)[:1]:
            if max(row.q, row.q_weighted) < _NAMING_Q:  # two modules may share a pathway
                return f"{shorten(pathway_text(row.gene_set), 56)} ({', '.join(names[:2])})"
        # Thickness and area have the same regions.
        where = f" in {views[0].view}" if len(views) == 1 < len(parts) else ""
        return list_text(names[:_IN_A_NAME]) + where

    def doubts(self, module: str) -> list[str]:
        flags = filter(None, self._earlier(module).get("flag", "").split("; "))
        parts = (flag.partition(": ") for flag in flags)
        return [_FLAGS.get(kind, kind.capitalize()).format(what) for kind, _, what in parts]

    def card(self, module: str) -> Card:
        facts = [
            ("Groups", self._separation(module)),
            ("Loci", self._loci(module)),
            *self._links(module),
            ("Pathway", self._pathway(module)),
            ("Also tied to", self._memberless(module)),
        ]
        members = self._members(module)
        if self._content.has("coverage"):
            coverage = self._content["coverage"]
            absent = set(coverage["view"][coverage["found"] == 0])
            members = [
                m._replace(view=m.view + " (not given)" * (m.view in absent)) for m in members
            ]
        tested = "Replication" if self._content.has("replication") else "Covariates"
        key = "↑ rises with the score, ↓ falls"
        if self._groups and self._has_changes:
            key = f"↑ higher in {self._groups['case']}, ↓ lower"
        return Card(
            module,
            self.name(module),
            tested if self._content.result.applied else module,
            [
                *self._evidence(module),
                *self._replication(module),
                *(Badge(doubt, "doubt") for doubt in self.doubts(module)),
            ],
            [fact for fact in facts if fact[1]],
            members[:_MOST_VIEWS],
            key * bool(members),
        )

    def _order(self, module: str) -> tuple[Any, ...]:
        links, row = self._outcome_links(module), self._own(module)
        return (
            bool(self.doubts(module)),
            row["p"] if self._groups else not self._is_significant(module),
            not links,
            self._verdict(module).get("verdict") in (FAILED, NOT_FOUND),
            links[0].p if links else not self._fitted.passed("enrichment", module),
        )

    def _is_significant(self, module: str) -> bool:
        return any(row(module).get("q", 1) < ALPHA for row in (self._own, self._earlier))

    def _is_outcome(self, name: str) -> bool:
        return name in self._leading or describes_disease(name)

    def _outcome_links(self, module: str) -> list[Any]:
        """Those of the leading outcomes come first."""
        links = self._content.passed("associations", module)
        own = [row for row in links if self._is_outcome(row.covariate)]
        return sorted(own, key=lambda row: row.covariate not in self._leading)

    @property
    def _has_changes(self) -> bool:
        """Signatures measure each member in the cases."""
        return self._content.has("members") and "log2_change" in self._content["members"]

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
        most = _IN_A_VIEW * (1 + (len(ranked) > 0 and ranked["view"].nunique() == 1))
        for row in ranked.itertuples():
            own, gene = views.setdefault(row.view, {}), getattr(row, "gene", "")
            counts[row.view] = counts.get(row.view, 0) + 1
            if len(own) < most:
                name = shorten(gene if gene and not row.feature.startswith("rs") else row.label, 36)
                rises = (row.log2_change if self._has_changes else row.loading) > 0
                own.setdefault(name, Member(name, "up" if rises else "down"))
        return [Members(view, list(own.values()), counts[view]) for view, own in views.items()]

    def _evidence(self, module: str) -> list[Badge]:
        if self._content.noun == "signature":
            row = self._own(module)
            if not self._groups:
                return []
            passed = row["p"] < ALPHA
            return [Badge("Separates the groups", "good") if passed else Badge("Does not separate")]
        row = {"q": float("nan")} | self._earlier(module)
        where = " in the fit" * self._content.result.applied
        if row["q"] < ALPHA:
            return [Badge(f"Across views{where}, {stated('q', row['q'])}", "good")]
        untold = row["q"] >= ALPHA and "one view" not in row.get("flag", "")
        return [Badge(f"Not shown across views{where}")] * bool(untold)

    def _replication(self, module: str) -> list[Badge]:
        if not (row := self._verdict(module)):
            return [Badge(f"Replication {UNTESTED}")]
        verdict, link = row["verdict"], row["link"]
        if row["structure"] == "preserved" and row["directions"] == "kept" and link:
            if link == HOLDS:
                return [Badge(f"Replicated, with its link to {row['outcome']}", "good")]
            fate = "reversed" if link == REVERSED else "not confirmed"
            return [Badge(f"Members replicated; link to {row['outcome']} {fate}", "doubt")]
        if verdict in (FAILED, NOT_FOUND):
            return [Badge("Not replicated", "doubt")]
        if verdict == REPLICATED:
            return [Badge("Members replicated", "good")]
        return [Badge(f"Replication {verdict}")]

    def _separation(self, module: str) -> str:
        if not self._groups:
            return ""
        row, rest = self._own(module), "" if self._groups["case"] else " than in the rest"
        side, auc = ("higher", row["auc"]) if row["auc"] >= 0.5 else ("lower", 1 - row["auc"])
        return f"Score {side} in {row['group']}{rest} (AUC {auc:.2f}; {stated('p', row['p'])})."

    def _links(self, module: str) -> list[tuple[str, str]]:
        content, outcomes = self._content, self._outcome_links(module)
        links = content.passed("associations", module)
        facts = []
        if outcomes:
            first = outcomes[0]
            text = f"{first.covariate}: score {link_text(first)}.{self._adjusted(module, first)}"
            facts.append(("Outcome", text))
        elif self._leading and not self._groups and content.has("associations"):
            facts.append(("Outcome", f"No link to {list_text(self._leading, 3, 'or')} at {LEVEL}."))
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
        elif not facts and not self._groups and content.has("associations"):
            facts.append(("Outcome", f"No link to any column at {LEVEL}."))
        return facts

    def _adjusted(self, module: str, link: Any) -> str:
        """Whether the link is still there beside the covariates."""
        content = self._content
        rows = content.of("models", module)
        if rows.empty or not content.result.summary["design"]["covariates"]:
            return ""
        rows = rows[rows["outcome"] == link.covariate].dropna(subset="p")
        if rows.empty:
            return ""
        row = rows.loc[rows["p"].idxmin()]
        verb = "It holds" if row["q"] < ALPHA else "It is not shown"
        size = f"{row['measure']} {number_text(row['effect'], 2)} per SD"
        which = f" for {row['contrast']}" * bool(row["contrast"])
        return f" {verb} when {adjustment(content)} ({size}{which}; {stated('q', row['q'])})."

    def _pathway(self, module: str) -> str:
        if not (sets := self._fitted.passed("enrichment", module)):
            tested = self._content.has("enrichment") and len(self._content.of("enrichment", module))
            return f"No gene set at {LEVEL}." * bool(tested)
        row, others = sets[0], len({row.gene_set for row in sets}) - 1
        return (
            f"{shorten(pathway_text(row.gene_set), 90)} ({row.overlap} of its {row.set_size} "
            f"genes; {stated('q', row.q)}){f', and {others:,} more' * bool(others)}."
        )

    def _memberless(self, module: str) -> str:
        """A view can follow a score through many features, none of them clearly."""
        tied = set(filter(None, self._earlier(module).get("views", "").split(", ")))
        views = sorted(tied - {part.view for part in self._members(module)})
        return f"{list_text(views)} as a whole, with no clear member." if views else ""

    def _loci(self, module: str) -> str:
        rows = self._content.of("variants", module)
        leads = [] if rows.empty else list(rows[rows["role"] == "lead"].itertuples())
        named = (
            f"{row.feature}{f' near {row.gene}' * bool(row.gene)} ({stated('p', row.p)})"
            for row in leads
        )
        return f"{list_text(named, 2)}." * bool(leads)


def pathway_text(name: str) -> str:
    """`HALLMARK_INFLAMMATORY_RESPONSE` reads `Inflammatory response`. Symbols keep their case."""
    plain = _COLLECTION.sub("", name) or name
    if plain.isupper() and plain != name:
        plain = " ".join(word if _is_symbol(word) else word.lower() for word in plain.split("_"))
    return plain[:1].upper() + plain[1:] if plain.partition(" ")[0].islower() else plain


def _is_symbol(word: str) -> bool:
    short = len(word) <= 3 and word not in ("AND", "BY", "IN", "OF", "THE", "TO", "UP", "VIA")
    return short or not word.isalpha() or not re.search("[AEIOUY]", word[:-1])
