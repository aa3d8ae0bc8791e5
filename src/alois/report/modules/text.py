"""Findings and methods in words, from the settings that were really used."""

import pandas as pd

from alois.data.result import ResultData
from alois.options.modules import DEFAULT_METHOD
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
_REFERENCES = {
    "Kong et al. 2023": "Kong W et al. (2023). Application of orthogonal sparse joint non-negative "
    "matrix factorization based on connectivity in Alzheimer's disease research. Mathematical "
    "Biosciences and Engineering 20, 9923-9947.",
    "Ang and Gillis 2019": "Ang AMS, Gillis N (2019). Accelerating nonnegative matrix "
    "factorization algorithms using extrapolation. Neural Computation 31, 417-439.",
    "Horn 1965": "Horn JL (1965). A rationale and test for the number of factors in factor "
    "analysis. Psychometrika 30, 179-185.",
    "George and McCulloch 1993": "George EI, McCulloch RE (1993). Variable selection via Gibbs "
    "sampling. Journal of the American Statistical Association 88, 881-889.",
    "Langsrud 2005": "Langsrud Ø (2005). Rotation tests. Statistics and Computing 15, 53-60.",
}
_IMPUTED = (
    "Missing values were imputed as the mean prediction of sparse factor models of high rank."
)


def findings(result: ResultData) -> list[str]:
    modules, views = result.tables["modules"], list(result.summary["adjusted"])
    people = count_text(result.summary["people"], "person")
    where = f"{list_text(views, 6)} in {people}"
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
            f"{len(shared)} of {count_text(len(modules), 'module')} in {people} "
            f"{'is' if len(shared) == 1 else 'are'} associated across views (q < {ALPHA}): "
            f"{_by_views(shared)}."
        )
    lines = [opening]
    if "rank" in result.tables:
        lines.append(rank_reason(result))
    if flagged := [f"{row.module} ({row.flag})" for row in modules.itertuples() if row.flag]:
        lines.append(f"Read with care: {list_text(flagged, 6)}.")
    if len(modules) and not result.summary["converged"] and "factors" in result.summary:
        lines.append("The fit had not settled at its limit of sweeps; see its trace below.")
    return lines + outliers(result)


def outliers(result: ResultData) -> list[str]:
    table = result.tables.get("outliers")
    if table is None or table.empty:
        return []
    counts = list_text(f"{n:,} in {view}" for view, n in table.groupby("view").size().items())
    return [
        f"{count_text(table['sample'].nunique(), 'outlying person')} had a view set aside "
        f"({counts}). The table outliers names them."
    ]


def _by_views(shared: pd.DataFrame) -> str:
    if "views" not in shared:
        return list_text(shared["module"], 12)
    return "; ".join(
        f"{list_text(rows['module'], 12)} across {list_text(str(views).split(', '))}"
        for views, rows in shared.groupby("views", sort=False)
    )


def rank_reason(result: ResultData) -> str:
    curve, rank = result.tables["rank"], result.summary["rank"]
    if "held_out_error" in curve:
        return f"The rank is {rank}: that many modules improved the prediction of held-out cells."
    of_loci = int(result.tables["modules"]["stability"].isna().sum())
    fitted = count_text(result.summary["factors"] - of_loci, "fitted factor")
    return (
        f"The rank is {rank}: of {fitted}, {rank - of_loci or 'none'} had members and returned in "
        "fits from other starts" + f"; the scan added {of_loci}" * bool(of_loci) + "."
    )


def methods(result: ResultData) -> list[str]:
    recorded = result.summary.get("recorded_methods", {})
    fit = _paper_fit(result) if result.settings["preset"] == "paper" else None
    fit = fit or ([recorded["fit"]] if recorded else _signed_fit(result))
    idle = result.summary.get("genetics", {}).get("scanned_alone", ())
    several = len(result.summary["adjusted"]) - len(idle) > 1
    tested = several and result.tables["modules"]["p"].notna().any()
    test = [recorded.get("test") or _test(result)] if tested else []
    return [" ".join([*_design(result), *fit]), *test]


