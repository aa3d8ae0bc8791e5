"""The tables that modules and signatures share. In both, the column `module` names the score."""

from collections.abc import Sequence
from dataclasses import replace

from alois.core.result import ResultData
from alois.core.schema import Column, Role, TableSchema
from alois.interpret.visits import schema as visits


class _IdFirst(TableSchema):
    """A table whose id is known by its position, as the user's columns may have any name."""

    def describe(self, headings: Sequence[str]) -> list[Column | None]:
        return [self.further if position else self.columns[0] for position in range(len(headings))]


def survival_headings(outcome: str) -> tuple[str, str]:
    """The columns of `covariates` that hold a survival outcome's time and its event."""
    return f"{outcome}: time", f"{outcome}: event"


def _people_scored(result: ResultData) -> int:
    return len(result.get(SCORES))


def _name(heading: str, meaning: str) -> Column:
    return Column(heading, Role.NAME, meaning)


def _count(heading: str, meaning: str) -> Column:
    return Column(heading, Role.COUNT, meaning)


def _estimate(heading: str, meaning: str) -> Column:
    return Column(heading, Role.ESTIMATE, meaning)


_SAMPLE = Column("sample", Role.ID, "The sample's id.")
_MODULE = _name("module", "The module or signature.")
_VIEW = _name("view", "The view.")
_FEATURE = _name("feature", "The feature, as its file names it.")
_COVARIATE = Column("covariate", Role.COVARIATE, "The column of the sample table.")
_OUTCOME = Column("outcome", Role.COVARIATE, "The outcome's column in the sample table.")
_CONTRAST = Column("contrast", Role.CONTRAST, "The groups compared, such as `AD vs control`.")
_INTERVAL = (
    _estimate("low", "The lower limit of the 95% confidence interval."),
    _estimate("high", "The upper limit of the 95% confidence interval."),
)
_Q = _estimate("q", "The Benjamini-Hochberg q-value over the whole table.")
_N = _count("n", "The number of samples used.")
_MEASURE = _name("measure", "The kind of effect: a slope, an odds ratio or a hazard ratio.")
_OVERLAP_MEASURES = (
    _estimate("escape_rate", "The share of the members that no other significant module holds."),
    _estimate("disentangledness", "The members' mean `share` in the table `disentangledness`."),
)

