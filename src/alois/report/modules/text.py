"""Findings and methods in words, from the settings that were really used."""

from alois.data.result import ResultData
from alois.plurals import count_text
from alois.report.wording import list_text, number_text
from alois.stats.significance import ALPHA

_METHOD_NAMES = {"osjnmf-c": "OSJNMF-C", "jsnmnmf": "JSNMNMF", "jnmf": "joint NMF"}
_TERMS = {
    "link": "links between views",
    "graphnet": "GraphNet",
    "orthogonality": "orthogonality",
    "ridge": "size of the scores",
    "sparsity": "sparsity",
}


def findings(result: ResultData) -> list[str]:
    modules, views = result.tables["modules"], list(result.summary["adjusted"])
    where = f"{list_text(views, 6)} in {count_text(result.summary['people'], 'person')}"
    shared = modules[modules["q"] < ALPHA]
    if modules.empty:
        opening = f"No shared structure was found among {where}, and no module of any kind."
    elif modules["p"].isna().all():
        why = "there is one view" if len(views) == 1 else "too few people have more than one view"
        opening = (
            f"The fit to {where} has {count_text(len(modules), 'module')}. "
            f"None was tested across views, since {why}."
        )
    elif shared.empty:
        opening = (
            f"No shared structure was found among {where}: no module of {len(modules)} is "
            f"associated across views (q < {ALPHA}). What follows describes variation within views."
        )
    else:
        opening = (
            f"{len(shared)} of {count_text(len(modules), 'module')} "
            f"{'is' if len(shared) == 1 else 'are'} associated across {where} (q < {ALPHA}, "
            f"tested on held-out views): {list_text(shared['module'], 12)}."
        )
    lines = [opening]
    if "rank" in result.tables:
        lines.append(rank_reason(result))
    if flagged := [f"{row.module} ({row.flag})" for row in modules.itertuples() if row.flag]:
        lines.append(f"Read with care: {list_text(flagged, 6)}.")
    return lines


def rank_reason(result: ResultData) -> str:
    curve, rank = result.tables["rank"], result.summary["rank"]
    tried = count_text(len(curve) - 1, "candidate module")
    if not rank:
        return f"The rank is 0: of {tried}, none predicted held-out cells better than chance."
    gain = 1 - curve["held_out_error"].iloc[rank]
    reason = (
        f"The rank is {rank}: of {tried}, that many improved the prediction of held-out cells by "
        f"over two standard errors, and together they cut its error by {gain:.1%}."
    )
    if rank >= result.summary["most_modules"] - 1:
        reason += " That is the most that the search tries; --rank can ask for more."
    return reason


def methods(result: ResultData) -> list[str]:
    paper = result.settings["preset"] == "paper"
    fit = _paper_fit(result) if paper else _default_fit(result)
    test = [_test(result)] if result.tables["modules"]["p"].notna().any() else []
    return [" ".join([*_design(result), *fit]), *test]


def references(result: ResultData) -> list[str]:
    cited = [
        "Kong W et al. (2023). Application of orthogonal sparse joint non-negative matrix "
        "factorization based on connectivity in Alzheimer's disease research. Mathematical "
        "Biosciences and Engineering 20, 9923-9947.",
        "Ang AMS, Gillis N (2019). Accelerating nonnegative matrix factorization algorithms using "
        "extrapolation. Neural Computation 31, 417-439.",
    ]
    if result.settings["preset"] != "paper":
        cited += [
            "Hyvärinen A (1999). Fast and robust fixed-point algorithms for independent component "
            "analysis. IEEE Transactions on Neural Networks 10, 626-634.",
            "Lesieur T, Krzakala F, Zdeborová L (2017). Constrained low-rank matrix estimation: "
            "phase transitions, approximate message passing and applications. Journal of "
            "Statistical Mechanics, 073403.",
        ]
    return cited


def applied(result: ResultData) -> str:
    coverage = result.tables["coverage"]
    shares = [f"{row.share:.0%} of {row.view}" for row in coverage.itertuples()]
    return (
        f"{count_text(result.summary['people'], 'person')} were scored on "
        f"{count_text(result.summary['rank'], 'saved module')}, from {list_text(shares)}."
    )