def references(result: ResultData) -> list[str]:
    text = " ".join(methods(result))
    return [reference for mark, reference in _REFERENCES.items() if mark in text]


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

    if "outliers" in result.tables and not settings["keep_outliers"]:
        lines.append(
            "A person's row of a view was set aside if most of its values were one number, or if "
            "its robust z-scores were far beyond everyone else's."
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
        if result.settings["graph"] and used.keys() & {"link", "graphnet"}
        else ""
    )
    return (
        f"{_METHOD_NAMES[result.settings['method']]} (Kong et al. 2023) "
        f"at rank {result.summary.get('factors', result.summary['rank'])} "
        f"({terms or 'no penalties'}{searched}{bound}{own}), solved by extrapolated hierarchical "
        "least squares (Ang and Gillis 2019) with missing values left out of the loss"
    )


def _paper_fit(result: ResultData) -> list[str]:
    graphs = result.summary["penalties"]["link"] or result.summary["penalties"]["graphnet"]
    priors = ", and the priors were their dense correlations" * bool(graphs)
    return [
        f"Features were scaled to the range 0 to 1{priors}.",
        f"The views were factorised by {_factorisation(result)}.",
        f"The lowest objective of {result.settings['restarts'] + 1} random starts was kept, and a "
        "module's stability is the mean correlation of its loadings with its partners' there.",
        "Members have a z-score over 1.5 among a module's loadings in their view.",
    ]


def _signed_fit(result: ResultData) -> list[str]:
    summary, settings = result.summary, result.settings
    lines = ["Features were standardised and cut at 4 SD."]
    if genotypes := summary["genotypes"]:
        lines.append(f"Linkage in {list_text(genotypes)} was treated as correlated noise.")
    if totals := summary["totals"]:
        lines.append(f"{count_text(totals, 'exact sum')} of other features had no say in scores.")
    if "rank" in result.tables:
        lines.append(
            "The number of factors came from parallel analysis (Horn 1965) of the views and of "
            "their residuals, with one more for each tight group of features."
        )
    lines.append(
        f"From each of {settings['restarts'] + 1} rotations of the leading directions, each on a "
        "random 90% of the people, a short fit was made, and the reported fit went on from their "
        "consensus."
    )
    slab = "a spike-and-slab prior (George and McCulloch 1993) learned for each module and view"
    if settings["method"] == DEFAULT_METHOD:
        graphs = settings["graph"] and f", with the given graphs for {list_text(settings['graph'])}"
        lines.append(
            "The model was sparse factor analysis with correlated scores, fitted by Gibbs sampling "
            f"under {slab}{graphs or ''}."
        )
    else:
        lines += [
            "Views were balanced, features that fall with their module were turned over, and the "
            f"centred values were factorised by {_factorisation(result)}.",
            f"Signed loadings came from a regression on its scores, under {slab}.",
        ]
    lines.append(
        "Members have a posterior probability of 0.8 or more. A module's stability is the mean "
        "correlation of its score with its partners' in the short fits."
    )
    return lines + [_IMPUTED] * settings["impute"]


def _test(result: ResultData) -> str:
    paper = (
        " The column p_in_sample is the original test, on the people who chose the members; "
        "it is not a valid p-value."
    )
    return (
        "To test association across views, each view was held out in turn and the model was fitted "
        "afresh to the rest. The part of each score that the others lack was made normal by ranks, "
        f"and tested against the whole held-out view by {result.settings['permutations']:,} random "
        "rotations (Langsrud 2005) and against its strongest feature. A module took the p-values "
        "of its partners in those fits (|r| of 0.5 or more), times ten where it had no member, "
        "combined by Simes's rule; q-values are Benjamini-Hochberg over modules."
    ) + paper * (result.settings["preset"] == "paper")