MODULES = TableSchema(
    "modules",
    "One row for each module or signature. One with `q` below 0.05 and no flag is a finding.",
    (
        _MODULE,
        _estimate(
            "p",
            "A module's p-value for its association across views, or a signature's for its "
            "difference between the groups, corrected over all signatures.",
        ),
        _estimate("q", "`p` adjusted for the false discovery rate. For signatures it equals `p`."),
        _estimate("stability", "How closely repeated fits agree on it, from 0 to 1."),
        _count("members", "The number of its members."),
        _name("flag", "Reasons to doubt it, separated by semicolons. Empty if there are none."),
        _name("views", "Modules only: the views that it is shown to link."),
        _name(
            "origin",
            "Modules only: `factor` for a module of the factor model, or `scan` for a locus that "
            "the scan of single features added.",
        ),
        _estimate(
            "r_hat", "Modules only: R-hat of its score between the chains. Near 1, they agree."
        ),
        *_OVERLAP_MEASURES,
        _estimate(
            "mean_correlation",
            "Modules with `--preset paper`: the mean correlation between members in different "
            "views.",
        ),
        _estimate(
            "p_in_sample",
            "Modules with `--preset paper`: the published test of that correlation. It is not a "
            "valid p-value, as the same people chose the members.",
        ),
        _name("method", "Signatures only: `ica` or `nsnmf`."),
        Column("group", Role.LEVEL, "Signatures only: the cases, or the group most set apart."),
        _estimate("auc", "Signatures only: the score's AUC for that group against the rest."),
        _estimate("effect", "Signatures only: the share of rank variance between the groups."),
        _estimate("p_alone", "Signatures only: the p-value without the correction."),
        _estimate("explained", "Signatures only: the share of the variance that it explains."),
        _estimate("members_by_chance", "ICA only: the members expected of Gaussian loadings."),
        _estimate("coverage", "Applied signatures: the share of its absolute loading measured."),
        _estimate("fitted_auc", "Applied signatures: `auc` in the study that was fitted."),
        _estimate("fitted_p", "Applied signatures: `p` in the study that was fitted."),
    ),
    saved_with_model=True,
).with_columns(
    _name("name", "Its cell type or gene set with the direction, or else its leading members."),
    *visits.VARIANCE_COLUMNS,
)
MEMBERS = TableSchema(
    "members",
    "One row for each member of each module or signature.",
    (
        _MODULE,
        _VIEW,
        _FEATURE,
        _name(
            "direction",
            "`up` if it rises with the score, or else `down`. Where the table has `log2_change`, "
            "it is the sign of that instead.",
        ),
        Column("loading", Role.ESTIMATE, "Its value in the table `loadings`.", complete=True),
        _estimate(
            "probability", "Modules only: the probability of a non-zero loading of this sign."
        ),
        _estimate("frequency", "Modules only: the share of the restarts that also chose it."),
        _estimate(
            "core", "Modules only: whether its loading is larger here than in its other modules."
        ),
        _name("gene", "Its gene, where that is known."),
        _estimate("kme", "Its correlation with the score, which WGCNA calls module membership."),
        _estimate("hub", "Whether it is among the module's 12 members with the largest |`kme`|."),
        _estimate("strength", "Signatures only: |z| in ICA, or Kim and Park's score in nsNMF."),
        _estimate("log2_change", "Signatures only: the cases' mean log2 value less the controls'."),
    ),
    saved_with_model=True,
)
SCORES = TableSchema(
    "scores",
    "One row for each sample, with its score on each module or signature.",
    (_SAMPLE,),
    Column("MODULE", Role.MEASUREMENT, "The sample's score on this module.", complete=True),
)
LOADINGS = TableSchema(
    "loadings",
    "One row for each modelled feature, with its loading on each module or signature.",
    (_VIEW, _FEATURE),
    Column(
        "MODULE",
        Role.ESTIMATE,
        "The feature's weight. For modules, it is in standard deviations of the feature per "
        "unit of the score; for ICA, it is a z-score.",
        complete=True,
    ),
)
VARIANCE = TableSchema(
    "variance",
    "One row for each module and view.",
    (_MODULE, _VIEW, _estimate("explained", "The share of the view's variance that it explains.")),
)

