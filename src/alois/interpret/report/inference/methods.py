"""The methods of adjusted models, differences, replication and subtypes, for those that ran."""

from alois.core.result import ResultData
from alois.interpret.inference.models import COX, LINEAR, LOGISTIC, ORDINAL
from alois.interpret.inference.replication import CLEAR, KEPT, RANDOM_SETS
from alois.interpret.report.content import Content
from alois.interpret.report.inference.sentences import adjustment
from alois.report.methods import Topics
from alois.report.wording import list_text
from alois.stats.subtypes import NULL_COHORTS, RESAMPLES, SMALLEST, STABLE_JACCARD

_MODELS = {
    LOGISTIC: "logistic regression for each pair of groups that was compared",
    ORDINAL: "proportional odds for stages",
    LINEAR: "linear regression for numbers",
    COX: "Cox regression with Efron's ties for survival",
}


def clusters(result: ResultData, units: int) -> str:
    return (
        f"The samples came from {units:,} people or families. Rank tests took each one's mean "
        "where the column was constant within them, and else permuted them whole."
    )


def adjusted_models(result: ResultData) -> str:
    content = Content(result)
    used, noun = set(content["models"]["model"]), content.noun
    text = (
        f"Each outcome was modelled on each {noun}'s standardised score, {adjustment(content)}, in "
        f"those who had every value: {list_text(v for k, v in _MODELS.items() if k in used)}. "
        "P-values and intervals are Wald's, from the same estimate and error, and the false "
        "discovery rate was controlled over the leading outcomes, and apart over any others."
    )
    robust = list_text(model for model in (LINEAR, COX) if model in used)
    if result.summary["design"]["units"]:
        where = "The error was the larger of the model's and a sandwich over people or families"
    elif robust:
        where = f"In {robust} models, the error was the larger of the model's and a sandwich"
    else:
        return text
    return f"{text} {where} (Bell and McCaffrey 2002)."


def differences(result: ResultData) -> str:
    content = Content(result)
    clustered = bool(result.summary["design"]["units"])
    return (
        f"Each feature was compared between groups by a linear model, {adjustment(content)}, on "
        "the samples that had it, with the moderated t-test (Smyth 2004)"
        + " applied to sandwich variances over people or families" * clustered
        + ". The false discovery rate was controlled within each view and contrast."
    )


def held_out_fit(result: ResultData) -> str:
    noun = Content(result).noun
    return (
        f"A third of the people were held out, and {noun}s were found afresh in the rest. Each "
        f"{noun}'s partner there (|r| of 0.5 or more) chose its members and their directions."
    )


def replication(result: ResultData) -> str:
    content = Content(result)
    table, noun = content["replication"], content.noun
    text = (
        f"In the new people, a {noun}'s structure was preserved if the sums of two halves of its "
        f"members were correlated in a permutation test (q < {CLEAR})"
        + ", as were its views if they had been tied"
        * bool(table["views_r"].notna().any())
        + f", and if its members cohered more than 95% of {RANDOM_SETS} random sets of "
        "other features, where there were enough"
        * bool(table["random_coherence"].notna().any())
        + f". Directions were kept if {KEPT:.0%} of the members, each left out in "
        "turn, went with the sum of the rest."
    )
    link = " A link held if the same model gave the same direction, at q < 0.05."
    return text + link * bool(table["link_p"].notna().any())


def subtypes(result: ResultData) -> str:
    table, facts = result.tables["subtype_counts"], result.summary["subtypes"]
    text = (
        f"{facts['people']:,} people were clustered by k-means on "
        f"{list_text(facts['modules'], 8)}, each weighted by the variance that it explains, into "
        f"up to {table['subtypes'].max()} groups. "
        f"A split was stable if each group had a mean Jaccard index of {STABLE_JACCARD} "
        f"over {RESAMPLES} bootstrap samples (Hennig 2007), and held {SMALLEST} "
        f"people and {SMALLEST}%."
    )
    test = (
        f" Its groups also had to be tighter than those of {NULL_COHORTS} simulated "
        "cohorts with the same correlations and the nearest distributions of one mode. Of the "
        "splits that passed, the most stable was kept."
    )
    return text + test * bool(table["p"].notna().any())


def saved_subtypes(result: ResultData) -> str:
    return "Each sample took the subtype of the nearest of the fit's centres."


TOPICS: Topics = {
    "covariates": [clusters],
    "outcomes": [adjusted_models, differences],
    "replication": [held_out_fit, replication],
    "subtypes": [subtypes, saved_subtypes],
}
