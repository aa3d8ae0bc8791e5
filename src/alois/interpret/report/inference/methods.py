"""The methods of adjusted models, differences, replication and subtypes, for those that ran."""

from alois.interpret.inference.models import Regression
from alois.interpret.inference.replication import (
    MAX_STRUCTURE_Q,
    MIN_AGREEING_SHARE,
    MIN_PRESERVATION,
)
from alois.interpret.report.inference.sentences import adjustment
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import MODELS, REPLICATION, SUBTYPE_COUNTS
from alois.report.methods import UNEQUAL_SPREAD, Topics
from alois.report.wording import list_text
from alois.stats.subtypes import MIN_SUBTYPE_SIZE, NULL_COHORTS, RESAMPLES, STABLE_JACCARD

_MODELS = {
    Regression.LOGISTIC: "logistic regression for each pair of groups that was compared",
    Regression.ORDINAL: "proportional odds for stages",
    Regression.LINEAR: "linear regression for numbers",
    Regression.COX: "Cox regression with Efron's ties for survival",
}


def clusters(result: ModuleResult, units: int) -> str:
    """Describe how the rank tests treated repeated or related samples."""
    return (
        f"The samples came from {units:,} people or families. Rank tests took each one's mean "
        "where the column was constant within them, and else permuted them whole."
    )


def unequal_spread(result: ModuleResult) -> str:
    """Describe how the rank tests allowed for groups of unequal spread."""
    return UNEQUAL_SPREAD


def adjusted_models(result: ModuleResult) -> str:
    """Describe the regressions of outcomes on scores."""
    used, noun = set(result[MODELS]["model"]), result.noun
    text = (
        f"Each outcome was modelled on each {noun}'s standardised score, {adjustment(result)}, in "
        f"those who had every value: {list_text(v for k, v in _MODELS.items() if k in used)}. "
        "P-values and intervals are Wald's, from the same estimate and error, and the false "
        "discovery rate was controlled over the leading outcomes, and apart over any others."
    )
    if (result[MODELS]["effect"].isna() & result[MODELS]["p"].notna()).any():
        text += " Where an estimate was not finite, the p-value is that of the score test."
    if used & {Regression.LOGISTIC, Regression.ORDINAL} and not result.summary["design"]["units"]:
        text += (
            " Errors of odds ratios were raised where needed, so that no test was stronger than a "
            "heteroscedasticity-consistent (HC2) regression of the score on the outcome."
        )
    robust = list_text(model for model in (Regression.LINEAR, Regression.COX) if model in used)
    if result.summary["design"]["units"]:
        where = "The error was the larger of the model's and a sandwich over people or families"
    elif robust:
        where = f"In {robust} models, the error was the larger of the model's and a sandwich"
    else:
        return text
    return f"{text} {where} (Bell and McCaffrey 2002)."


def differences(result: ModuleResult) -> str:
    """Describe the moderated t-tests of features."""
    clustered = bool(result.summary["design"]["units"])
    return (
        f"Each feature was compared between groups by a linear model, {adjustment(result)}, on "
        "the samples that had it, with the moderated t-test (Smyth 2004)"
        + " applied to sandwich variances over people or families" * clustered
        + (
            ". To allow for unequal variances, the test was repeated with moderated "
            "heteroscedasticity-consistent (HC2) variances and Satterthwaite's degrees of freedom, "
            "and the larger p-value was reported"
        )
        * (not clustered)
        + ". The false discovery rate was controlled within each view and contrast."
    )


def repeated_splits(result: ModuleResult, splits: int) -> str:
    """Describe the fits without the held-out people."""
    noun = result.noun
    return (
        f"In each of {splits} splits, a third of the participants were held out and {noun}s were "
        f"refitted to the rest. Each {noun}'s match there (|r| of 0.5 or more) chose its members "
        "and their weights. Statistics are medians over the splits, and p-values twice the median."
    )


def preservation(result: ModuleResult) -> str:
    """State the criteria of replication."""
    table, noun = result[REPLICATION], result.noun
    views = ", as were its views if they had been associated" * bool(table["views_r"].notna().any())
    tie = ", or of the like share for the correlation of its views," * bool(views)
    link = " A link held if the same model gave the same direction, at q < 0.05."
    return (
        f"A {noun} replicated in the new participants if the loading-weighted sums of two halves "
        f"of its members were correlated (q < {MAX_STRUCTURE_Q}){views}, if its members' mean "
        "correlation exceeded that of 95% of random sets of features (where a view had enough), "
        f"and if members with {MIN_AGREEING_SHARE:.0%} of its squared loadings kept their "
        "directions. Preservation was that mean correlation beyond the random sets', as a share "
        f"of its value in the fitted cohort. If the upper 95% limit of that share{tie} was below "
        f"{MIN_PRESERVATION}, the {noun} was called weaker where its structure passed those tests, "
        "and not replicated where it did not. It was also not replicated if members with a fifth "
        "of its squared loadings were significantly reversed. Any other was inconclusive."
    ) + link * bool(table["link_p"].notna().any())


def held_out_fit(result: ModuleResult) -> str:
    """Describe the one fit without held-out people, in results of format 2."""
    noun = result.noun
    return (
        f"A third of the people were held out, and {noun}s were found afresh in the rest. Each "
        f"{noun}'s partner there (|r| of 0.5 or more) chose its members and their directions."
    )


def replication(result: ModuleResult) -> str:
    """State the criteria of replication in results of format 2."""
    table, noun = result[REPLICATION], result.noun
    text = (
        f"In the new people, a {noun}'s structure was preserved if the sums of two halves of its "
        f"members were correlated in a permutation test (q < {MAX_STRUCTURE_Q})"
        + ", as were its views if they had been tied"
        * bool(table["views_r"].notna().any())
        + ", and if its members cohered more than 95% of 200 random sets of "
        "other features, where there were enough"
        * bool(table["random_coherence"].notna().any())
        + f". Directions were kept if {MIN_AGREEING_SHARE:.0%} of the members, each left out in "
        "turn, went with the sum of the rest."
    )
    link = " A link held if the same model gave the same direction, at q < 0.05."
    return text + link * bool(table["link_p"].notna().any())


def subtypes(result: ModuleResult) -> str:
    """Describe the clustering of people, and its tests."""
    table, facts = result[SUBTYPE_COUNTS], result.summary["subtypes"]
    text = (
        f"{facts['people']:,} people were clustered by k-means on "
        f"{list_text(facts['modules'], 8)}, each weighted by the variance that it explains, into "
        f"up to {table['subtypes'].max()} groups. "
        f"A split was stable if each group had a mean Jaccard index of {STABLE_JACCARD} "
        f"over {RESAMPLES} bootstrap samples (Hennig 2007), and held {MIN_SUBTYPE_SIZE} "
        f"people and {MIN_SUBTYPE_SIZE}%."
    )
    test = (
        f" Its groups also had to be tighter than those of {NULL_COHORTS} simulated "
        "cohorts with the same correlations and the nearest distributions of one mode. Of the "
        "splits that passed, the most stable was kept, unless its groups differed only in degree: "
        "along one score, or along the direction of a diagnosis, a measure of severity or a batch."
    )
    return text + test * bool(table["p"].notna().any())


def saved_subtypes(result: ModuleResult) -> str:
    """Describe how new samples were assigned to the fit's subtypes."""
    return "Each sample took the subtype of the nearest of the fit's centres."


TOPICS: Topics = {
    "covariates": [clusters, unequal_spread],
    "outcomes": [adjusted_models, differences],
    "replication": [repeated_splits, preservation, held_out_fit, replication],
    "subtypes": [subtypes, saved_subtypes],
}