_ASSOCIATION = (
    _COVARIATE,
    _estimate("effect", "The effect size that `measure` names."),
    _estimate("p", "The p-value of a permutation test of ranks, or of a Cox model for survival."),
    _Q,
    *_INTERVAL,
    _name("measure", "Rank-biserial r (two groups), eta (more), Spearman r or hazard ratio."),
    _count("n", "The number of samples, or of people or families if those were averaged."),
    Column("pattern", Role.CONTRAST, "The direction of the effect, in words."),
    _CONTRAST,
)
ASSOCIATIONS = TableSchema(
    "associations",
    "One row for each score and usable column of the sample table, each tested alone.",
    (_MODULE, *_ASSOCIATION),
)
MODELS = TableSchema(
    "models",
    "One row for each regression of an outcome on one score and the covariates.",
    (
        _MODULE,
        _OUTCOME,
        _CONTRAST,
        _name("model", "`linear`, `logistic`, `ordinal` (proportional odds) or `Cox`."),
        _MEASURE,
        _estimate("effect", "The slope or ratio per standard deviation of the score."),
        *_INTERVAL,
        _estimate("p", "The p-value of the Wald test or, with no finite estimate, the score test."),
        _estimate("q", "The q-value, among the leading outcomes or among all the others."),
        _N,
        _estimate("coefficient", "The slope, or the natural logarithm of the ratio."),
        _estimate("se", "The coefficient's standard error."),
        _name("note", "Why there is no estimate: `too few people` or `no finite estimate`."),
        _estimate("statistic", "That test's z or t, which has the sign of the association."),
    ),
    saved_with_model=True,
)
DIFFERENCES = TableSchema(
    "differences",
    "One row for each continuous feature and each contrast of a leading outcome's groups.",
    (
        _VIEW,
        _FEATURE,
        _OUTCOME,
        _CONTRAST,
        _name(
            "direction", "`up` or `down` in the first group if `q` is below 0.05, or else empty."
        ),
        _estimate(
            "difference",
            "The first group's adjusted mean less the second's, on the scale of the analysis.",
        ),
        *_INTERVAL,
        _estimate("t", "The moderated t-statistic (Smyth 2004)."),
        _estimate("p", "Its two-sided p-value."),
        _estimate("q", "The Benjamini-Hochberg q-value within the view and contrast."),
        _N,
    ),
)
REPLICATION = TableSchema(
    "replication",
    "One row for each module, tested in a second cohort or in several splits of this one.",
    (
        _MODULE,
        _name(
            "verdict",
            "`replicated`, `structure only`, `weaker`, `inconclusive`, `not replicated` or "
            "`not tested`.",
        ),
        _name("structure", "Its members' correlation: `preserved`, `unclear` or `not preserved`."),
        _name("directions", "The members' signs: `kept`, `unclear` or `not kept`."),
        _name("link", "Its association with the outcome: `holds`, `not confirmed` or `reversed`."),
        _estimate(
            "match", "|r| between its score and that of the fit without the held-out people."
        ),
        _count("members_tested", "The number of members that could be tested."),
        _count("people", "The number of new people or families in the test."),
        _estimate(
            "split_r", "The correlation between the weighted sums of two halves of its members."
        ),
        _estimate("views_r", "The same between its views, if it was significant across views."),
        _estimate("p", "The larger one-sided p-value of those two correlations."),
        _estimate("q", "Its Benjamini-Hochberg q-value. Below 0.01, structure may be preserved."),
        _estimate("coherence", "The mean correlation between members, weighted by loading."),
        _estimate("random_coherence", "The 95th percentile of that in random sets of features."),
        _estimate(
            "directions_kept", "The share of the squared loadings whose members go with the rest."
        ),
        _OUTCOME,
        _CONTRAST,
        _MEASURE,
        _estimate(
            "fitted_effect", "Its strongest effect on a leading outcome, where it was found."
        ),
        _estimate("effect", "The same effect in the new people."),
        *_INTERVAL,
        _estimate("link_p", "The p-value of that effect in the new people."),
        _estimate("link_q", "Its Benjamini-Hochberg q-value over the modules."),
        _estimate("preservation", "Its coherence beyond random sets', over `fitted_coherence`."),
        _estimate("preservation_high", "The upper 95% limit of that."),
        _estimate("fitted_coherence", "Its coherence beyond random sets' in the fitted cohort."),
        _estimate(
            "fitted_views_r", "The correlation between its views in the fit's held-out people."
        ),
        _estimate(
            "z_summary",
            "In `apply`, the mean of the Z statistics of its density and connectivity against "
            "random features. Above 2 is moderate preservation, and above 10 strong.",
        ),
    ),
    saved_with_model=True,
)
ENRICHMENT = TableSchema(
    "enrichment",
    "One row for each gene set or brain cell type, and each module's rising or falling genes in a "
    "view.",
    (
        _MODULE,
        _VIEW,
        _name("gene_set", "The gene set."),
        _count("overlap", "The number of the module's genes that are in the set."),
        _count("set_size", "The number of the set's genes that are in the background."),
        _count("query_size", "The number of the module's central genes of that direction."),
        _count("background", "The number of the view's genes that entered the model."),
        _estimate("p", "The hypergeometric probability of at least that overlap."),
        _estimate(
            "q",
            "The Benjamini-Hochberg q-value over the sets and directions of this module and view. "
            "For cell types it is `q_weighted`.",
        ),
        _estimate(
            "q_weighted",
            "The same, allowing for expression, and for genes that have many probes or SNPs.",
        ),
        _estimate("fold", "The overlap divided by the overlap expected at random."),
        _name("genes", "The genes in the overlap, if `p` is below 0.05."),
        _name(
            "direction",
            "Whether these are the members that go `up` or `down`. It is empty for SNPs.",
        ),
        _name("source", "`gene set`, or `cell type` for the built-in markers."),
        _name("folded_into", "A more enriched set that holds most of the same members, if any."),
    ),
    saved_with_model=True,
)

