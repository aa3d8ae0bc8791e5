"""The methods of adjusted models, differences, replication and subtypes, for those that ran."""

from alois.interpret.inference import replication
from alois.interpret.inference.models import COX, LINEAR, LOGISTIC, ORDINAL
from alois.report.factors.content import Content
from alois.report.factors.inference.sentences import adjustment
from alois.report.wording import list_text
from alois.stats import subtypes

Part = tuple[str, list[str]]
_BELL = (
    "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression with "
    "multi-stage samples. Survey Methodology 28, 169-181."
)
_SMYTH = (
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Statistical Applications in Genetics and Molecular "
    "Biology 3, Article 3."
)
_HENNIG = (
    "Hennig C (2007). Cluster-wise assessment of cluster stability. Computational Statistics and "
    "Data Analysis 52, 258-271."
)
_MODELS = {
    LOGISTIC: "logistic regression for each pair of groups that was compared",
    ORDINAL: "proportional odds for stages",
    LINEAR: "linear regression for numbers",
    COX: "Cox regression with Efron's ties for survival",
}


def parts(content: Content) -> list[Part]:
    writers = {
        "models": _models,
        "differences": _differences,
        "replication": _replication,
        "subtype_counts": _subtypes,
    }
    written = [write(content) for table, write in writers.items() if content.has(table)]
    if units := content.result.summary.get("design", {}).get("units"):
        text = (
            f"The samples came from {units:,} people or families. Rank tests took each one's mean "
            "where the column was constant within them, and else permuted them whole."
        )
        written.insert(0, (text, []))
    if content.result.applied and content.has("subtypes"):
        written.append(("Each sample took the subtype of the nearest of the fit's centres.", []))
    return written


def _models(content: Content) -> Part:
    used, noun = set(content["models"]["model"]), content.noun
    text = (
        f"Each outcome was modelled on each {noun}'s standardised score, {adjustment(content)}, in "
        f"those who had every value: {list_text(v for k, v in _MODELS.items() if k in used)}. "
        "P-values and intervals are Wald's, from the same estimate and error, and the false "
        "discovery rate was controlled over the leading outcomes, and apart over any others."
    )
    robust = list_text(model for model in (LINEAR, COX) if model in used)
    if content.result.summary["design"]["units"]:
        where = "The error was the larger of the model's and a sandwich over people or families"
    elif robust:
        where = f"In {robust} models, the error was the larger of the model's and a sandwich"
    else:
        return text, []
    return f"{text} {where} (Bell and McCaffrey 2002).", [_BELL]


def _differences(content: Content) -> Part:
    clustered = bool(content.result.summary["design"]["units"])
    text = (
        f"Each feature was compared between groups by a linear model, {adjustment(content)}, on "
        "the samples that had it, with the moderated t-test (Smyth 2004)"
        + " applied to sandwich variances over people or families" * clustered
        + ". The false discovery rate was controlled within each view and contrast."
    )
    return text, [_SMYTH]


def _replication(content: Content) -> Part:
    table, noun = content["replication"], content.noun
    split = (
        f"A third of the people were held out, and {noun}s were found afresh in the rest. Each "
        f"{noun}'s partner there (|r| of 0.5 or more) chose its members and their directions. "
    )
    text = split * (not content.result.applied) + (
        f"In the new people, a {noun}'s structure was preserved if the sums of two halves of its "
        f"members were correlated in a permutation test (q < {replication.CLEAR})"
        + ", as were its views if they had been tied"
        * bool(table["views_r"].notna().any())
        + f", and if its members cohered more than 95% of {replication.RANDOM_SETS} random sets of "
        "other features, where there were enough"
        * bool(table["random_coherence"].notna().any())
        + f". Directions were kept if {replication.KEPT:.0%} of the members, each left out in "
        "turn, went with the sum of the rest."
    )
    link = " A link held if the same model gave the same direction, at q < 0.05."
    return text + link * bool(table["link_p"].notna().any()), []


def _subtypes(content: Content) -> Part:
    table, facts = content["subtype_counts"], content.result.summary["subtypes"]
    text = (
        f"{facts['people']:,} people were clustered by k-means on "
        f"{list_text(facts['modules'], 8)}, each weighted by the variance that it explains, into "
        f"up to {table['subtypes'].max()} groups. "
        f"A split was stable if each group had a mean Jaccard index of {subtypes.STABLE} "
        f"over {subtypes.RESAMPLES} bootstrap samples (Hennig 2007), and held {subtypes.SMALLEST} "
        f"people and {subtypes.SMALLEST}%."
    )
    test = (
        f" Its groups also had to be tighter than those of {subtypes.NULL_COHORTS} simulated "
        "cohorts with the same correlations and the nearest distributions of one mode. Of the "
        "splits that passed, the most stable was kept."
    )
    return text + test * bool(table["p"].notna().any()), [_HENNIG]
