"""The interpretation's methods, from the tables that exist and the settings that were used."""

from collections.abc import Iterator

from alois.plurals import count_text
from alois.report.factors.content import Content
from alois.report.factors.inference import methods as inference
from alois.report.wording import list_text
from alois.stats import effects

_AKALIN = "Akalin A (2020). Computational Genomics with R. Chapman and Hall/CRC."
_BENJAMINI = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, 289-300."
)
_BESAG = "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. Biometrika 78, 301-304."
_BLONDEL = (
    "Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E (2008). Fast unfolding of communities in "
    "large networks. Journal of Statistical Mechanics, P10008."
)
_DESIKAN = (
    "Desikan RS et al. (2006). An automated labeling system for subdividing the human cerebral "
    "cortex on MRI scans into gyral based regions of interest. NeuroImage 31, 968-980."
)
_FREEDMAN = (
    "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance levels. "
    "Journal of Business and Economic Statistics 1, 292-298."
)
_MARKELLO = (
    "Markello RD et al. (2021). Standardizing workflows in imaging transcriptomics with the "
    "abagen toolbox. eLife 10, e72129."
)
_TESTS = {
    effects.TWO_GROUPS: "the Mann-Whitney statistic for two groups",
    effects.GROUPS: "the Kruskal-Wallis statistic for several groups",
    effects.NUMBER: "Spearman's correlation for numbers",
    effects.SURVIVAL: "a Cox model for survival, which gave its own p-value",
}
# Results that record no design are of format 1.
_FIRST_SURVIVAL = (
    "a log-rank statistic for survival, with Cox hazard ratios per standard deviation of the score"
)
_Part = tuple[str, list[str]]


def describe(content: Content) -> tuple[list[str], list[str]]:
    """Paragraphs, and the references that they cite."""
    parts = list(_parts(content))
    return [text for text, _ in parts], [cited for _, references in parts for cited in references]


def _parts(content: Content) -> Iterator[_Part]:
    if content.has("associations"):
        yield _associations(content)
    yield from inference.parts(content)
    for table, part in (
        ("enrichment", _enrichment),
        ("network", _network),
        ("module_views", _overlap),
        ("pairs", _pairs),
        ("regions", _regions),
    ):
        if content.has(table):
            yield part(content)


def _associations(content: Content) -> _Part:
    table = content["associations"]
    design = content.result.summary.get("design")
    known = _TESTS if design else _TESTS | {effects.SURVIVAL: _FIRST_SURVIVAL}
    tests = list_text(text for name, text in known.items() if (table["measure"] == name).any())
    text = (
        f"Each {content.noun}'s score was tested against "
        f"{count_text(table['covariate'].nunique(), 'covariate')}, one at a time, by {tests}. "
        f"P-values came from up to {content.result.summary['associations']['rounds']:,} "
        "permutations, stopped early where the outcome was clear (Besag and Clifford 1991); where "
        "no permutation reached the statistic, its chi-squared approximation was used. The false "
        f"discovery rate was controlled over all {count_text(len(table), 'test')} (Benjamini and "
        "Hochberg 1995)."
    )
    if not (design and design["adjusted"]):
        return text, [_BESAG, _BENJAMINI]
    text += (
        f" Every test allowed for {list_text(design['adjusted'])}, by permuting residuals "
        "(Freedman and Lane 1983)."
    )
    return text, [_BESAG, _BENJAMINI, _FREEDMAN]


def _enrichment(content: Content) -> _Part:
    table, settings = content["enrichment"], content.result.settings
    backgrounds = list_text(
        f"{rows['background'].iloc[0]:,} genes and {count_text(rows['gene_set'].nunique(), 'set')}"
        f"{content.in_view(view)}"
        for view, rows in table.groupby("view")
    )
    text = (
        f"Members were tested for the gene sets of {_file(settings.get('gene_sets'))} by the upper "
        "tail of the hypergeometric distribution (Akalin 2020), against the genes that entered "
        f"the model. Sets with {settings.get('min_set_size')} to {settings.get('max_set_size')} of "
        f"those genes were tested ({backgrounds}), and each list was corrected over all of its "
        "sets (Benjamini and Hochberg 1995)."
    )
    if settings.get("gene_map"):
        text += f" A probe stood for the first gene that {_file(settings['gene_map'])} gives it."
    if settings.get("gene_positions"):
        text += (
            f" A SNP stood for the nearest gene of {_file(settings['gene_positions'])} within "
            f"{settings['gene_window']:g} kb."
        )
    if (table["q_weighted"] != table["q"]).any():
        text += (
            " Each gene counted once. As genes with many features are more often drawn, a set was "
            "called enriched only if it also passed a test that weights genes by that chance."
        )
    return text, [_AKALIN, _BENJAMINI]


def _network(content: Content) -> _Part:
    facts = content.result.summary["network"]
    score = f", at a combined score of {facts['score']:g} or more" if facts["score"] else ""
    text = (
        f"Interactions among each {content.noun}'s genes were taken from "
        f"{_file(content.result.settings.get('network'))}{score}. Their number was compared with "
        f"that in {facts['rounds']:,} random lists of measured genes with matching degrees, and "
        "corrected over all lists (Benjamini and Hochberg 1995). Hubs are the five genes with the "
        "most partners in the list, if they have at least three. Clusters are Louvain communities "
        "(Blondel et al. 2008), trimmed until half of their possible interactions are present."
    )
    return text, [_BLONDEL, _BENJAMINI]


def _overlap(content: Content) -> _Part:
    noun = content.noun
    text = (
        f"A {noun}'s escape rate is the share of its members that no other significant {noun} "
        f"holds. A feature's disentangledness is the share of its absolute loading that lies in "
        f"its top {noun} (after Akalin 2020); a {noun}'s is the mean over its members."
    )
    return text, [_AKALIN]


def _pairs(content: Content) -> _Part:
    text = (
        "Members of different views were correlated over the people who had both, after "
        "continuous features were turned into normal scores. P-values are from the t-test or, "
        "between two discrete features, a Chernoff bound if that is larger. As the same people "
        "chose the members, p-values were Bonferroni-corrected for all "
        f"{content.result.summary['pairs']['possible']:,} pairs of features across views."
    )
    return text, []


def _regions(content: Content) -> _Part:
    if atlas := content.result.settings.get("regions"):
        return f"Brain regions were drawn at their coordinates in {_file(atlas)}.", []
    text = (
        "Brain regions were drawn at their centroids in the Desikan-Killiany atlas (Desikan et al. "
        "2006), in MNI space as distributed with abagen (Markello et al. 2021)."
    )
    return text, [_DESIKAN, _MARKELLO]


def _file(setting: object) -> str:
    """Settings name a file by its name, and an object in memory by its type in brackets."""
    names = setting if isinstance(setting, list) else [setting]
    given = [
        n if isinstance(n, str) and not n.startswith("<") else "the given table" for n in names
    ]
    return list_text(dict.fromkeys(given))
