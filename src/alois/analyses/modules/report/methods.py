"""The steps of a fit of modules, and of scoring new people on one."""

from alois.analyses.modules.schema import RESTART_STUDY
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, number_text

_METHOD_NAMES = {"osjnmf-c": "OSJNMF-C", "jsnmnmf": "JSNMNMF", "jnmf": "joint NMF"}
_TERMS = {
    "link": "links between views",
    "graphnet": "GraphNet",
    "orthogonality": "orthogonality",
    "ridge": "size of the scores",
    "sparsity": "sparsity",
}
_GRAPHS = {
    "given": "were the user's own",
    "dense": "held the correlations of all features",
    "sparse": "joined each feature to those most correlated with it",
}
_SLAB = "a spike-and-slab prior (George and McCulloch 1993) learned for each module and view"


def standardising(result: PublicResult) -> str:
    """The default scaling of features."""
    return "Features were standardised and cut at 4 SD."


def unit_range(result: PublicResult) -> str:
    """The paper's scaling of features."""
    return "Features were scaled to the range 0 to 1."


def scoring(result: PublicResult, given: list[str]) -> str:
    """The scoring of new people."""
    return (
        f"Features of {list_text(given)} were matched to the model by name, and scaled as in the "
        "fit. Each person's scores were estimated from the values that person has, with the "
        "loadings held fixed."
    )


def linkage(result: PublicResult, views: list[str]) -> str:
    """The treatment of linkage disequilibrium."""
    return f"Linkage in {list_text(views)} was treated as correlated noise."


def totals(result: PublicResult, views: list[str]) -> str:
    """The treatment of features that are sums of others."""
    return f"Features of {list_text(views)} that are exact sums of others had no say in the scores."


def factor_search(result: PublicResult, rank: int | None, for_nmf: bool) -> str:
    """The search for factors."""
    return (
        "Factors were added in rounds, from the rotated principal components of the "
        "residuals and from groups of features whose residuals were correlated. They were kept if "
        "their approximate Bayes factor supported them. "
    ) + (
        f"The number of factors was set to {rank}."
        if rank
        else "Those with members and a stability of 0.8 or more"
        f"{', before or after the factorisation,' * for_nmf} were listed as modules."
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
        f"A short fit was made from each of {starts} starts, each on a random 90% of the "
        "people, and the reported fit went on from their consensus. A "
        "module's stability is the mean correlation of its score with its partners' in the short "
        "fits."
    )


def random_starts(result: PublicResult, starts: int) -> str:
    """The paper's random starts, and stability."""
    return (
        f"Of {starts} random starts, the one with the lowest objective was kept. A module's "
        "stability is the mean correlation of its loadings with its partners' in the others."
    )


def sparse_factor_analysis(result: PublicResult) -> str:
    """The default model."""
    return (
        "The model was sparse factor analysis with correlated scores, fitted by Gibbs sampling "
        f"under {_SLAB}."
    )


def balancing(result: PublicResult) -> str:
    """The preparation of signed data for the NMF."""
    return "Views were balanced and centred, and features that fall with their module turned over."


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
    return likely_members(result, by_regression).removesuffix(".") + (
        " of a non-zero loading in their direction. Their loading exceeds a fifth of the mean of "
        "the module's three largest in their view, and a tenth of that mean in any view."
    )


def likely_members(result: PublicResult, by_regression: bool) -> str:
    """The choice of members by posterior probability."""
    loadings = f"Signed loadings came from a regression on the scores, under {_SLAB}. "
    return (
        loadings * by_regression
        + "The members of a factor have a posterior probability of 0.8 or more."
    )


def z_members(result: PublicResult) -> str:
    """The paper's choice of members."""
    return "Members have a z-score over 1.5 among a module's loadings in their view."


def imputation(result: PublicResult) -> str:
    """The imputation of missing values."""
    return (
        "Missing values were imputed as the mean prediction of sparse factor models of high rank."
    )


def held_out_tests(
    result: PublicResult, rounds: int, folds: int | None, splits: int, repeated: bool
) -> str:
    """The tests across views, on held-out views and on held-out people."""
    held = f"each of {folds} folds of views" if folds else "each view"
    by_views = (
        f"To test association across views, {held} was held out in turn and the model was refitted "
        "to the rest. Each module was matched to a refitted score (|r| of 0.5 or more), which was "
        "residualised on the other associated scores and transformed to normality by ranks. That "
        f"score was tested against the held-out view by a kernel statistic ({rounds:,} random "
        "rotations; Langsrud 2005) and by Simes's rule over the whitened features. "
    )
    by_people = (
        f"The model was also refitted {splits} times to two thirds of the participants. The "
        "remaining third were scored from each view and from the other views separately, and the "
        "two scores were tested for a positive correlation. "
    )
    within = (
        "Tests used the mean of each participant or family and, where at least ten had several "
        "samples, their deviations from those means, joined by Fisher's method. "
    )
    return (
        f"{by_views}{by_people * bool(splits)}{within * repeated}Each view's p-values were "
        "combined by Bonferroni's rule, and the views by Simes's. The q-values are over modules "
        "(Benjamini and Hochberg 1995)."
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
        "The column p_in_sample is the original test, on the people who chose the members; it is "
        "not a valid p-value."
    )


def flags(result: PublicResult) -> str:
    """The rules for flags."""
    return (
        "A module was flagged if it was unstable, rested on three people or on one view, or if "
        "age, sex, head size or technical columns explained 60% of its score."
    )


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
        "Since people were measured repeatedly, the model was fitted to each person's mean and, "
        "separately, to Helmert contrasts of their visits. A factor was dropped if the factors of "
        "the other fit explained over half of its loadings, with preference for those that were "
        f"associated across views and then for the means. The contrasts gave {changes} of the "
        "modules."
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