_SUBTYPE = _name("subtype", "The subtype or, if none was found, a part of the most stable split.")
SUBTYPES = TableSchema(
    "subtypes",
    "One row for each sample, if clustering the scores found subtypes.",
    (_SAMPLE, _name("subtype", "The subtype with the nearest centre. The first is the largest.")),
    people=_people_scored,
)
SUBTYPE_COUNTS = TableSchema(
    "subtype_counts",
    "One row for each number of clusters that k-means tried.",
    (
        _count("subtypes", "The number of clusters."),
        _estimate("stability", "The least stable cluster's mean Jaccard index over bootstraps."),
        _count("smallest", "The number of people in the smallest cluster."),
        _estimate("p", "The p-value against simulated unimodal cohorts, if any split is stable."),
        _estimate("chosen", "Whether this split gave the subtypes."),
    ),
)
SUBTYPE_ASSOCIATIONS = TableSchema(
    "subtype_associations",
    "One row for each subtype, against the rest, and each usable column of the sample table.",
    (
        _SUBTYPE,
        *_ASSOCIATION,
        _estimate("agreement", "The adjusted Rand index of the subtypes and the column's groups."),
    ),
    people=_people_scored,
)
SUBTYPE_LEVELS = TableSchema(
    "subtype_levels",
    "One row for each subtype and each level of each categorical column of the sample table.",
    (
        _COVARIATE,
        Column("level", Role.LEVEL, "The level."),
        _SUBTYPE,
        _count("n", "The number of samples with both."),
    ),
    people=_people_scored,
)

