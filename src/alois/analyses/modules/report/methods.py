"""The steps of a fit of modules, and of scoring new people on one."""

from alois.analyses.modules.flags import COVARIATE_R2, DOMINANT_SHARE, FEW_PEOPLE
from alois.analyses.modules.schema import RESTART_STUDY
from alois.core.plurals import count_text
from alois.genetics.schema import is_from_scan
from alois.interpret.flags import Flag, read_flags
from alois.interpret.schema import LOADINGS, MODULES
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, number_text
from alois.sparse_fa.discovery import MEMBER_PROBABILITY, STABLE, START_PEOPLE
from alois.stats.repeated_measures import MIN_REPEATED_UNITS

_METHOD_NAMES = {"osjnmf-c": "OSJNMF-C", "jsnmnmf": "JSNMNMF", "jnmf": "joint NMF"}
_TERMS = {
    "link": "links between views",
    "graphnet": "GraphNet",
    "orthogonality": "orthogonality",
    "ridge": "size of the scores",
    "sparsity": "sparsity",
}
_GRAPHS = {
    "given": "were supplied",
    "dense": "held the correlations of all features",
    "sparse": "joined each feature to those most correlated with it",
}
_FLAGS = {
    Flag.NO_SIGNAL: "with no stable signal",
    Flag.NO_MEMBERS: "with no members",
    Flag.UNSTABLE: f"with a stability below {STABLE}",
    Flag.FEW_PEOPLE: f"in which {FEW_PEOPLE} participants held over {DOMINANT_SHARE:.0%} of the "
    "score's sum of squares",
    Flag.COVARIATE: f"whose score followed ancestry, or of which nuisance variables explained at "
    f"least {COVARIATE_R2:.0%}",
    Flag.ONE_LD_BLOCK: "that lay within one block of linkage disequilibrium",
    Flag.ONE_VIEW: f"with over {DOMINANT_SHARE:.0%} of the members' squared loadings in one view, "
    "and no clear tie to another",
}
_SLAB = "a spike-and-slab prior (George and McCulloch 1993) estimated for each factor and view"


def standardising(result: PublicResult) -> str:
    """The default scaling of features."""
    return f"{_features(result)} were standardised and winsorised at 4 SD."


def unit_range(result: PublicResult) -> str:
    """The paper's scaling of features."""
    return f"{_features(result)} were scaled to the range 0 to 1."


def _features(result: PublicResult) -> str:
    counts = result.get(LOADINGS)["view"].value_counts().sort_index()
    alone = [step["views"] for step in result.steps if step["step"] == "scanned_alone"]
    counts = counts.drop(alone[0] if alone else [], errors="ignore")
    listed = list_text((f"{count:,} in {view}" for view, count in counts.items()), 8)
    return f"The features ({listed})" if listed else "Features"


def scoring(result: PublicResult, given: list[str]) -> str:
    """The scoring of new people."""
    carried = {
        v for step in result.steps if step["step"] == "other_platform" for v in step["views"]
    }
    alike = list_text(view for view in given if view not in carried)
    return (
        f"Features of {alike} were matched to the model by name, and scaled as in the fit. "
        * bool(alike)
        + "Each participant's scores were estimated from their observed values, with the loadings "
        "held fixed."
    )


def linkage(result: PublicResult, views: list[str]) -> str:
    """The treatment of linkage disequilibrium."""
    return f"Linkage disequilibrium in {list_text(views)} was modelled as correlated noise."


def totals(result: PublicResult, views: list[str]) -> str:
    """The treatment of features that are sums of others."""
    return (
        f"Features of {list_text(views)} that were exact sums of others were given no weight in "
        "the scores."
    )