def applied_methods() -> str:
    return (
        "Features were matched to the saved model by name, then adjusted and scaled with the first "
        "cohort's coefficients. Each person's scores were estimated from the values that person "
        "has, with the loadings held fixed."
    )


def _design(result: ResultData) -> list[str]:
    settings, lines = result.settings, []

    def groups(option: str) -> str:
        return list_text(
            f"{column} {' or '.join(names)}" for column, names in settings[option].items()
        )

    if settings["subset"]:
        lines.append(f"People with {groups('subset')} were fitted.")
    if settings["screen"]:
        lines.append(
            f"Features of {list_text(settings['screen_views']) or 'every view'} were kept if they "
            f"differed from people with {groups('screen')}, who were not fitted (Welch's test, "
            f"p < {settings['screen_p']:g})."
        )
    adjusted = [
        f"{view} for {list_text(names)}"
        for view, names in result.summary["adjusted"].items()
        if names
    ]
    if adjusted:
        lines.append(f"Views were adjusted by linear regression: {'; '.join(adjusted)}.")
    return lines


def _factorisation(result: ResultData) -> str:
    used = {name: value for name, value in result.summary["penalties"].items() if value}
    terms = list_text(f"{_TERMS[name]} {number_text(value, 2)}" for name, value in used.items())
    searched = ", chosen by error on held-out cells" if "penalty_search" in result.tables else ""
    bound = "; each row of loadings held to norm 1" if used and "orthogonality" not in used else ""
    own = (
        f", and the given graphs for {list_text(result.settings['graph'])}"
        if result.settings["graph"]
        else ""
    )
    return (
        f"{_METHOD_NAMES[result.settings['method']]} (Kong et al. 2023) "
        f"at rank {result.summary['rank']} "
        f"({terms or 'no penalties'}{searched}{bound}{own}), solved by extrapolated hierarchical "
        "least squares (Ang and Gillis 2019) with missing values left out of the loss"
    )


def _paper_fit(result: ResultData) -> list[str]:
    return [
        "Features were scaled to the range 0 to 1, and the priors were their dense correlations.",
        f"The views were factorised by {_factorisation(result)}.",
        f"The lowest objective of {result.settings['restarts'] + 1} random starts was kept, and a "
        "module's stability is the mean correlation of its loadings with its partners' there.",
        "Members have a z-score over 1.5 among a module's loadings in their view.",
    ]


def _default_fit(result: ResultData) -> list[str]:
    lines = ["Features were standardised and cut at 4 SD, and views were balanced."]
    if genotypes := result.summary["genotypes"]:
        lines.append(f"Linkage in {list_text(genotypes)} was treated as correlated noise.")
    if "rank" in result.tables:
        lines.append(
            "The rank was the number of modules that improved the prediction of a held-out tenth "
            "of the cells by over two standard errors."
        )
    if not result.summary["rank"]:
        return lines
    return [
        *lines,
        "From a FastICA start (Hyvärinen 1999), the views were shifted to be non-negative and "
        f"factorised, with a baseline component and sparse correlation graphs, "
        f"by {_factorisation(result)}.",
        "Scores and signed loadings were then refined by approximate message passing (Lesieur et "
        "al. 2017) under a spike-and-slab prior learned for each module and view. Members have a "
        "probability of 0.8 or more, after a discount for modules that are unsure or little "
        "stronger than those of shuffled data.",
        "A module's stability is the mean correlation of its loadings with its partner in "
        f"{count_text(result.settings['restarts'], 'fresh fit')} on a random 80% of the people.",
    ]


def _test(result: ResultData) -> str:
    paper = (
        " The column p_in_sample is the original test, on the people who chose the members; "
        "it is not a valid p-value."
    )
    return (
        "To test association across views, each view was held out in turn and the model was fitted "
        "afresh to the rest. Each score was then tested against the held-out view by "
        f"{result.settings['permutations']:,} permutations of people. A module took the smallest "
        "p-value of its partners in those fits (|r| of 0.5 or more), times the number of views "
        "and times ten if it had no member in that view; "
        "q-values are Benjamini-Hochberg over modules."
        + paper
        * (result.settings["preset"] == "paper")
    )
