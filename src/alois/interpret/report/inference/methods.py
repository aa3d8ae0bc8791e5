"""The methods of adjusted models, differences, replication and subtypes, for those that ran."""

from alois.core.plurals import count_text
from alois.interpret.inference.models import Regression
from alois.interpret.inference.replication import (
    MAX_STRUCTURE_Q,
    MIN_AGREEING_SHARE,
    MIN_PRESERVATION,
    Verdict,
)
from alois.interpret.report.inference.sentences import adjustment
from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import MODELS, REPLICATION, SUBTYPE_COUNTS
from alois.report.methods import UNEQUAL_SPREAD, Topics
from alois.report.wording import list_text
from alois.stats.subtypes import MIN_SUBTYPE_SIZE, NULL_COHORTS, RESAMPLES, STABLE_JACCARD

_MODELS = {
    Regression.LOGISTIC: "logistic regression for pairs of groups",
    Regression.ORDINAL: "proportional-odds regression for ordered groups",
    Regression.LINEAR: "linear regression for numeric outcomes",
    Regression.COX: "Cox regression with Efron's method of ties for survival",
}


def clusters(result: ModuleResult, units: int) -> str:
    """Describe how the rank tests treated repeated or related samples."""
    return (
        f"The samples came from {units:,} independent people or families. In rank tests, these "
        "were averaged for variables that were constant within them, and otherwise permuted as "
        "blocks."
    ) + (
        " Before averaging, the effect of time was estimated within people and removed."
        * result.summary.get("design", {}).get("given_time", False)
    )


def unequal_spread(result: ModuleResult) -> str:
    """Describe how the rank tests allowed for groups of unequal spread."""
    return UNEQUAL_SPREAD


def adjusted_models(result: ModuleResult) -> str:
    """Describe the regressions of outcomes on scores."""
    used, noun = set(result[MODELS]["model"]), result.noun
    outcomes = result[MODELS]["outcome"].unique()
    leading = [name for name in result.summary["design"]["leading"] if name in outcomes]
    others = len(outcomes) - len(leading)
    named = list_text(
        [*leading, *[count_text(others, f"{'other ' * bool(leading)}variable")] * bool(others)]
    )
    families = f" separately for {list_text(leading)} and for the others" * bool(leading and others)
    sizes = " to ".join(f"{n:,}" for n in result[MODELS]["n"].agg(["min", "max"]).unique())
    text = (
        f"We regressed {named} on each {noun}'s standardised score in turn, {adjustment(result)}, "
        f"in complete cases (n = {sizes}). The models were "
        f"{list_text(v for k, v in _MODELS.items() if k in used)}. Tests and 95% confidence "
        f"intervals were Wald's, and the false discovery rate was controlled{families}."
    )
    if (result[MODELS]["effect"].isna() & result[MODELS]["p"].notna()).any():
        text += " Where an estimate was not finite, the score test was used."
    if used & {Regression.LOGISTIC, Regression.ORDINAL} and not result.summary["design"]["units"]:
        text += (
            " Standard errors of log odds ratios were increased so that no test was more "
            "significant than a regression of the score on the outcome with "
            "heteroscedasticity-consistent (HC2) errors."
        )
    robust = list_text(model for model in (Regression.LINEAR, Regression.COX) if model in used)
    if result.summary["design"]["units"]:
        where = "We used the larger of the model-based and the cluster-robust standard error"
    elif robust:
        where = (
            f"In {robust} models, we used the larger of the model-based and the robust standard "
            "error"
        )
    else:
        return text
    return f"{text} {where} (Bell and McCaffrey 2002)."


def differences(result: ModuleResult) -> str:
    """Describe the moderated t-tests of features."""
    clustered = bool(result.summary["design"]["units"])
    return (
        f"Each feature was compared between groups by a linear model, {adjustment(result)}, with "
        "the moderated t-test (Smyth 2004)"
        + " on cluster-robust variances" * clustered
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
        f"For internal replication, {noun}s were refitted {splits} times to two thirds of the "
        f"participants, and tested in the remaining third. Each {noun} was represented by its "
        "match in the refit (|r| of 0.5 or more). Statistics were medians over the splits, and "
        "p-values twice the median."
    )


def preservation(result: ModuleResult) -> str:
    """State the criteria of replication."""
    table, noun = result[REPLICATION], result.noun
    verdicts = set(table["verdict"])
    criteria = [
        "the loading-weighted sums of two halves of its members were correlated "
        f"(q < {MAX_STRUCTURE_Q})",
        "its views were still associated" * bool(table["views_r"].notna().any()),
        "its members' mean correlation exceeded that of 95% of random sets of features (in views "
        "that had enough)",
        f"members holding {MIN_AGREEING_SHARE:.0%} of its squared loadings kept their sign",
    ]
    sentences = [
        f"A {noun} was considered replicated if {list_text(filter(None, criteria))}.",
        "Preservation was the members' mean correlation in excess of the random sets', relative to "
        "its value in the fitted cohort.",
        f"A {noun} that met the criteria, but whose preservation had an upper 95% limit below "
        f"{MIN_PRESERVATION}, was called weaker." * (Verdict.WEAKER in verdicts),
        f"A {noun} that missed them was called not replicated if the upper 95% limit of its "
        f"preservation, or of the like ratio for its views, was below {MIN_PRESERVATION}, or if "
        "members holding a fifth of its squared loadings were significantly reversed."
        * (Verdict.FAILED in verdicts),
        f"For {count_text((table['verdict'] == Verdict.INCONCLUSIVE).sum(), noun)}, replication "
        "was neither shown nor ruled out." * (Verdict.INCONCLUSIVE in verdicts),
        "An association with an outcome was confirmed if the same model gave the same direction at "
        "q < 0.05." * bool(table["link_p"].notna().any()),
    ]
    return " ".join(filter(None, sentences))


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
    units = "people or families" if result.summary["design"]["units"] else "participants"
    drawn = facts["people"] < (result.summary["design"]["units"] or result.summary.get("people", 0))
    text = (
        f"To look for subtypes, {'a random ' * drawn}{facts['people']:,} {units} were clustered by "
        f"k-means into 2 to {table['subtypes'].max()} groups, on the scores of "
        f"{list_text(facts['modules'], 8)} weighted by their explained variance. A partition was "
        f"stable if every group had a mean Jaccard index of at least {STABLE_JACCARD} over "
        f"{RESAMPLES} bootstrap samples (Hennig 2007), and held at least {MIN_SUBTYPE_SIZE} people "
        f"and {MIN_SUBTYPE_SIZE}% of all."
    )
    test = (
        f" Stable partitions were tested against {NULL_COHORTS} simulated unimodal cohorts with "
        "the same correlations."
    )
    if table["chosen"].any():
        test += " The most stable of those with p < 0.05 was retained."
    elif facts.get("only_degrees"):
        test += " The best was rejected, because its groups differed only in degree along one axis."
    return text + test * bool(table["p"].notna().any())


def saved_subtypes(result: ModuleResult) -> str:
    """Describe how new samples were assigned to the fit's subtypes."""
    return "Each sample was assigned to the subtype with the nearest fitted centre."


TOPICS: Topics = {
    "covariates": [clusters, unequal_spread],
    "outcomes": [adjusted_models, differences],
    "replication": [repeated_splits, preservation, held_out_fit, replication],
    "subtypes": [subtypes, saved_subtypes],
}