def factor_search(result: PublicResult, rank: int | None, for_nmf: bool) -> str:
    """The search for factors."""
    search = (
        "Factors were proposed in rounds, from rotated principal components of the residuals and "
        "from groups of features with correlated residuals, and were retained according to their "
        "approximate Bayes factor. "
    )
    if rank:
        return f"{search}The number of factors was set to {rank}."
    from_scan = int(is_from_scan(result[MODULES]).sum())
    fitted, listed = (result.summary[key] - from_scan for key in ("factors", "rank"))
    return (
        f"{search}Of {count_text(fitted, 'factor')}, {listed} had members and a stability of at "
        f"least {STABLE}{' before or after the factorisation' * for_nmf}. These are called modules."
    )


def parallel_analysis(result: PublicResult) -> str:
    """The choice of the number of factors, in results of format 2."""
    return (
        "The number of factors came from parallel analysis (Horn 1965) of the views and of their "
        "residuals, with one more for each tight group of features."
    )


def consensus(result: PublicResult, starts: int) -> str:
    """The consensus of the starts, and stability."""
    return (
        f"The search was run {starts} times, each on a random {START_PEOPLE:.0%} of the samples, "
        "and the final fit was started from the consensus of these runs. A factor's stability was "
        "the mean absolute correlation of its score with the matching score in each run."
    )


def random_starts(result: PublicResult, starts: int) -> str:
    """The paper's random starts, and stability."""
    return (
        f"Of {starts} random starts, the one with the lowest objective was kept. A module's "
        "stability was the mean correlation of its loadings with their match in the others."
    )


def sparse_factor_analysis(result: PublicResult) -> str:
    """The default model."""
    return (
        "The views were modelled jointly by sparse factor analysis with correlated scores. The "
        f"loadings had {_SLAB}, and the model was fitted by Gibbs sampling."
    )


def balancing(result: PublicResult) -> str:
    """The preparation of signed data for the NMF."""
    return "Views were weighted and centred, and features with negative loadings were reversed."


def joint_nmf(
    result: PublicResult, method: str, rank: int, penalties: dict[str, float], searched: bool
) -> str:
    """The joint NMF and its penalties."""
    used = {name: value for name, value in penalties.items() if value}
    terms = list_text(f"{_TERMS[name]} {number_text(value, 2)}" for name, value in used.items())
    chosen = ", chosen by error on held-out cells" * searched
    bound = "; each row of loadings held to norm 1" if used and "orthogonality" not in used else ""
    return (
        f"The views were factorised by {_METHOD_NAMES[method]} (Kong et al. 2023) at rank {rank} "
        f"({terms or 'no penalties'}{chosen}{bound}), solved by extrapolated hierarchical least "
        "squares (Ang and Gillis 2019) with missing values left out of the loss."
    )


def graphs(result: PublicResult, views: list[str], source: str) -> str:
    """The source of the graphs."""
    return f"The graphs for {list_text(views, 8)} {_GRAPHS[source]}."


def sized_members(result: PublicResult, by_regression: bool) -> str:
    """The choice of members by posterior probability and by size."""
    return likely_members(result, by_regression) + (
        " Its absolute loading also had to exceed 20% of the mean of the module's three largest in "
        "the same view, and 10% of the highest such mean in any view."
    )


def likely_members(result: PublicResult, by_regression: bool) -> str:
    """The choice of members by posterior probability."""
    loadings = f"Signed loadings were estimated by regression on the scores, under {_SLAB}. "
    return loadings * by_regression + (
        "A feature of the factor model was a member of a module if the posterior probability of a "
        f"non-zero loading with its sign was at least {MEMBER_PROBABILITY}."
    )


def z_members(result: PublicResult) -> str:
    """The paper's choice of members."""
    return "Members had a z-score above 1.5 among the module's loadings in their view."


def imputation(result: PublicResult) -> str:
    """The imputation of missing values."""
    return (
        "Missing values were imputed as the mean prediction of sparse factor models of high rank."
    )


