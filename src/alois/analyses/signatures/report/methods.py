"""The methods text of signatures. Each function writes the recorded step of its name."""

from collections.abc import Sequence

from alois.core.ledger import DROPPED
from alois.core.plurals import count_text
from alois.interpret.schema import MODULES
from alois.report.methods import UNEQUAL_SPREAD, Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, number_text

_SCALES = {"linear": "linear intensities", "log": "base-2 logarithms", "counts": "read counts"}
_SCORED_BY = {
    "ica": "least squares for ICA",
    "nsnmf": "least Kullback-Leibler divergence for nsNMF",
}
_DEPTH = "What depth of reads still does to the logs of small counts was subtracted."


def expression(result: PublicResult, depth_bias: bool, rank_normal: bool) -> str:
    """How the expression was filtered and normalised."""
    preparation, dropped = result.summary["preparation"], result[DROPPED]
    how = "judged to be" if result.settings["scale"] == "auto" else "given as"
    reasons = dropped["reason"][dropped["kind"] == "feature"].value_counts()
    left_out = list_text(f"{count:,} ({reason})" for reason, count in reasons.items())
    plus = f" after adding {number_text(preparation['offset'], 2)}" if preparation["offset"] else ""
    root = number_text(preparation["stretch"], 2)
    linear = "linear values" + f", fold changes being damped by a root of {root}" * (root != "1")
    scales = {"ica": f"ICA used log2 values{plus}", "nsnmf": f"nsNMF used {linear}"}
    sentences = [
        f"The expression values were {how} {_SCALES[preparation['scale']]}.",
        f"{preparation['features']:,} features of {preparation['people']:,} samples were analysed.",
        left_out and f"Features left out: {left_out}.",
        "Each sample was divided by its median ratio to the mean profile.",
        _DEPTH * depth_bias,
        "Each feature was made normal by its ranks." * rank_normal,
        preparation["filled"]
        and f"{count_text(preparation['filled'], 'missing value')} took the feature's mean.",
        list_text(text for method, text in scales.items() if method in result.summary) + ".",
        "The approach follows an earlier study (Kong et al. 2011).",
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
        "They did not lie on the fit's scale, so each feature was moved from its mean in this "
        "study to its mean in the fit, and the overall spread was matched. Scores therefore "
        "compare samples within this study only."
        if facts["recentred"]
        else "They lay on the fit's scale, and were prepared with what the fit had learned."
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
    sign = f"{case} scores higher" if case else "its loadings are skewed to the right"
    return (
        f"{centring}, and symmetric FastICA (Hyvärinen 1999; tanh, features as observations) was "
        f"run {facts['runs']} times with {facts['rank']} components{chosen * facts['automatic']}. "
        "The runs' components were clustered by "
        "absolute correlation with average linkage, and the most central of each cluster was kept "
        f"(Himberg et al. 2004). Each was given the sign for which {sign}. Members have |z| over "
        f"{facts['cut']:g}, as {number_text(facts['members_by_chance'], 2)} features would by "
        "chance."
    )


def nsnmf(result: PublicResult) -> str:
    """How nsNMF was run, and its members chosen."""
    nmf = result.summary["nsnmf"]
    chosen = ", the largest rank tried whose consensus was as clear as the best"
    sampled = nmf["consensus_people"] < result.summary["preparation"]["people"]
    whom = f" of {nmf['consensus_people']} samples drawn at random" * sampled
    return (
        f"Non-smooth NMF (Pascual-Montano et al. 2006; Kullback-Leibler divergence, theta "
        f"{nmf['theta']:g}) was run {nmf['runs']} times with {nmf['rank']} metagenes"
        f"{chosen * nmf['automatic']}, and the run of least divergence was kept. A sample's "
        f"cluster is its top metagene. The runs' consensus{whom} (Brunet et al. 2004) had a "
        f"cophenetic correlation of {nmf['cophenetic']:.3f} and a dispersion of "
        f"{nmf['dispersion']:.3f}. Members have a score (Kim and Park 2007) over {nmf['cut']:.2f} "
        "and a largest loading over the median."
    )


def group_test(result: PublicResult, within: Sequence[str] | None = None) -> str:
    """How the scores were compared between the groups."""
    test = result.summary["groups"]
    sizes = list_text(f"{name} ({size:,})" for name, size in test["sizes"])
    statistic = "two-sided AUC" if test["case"] else "Kruskal-Wallis statistic"
    rounds = f"all {test['rounds']:,}" if test["exact"] else f"{test['rounds']:,} random"
    return (
        f"The signatures were found without the groups, and then compared between {sizes} by the "
        f"{statistic}. P-values come from {rounds} permutations of the labels, by the step-down "
        f"maximum over all {len(result[MODULES])} signatures (Westfall and Young 1993), "
        "which bounds the chance of any false claim."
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
    both = (
        " Both methods saw the same samples, so their overlap is given beside that of unrelated "
        "lists, without a p-value."
    )
    return (
        "A method's gene list holds the members of its signatures with p under "
        f"{result.summary['groups']['alpha']}, or else of its best one, whose mean log expression "
        "differs between the groups in the direction of that signature."
    ) + both * (result[MODULES]["method"].nunique() > 1)


TOPICS: Topics = {
    "data": [expression, transfer],
    "ica": [ica],
    "nsnmf": [nsnmf],
    "test": [group_test, gene_lists],
}
