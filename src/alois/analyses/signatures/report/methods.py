"""The methods text of signatures. Each function writes the recorded step of its name."""

from collections.abc import Sequence

from alois.core.ledger import DROPPED
from alois.interpret.schema import MODULES
from alois.report.methods import UNEQUAL_SPREAD, Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, number_text

_SCALES = {"linear": "linear intensities", "log": "base-2 logarithms", "counts": "read counts"}
_SCORED_BY = {
    "ica": "least squares for ICA",
    "nsnmf": "least Kullback-Leibler divergence for nsNMF",
}
_DEPTH = "The remaining bias of small log counts with sequencing depth was subtracted."


def expression(result: PublicResult, depth_bias: bool, rank_normal: bool) -> str:
    """How the expression was filtered and normalised."""
    preparation, dropped = result.summary["preparation"], result[DROPPED]
    reasons = dropped["reason"][dropped["kind"] == "feature"].value_counts()
    left_out = list_text(f"{count:,} ({reason})" for reason, count in reasons.items())
    plus = f" after adding {number_text(preparation['offset'], 2)}" if preparation["offset"] else ""
    root = number_text(preparation["stretch"], 2)
    linear = "linear values" + f" raised to the power 1/{root}" * (root != "1")
    scales = {"ica": f"ICA used log2 values{plus}", "nsnmf": f"nsNMF used {linear}"}
    sentences = [
        f"Expression values were treated as {_SCALES[preparation['scale']]}.",
        f"We analysed {preparation['features']:,} features in {preparation['people']:,} samples.",
        left_out and f"Of the other features, we excluded {left_out}.",
        "Each sample was normalised by its median ratio to the mean profile.",
        _DEPTH * depth_bias,
        "Each feature was transformed to normality by ranks." * rank_normal,
        preparation["filled"]
        and f"Missing values ({preparation['filled']:,}) were imputed with the feature's mean.",
        list_text(text for method, text in scales.items() if method in result.summary) + ".",
        "The approach followed an earlier study (Kong et al. 2011).",
    ]
    return " ".join(filter(None, sentences))


def transfer(result: PublicResult, methods: list[str]) -> str:
    """How a new study was matched to the fit and scored."""
    facts = result.summary["transfer"]
    matching = {
        "feature": "Features were matched by name.",
        "gene": "Genes were matched by symbol, each through its most strongly expressed probe.",
    }
    centring = (
        "Because their scale differed from that of the fitted cohort, each feature was recentred "
        "to its fitted mean, and the overall variance was matched. Scores therefore "
        "compare samples within this study only."
        if facts["recentred"]
        else "They were normalised with the parameters of the fitted cohort."
    )
    return (
        f"{matching[facts['by']]} The values were read as {_SCALES[facts['scale']]}. {centring} "
        "Each sample was scored against the saved loadings, by "
        f"{list_text(_SCORED_BY[method] for method in methods)}."
    )


def ica(result: PublicResult) -> str:
    """How ICA was run, and its members chosen."""
    facts, case = result.summary["ica"], result.summary.get("groups", {}).get("case")
    centring = (
        "Samples were standardised" if result.model["standardise"] else "Features were centred"
    )
    chosen = (
        f", the smallest rank tried that gave the most components of stability "
        f"{facts['stable_from']} or more"
    )
    sign = f"{case} scored higher" if case else "its loadings were skewed to the right"
    return (
        f"{centring}, and symmetric FastICA (Hyvärinen 1999; tanh, features as observations) was "
        f"run {facts['runs']} times with {facts['rank']} components{chosen * facts['automatic']}. "
        "The runs' components were clustered by absolute correlation with average linkage, and the "
        "most central of each cluster was kept (Himberg et al. 2004). Each was given the sign for "
        f"which {sign}. Members were features whose loading had |z| above {facts['cut']:g}, a cut "
        f"that about {number_text(facts['members_by_chance'], 2)} features would pass by chance."
    )


def nsnmf(result: PublicResult) -> str:
    """How nsNMF was run, and its members chosen."""
    nmf = result.summary["nsnmf"]
    chosen = ", the largest rank tried whose consensus was as clear as the best"
    sampled = nmf["consensus_people"] < result.summary["preparation"]["people"]
    whom = f" of {nmf['consensus_people']} samples drawn at random" * sampled
    return (
        "Non-smooth NMF (Pascual-Montano et al. 2006; Kullback-Leibler divergence, theta "
        f"{nmf['theta']:g}) was run {nmf['runs']} times with {nmf['rank']} "
        f"metagenes{chosen * nmf['automatic']}, and the run of least divergence was kept. Each "
        f"sample was assigned to its highest-scoring metagene. The runs' consensus{whom} (Brunet "
        f"et al. 2004) had a cophenetic correlation of {nmf['cophenetic']:.3f} and a dispersion of "
        f"{nmf['dispersion']:.3f}. Members had a gene score (Kim and Park 2007) above "
        f"{nmf['cut']:.2f} and a largest loading above the median."
    )


def group_test(result: PublicResult, within: Sequence[str] | None = None) -> str:
    """How the scores were compared between the groups."""
    test = result.summary["groups"]
    sizes = list_text(f"{name} ({size:,})" for name, size in test["sizes"])
    statistic = "two-sided AUC" if test["case"] else "Kruskal-Wallis statistic"
    rounds = f"all {test['rounds']:,}" if test["exact"] else f"{test['rounds']:,} random"
    return (
        "The signatures were estimated without the group labels, and then compared between "
        f"{sizes} by the {statistic}. P-values came from {rounds} permutations of the labels, by "
        f"the step-down maximum statistic over all {len(result[MODULES])} signatures (Westfall and "
        "Young 1993), which controls the family-wise error rate."
    ) + _robustness(within)


def _robustness(within: Sequence[str] | None) -> str:
    """Results of format 2 record no `within`, and had neither safeguard."""
    if within is None:
        return ""
    batches = (
        f" Groups were compared and permuted within each {list_text(within)} (van Elteren 1960)."
    )
    return f" {UNEQUAL_SPREAD}" + batches * bool(within)


def gene_lists(result: PublicResult) -> str:
    """How the table `genes` was made."""
    both = " Since both methods used the same samples, the overlap of their lists was not tested."
    modules, alpha = result[MODULES], result.summary["groups"]["alpha"]
    chosen = modules[modules["module"].isin(result.summary["genes"]["modules"])]
    passed, best = (
        list_text(chosen["module"][(chosen["p"] < alpha) == so], 8) for so in (True, False)
    )
    sources = [
        f"{passed} (p < {alpha})" * bool(passed),
        f"{best} (the nearest to significance)" * bool(best),
    ]
    return (
        f"The gene list held the members of {' and of '.join(filter(None, sources))} whose mean "
        "log expression differed between the groups in the direction of their signature."
    ) + both * (result[MODULES]["method"].nunique() > 1)


TOPICS: Topics = {
    "data": [expression, transfer],
    "ica": [ica],
    "nsnmf": [nsnmf],
    "test": [group_test, gene_lists],
}