def held_out_tests(
    result: PublicResult, rounds: int, folds: int | None, splits: int, repeated: int
) -> str:
    """The tests across views, on held-out views and on held-out people."""
    held = f"each of {folds} folds of views" if folds else "each view"
    by_views = (
        f"To test association across views, {held} was held out in turn and the model was refitted "
        "to the rest. Each module was matched to a refitted score (|r| of 0.5 or more), which was "
        "residualised on the other associated scores and transformed to normality by ranks. That "
        f"score was tested against the held-out view by a kernel statistic ({rounds:,} random "
        "rotations; Langsrud 2005) and by Simes's rule over its raw and whitened features. "
    )
    by_people = (
        f"The model was also refitted {splits} times to two thirds of the participants. The "
        "remaining third were scored from each view and from the other views separately, and the "
        "two scores were tested for a positive correlation. "
    )
    within = "Repeated or related samples were averaged within each participant or family. "
    if repeated >= MIN_REPEATED_UNITS:
        within += "Deviations from those means were tested too, and added by Fisher's method. "
    return (
        f"{by_views}{by_people * bool(splits)}{within * bool(repeated)}Each view's p-values were "
        "combined by Bonferroni's rule, and the views by Simes's. The false discovery rate was "
        "controlled across modules (Benjamini and Hochberg 1995)."
    )


def cross_view_test(result: PublicResult, rounds: int, folds: int | None) -> str:
    """The test on held-out views, in results of format 2."""
    held = f"each of {folds} folds of views" if folds else "each view"
    return (
        f"To test association across views, {held} was held out in turn and the model was fitted "
        "afresh to the rest. The part of each score that the others lack was made normal by ranks, "
        f"and tested against the whole held-out view by {rounds:,} random rotations (Langsrud "
        "2005) and against its strongest feature. A module took the p-values of its partners in "
        "those fits (|r| of 0.5 or more), combined by Simes's rule. Where it had no member, a "
        "p-value was raised tenfold, and to the evidence that 500 people at most would give. "
        "The q-values are over modules (Benjamini and Hochberg 1995)."
    )


def in_sample_test(result: PublicResult) -> str:
    """The paper's test, and its fault."""
    return (
        "The originally published test was also computed (p_in_sample). It uses the participants "
        "on whom the members were chosen, and so does not give a valid p-value."
    )


def flags(result: PublicResult) -> str:
    """The rules for flags."""
    raised = [{one.flag for one in read_flags(text)} for text in result[MODULES]["flag"]]
    counts = {reason: sum(flag in own for own in raised) for flag, reason in _FLAGS.items()}
    reasons = "; ".join(f"{count} {reason}" for reason, count in counts.items() if count)
    if not reasons:
        return (
            "No module was unstable, or was dominated by a few participants or by age, sex, head "
            "size or a technical variable."
        )
    return f"Modules were flagged for caution as follows: {reasons}."


def restart_study(result: PublicResult) -> str:
    """The experiment on random starts."""
    runs = len(result[RESTART_STUDY])
    return f"The factorisation was repeated from {runs} random starts."


def ablation(result: PublicResult) -> str:
    """The experiment without orthogonality."""
    return "The fit was repeated without orthogonality, and the members were compared."


def noise_study(result: PublicResult) -> str:
    """The experiment on simulated noise."""
    return "The paper's four methods were compared on simulated cohorts of rising noise."


def levels_and_changes(result: PublicResult, changes: int) -> str:
    """Describe the two fits to repeated visits."""
    return (
        "Since participants were measured repeatedly, the model was fitted to their means and, "
        "separately, to Helmert contrasts of their visits. A factor was dropped if the factors of "
        "the other fit explained over half of its loadings, with preference for those that were "
        f"associated across views and then for the means. Of the modules, {changes or 'none'} came "
        "from the contrasts."
    )


TOPICS: Topics = {
    "data": [standardising, unit_range, scoring],
    "fit": [
        levels_and_changes,
        linkage,
        totals,
        factor_search,
        parallel_analysis,
        consensus,
        random_starts,
        sparse_factor_analysis,
        balancing,
        joint_nmf,
        graphs,
        sized_members,
        likely_members,
        z_members,
        imputation,
    ],
    "test": [held_out_tests, cross_view_test, in_sample_test, flags],
    "experiments": [restart_study, ablation, noise_study],
}