NETWORK = TableSchema(
    "network",
    "One row for each module's genes in a view. Made with `--network`.",
    (
        _MODULE,
        _VIEW,
        _count("genes", "The number of the module's genes."),
        _count("edges", "The number of interactions among them."),
        _estimate("expected", "The mean number among random measured genes of similar degrees."),
        _estimate("p", "The permutation p-value of having at least so many."),
        _Q,
    ),
)
NETWORK_GENES = TableSchema(
    "network_genes",
    "One row for each gene that interacts with another of its module.",
    (
        _MODULE,
        _VIEW,
        _name("gene", "The gene."),
        _count("degree", "The number of its partners in the module."),
        _estimate("hub", "Whether it is among the five best connected, with at least 3 partners."),
        _count("cluster", "Its dense cluster, numbered from the largest, or 0 for none."),
    ),
)
NETWORK_EDGES = TableSchema(
    "network_edges",
    "One row for each interaction between two genes of a module.",
    (_MODULE, _VIEW, _name("gene_a", "One gene."), _name("gene_b", "The other gene.")),
)
PAIR_GRID = TableSchema(
    "pair_grid",
    "One row for each cell of the heat maps of a module's members in two views.",
    (
        _MODULE,
        _name("view_a", "The first view."),
        _name("feature_a", "A member in the first view."),
        _name("view_b", "The second view."),
        _name("feature_b", "A member in the second view."),
        _estimate("r", "Their Pearson correlation, with continuous features as normal scores."),
        _count("n", "The number of people or families with both."),
    ),
)
PAIRS = TableSchema(
    "pairs",
    "The ten most strongly correlated pairs of a module's members, for each pair of views.",
    (
        *PAIR_GRID.columns,
        _estimate("p", "The correlation's p-value, which ignores that the pair was selected."),
        _estimate("p_corrected", "`p` after Bonferroni's correction for all pairs across views."),
    ),
)
MODULE_VIEWS = TableSchema(
    "module_views",
    "One row for each module and each view in which it has members.",
    (
        _MODULE,
        _VIEW,
        _count("members", "The number of its members in the view."),
        _count("up", "How many of them have the direction `up`."),
        _count("down", "How many have the direction `down`."),
        *_OVERLAP_MEASURES,
    ),
)
OVERLAP = TableSchema(
    "overlap",
    "One row for each pair of modules that share a member.",
    (
        _name("module_a", "One module."),
        _name("module_b", "The other module."),
        _count("shared", "The number of features that are members of both."),
        _estimate("expected", "The number expected if each view's members were drawn at random."),
        _estimate("jaccard", "The members of both, as a share of the members of either."),
    ),
)
DISENTANGLEDNESS = TableSchema(
    "disentangledness",
    "One row for each feature with a loading, and for signatures each method.",
    (
        _VIEW,
        _FEATURE,
        _name("module", "The module on which it has its largest absolute loading."),
        _estimate("share", "That absolute loading, as a share of their sum over the modules."),
    ),
)
REGIONS = TableSchema(
    "regions",
    "One row for each modelled feature and each brain region that it measures.",
    (
        _VIEW,
        _FEATURE,
        _name("region", "The region's name in the atlas."),
        *(_estimate(axis, f"The MNI {axis} coordinate of its centre, in mm.") for axis in "xyz"),
    ),
    saved_with_model=True,
)
FEATURE_GENES = TableSchema(
    "feature_genes",
    "One row for each modelled feature, such as a probe or SNP, whose gene has another name.",
    (_VIEW, _FEATURE, _name("gene", "Its gene.")),
    saved_with_model=True,
)
COVARIATES = _IdFirst(
    "covariates",
    "One row for each sample, with the columns of the sample table that the figures can draw.",
    (Column("sample", Role.ID, "Its id. The heading is `sample id` if a covariate is `sample`."),),
    Column(
        "COLUMN",
        Role.LEVEL,
        "A covariate's value. A survival outcome has `NAME: time` and `NAME: event`.",
    ),
    people=_people_scored,
)
HUB_EDGES = TableSchema(
    "hub_edges",
    "The correlation between each two hubs of a module.",
    (
        _MODULE,
        _VIEW,
        _FEATURE,
        _name("other_view", "The other hub's view."),
        _name("other_feature", "The other hub."),
        _estimate("r", "Pearson's correlation, after adjustment."),
    ),
)
KEPT = TableSchema(
    "kept",
    "One row for each view, with how much of it was analysed.",
    (
        _VIEW,
        _count("people", "The number of people with any value in it."),
        _count("samples", "The number of their samples, where some have several."),
        _count("features_kept", "The number of features kept on reading."),
        _count("features_modelled", "The number of features that entered the model."),
        _estimate("percent_missing", "The percentage of those samples' values that are missing."),
    ),
)


def _fitted_copy(table: TableSchema, rows: str = "The fit's table") -> TableSchema:
    meaning = f"{rows} `{table.name}`, copied by `apply`. It does not describe the new samples."
    return replace(table, name=f"fitted_{table.name}", meaning=meaning, saved_with_model=False)


FITTED_MODULES = _fitted_copy(MODULES)
FITTED_MEMBERS = _fitted_copy(MEMBERS)
FITTED_REGIONS = _fitted_copy(REGIONS)
FITTED_ENRICHMENT = _fitted_copy(ENRICHMENT, "The rows with `q` below 0.05 of the fit's table")
FITTED_COPIES = (
    (MODULES, FITTED_MODULES),
    (MEMBERS, FITTED_MEMBERS),
    (REGIONS, FITTED_REGIONS),
    (ENRICHMENT, FITTED_ENRICHMENT),
)

TABLES = (
    *(MODULES, MEMBERS, SCORES, LOADINGS, VARIANCE),
    *(ASSOCIATIONS, MODELS, DIFFERENCES, REPLICATION, ENRICHMENT),
    *(SUBTYPES, SUBTYPE_COUNTS, SUBTYPE_ASSOCIATIONS, SUBTYPE_LEVELS),
    *(NETWORK, NETWORK_GENES, NETWORK_EDGES, PAIRS, PAIR_GRID),
    *(MODULE_VIEWS, OVERLAP, DISENTANGLEDNESS, REGIONS, FEATURE_GENES, COVARIATES, KEPT),
    *visits.TABLES,
    HUB_EDGES,
    *(copy for _, copy in FITTED_COPIES),
)
