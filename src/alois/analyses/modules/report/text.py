"""What a result of modules says, in plain words."""

import pandas as pd

from alois.analyses.modules.schema import COVERAGE, RANK
from alois.core.plurals import count_text
from alois.genetics.schema import is_from_scan
from alois.interpret.flags import Flag, is_finding, read_flags
from alois.interpret.inference.replication import Verdict
from alois.interpret.schema import MODELS, MODULES, REPLICATION
from alois.prepare.schema import OUTLIERS
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, people_text
from alois.stats.significance import ALPHA


def findings(result: PublicResult) -> list[str]:
    """The opening sentences of a fit: its significant modules, its rank and its flags."""
    modules, views = result[MODULES], list(result.summary["adjusted"])
    people = people_text(result.summary)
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
        if (count := is_finding(modules).sum()) < len(shared):
            opening += (
                f" Without those that are flagged, that leaves {count_text(count, 'finding')}."
            )
    lines = [opening + _outcome_links(result)]
    if RANK in result:
        lines.append(rank_reason(result))
    # To lie in one view is no fault, unless the module is called shared.
    flagged = [
        f"{row.module} ({row.flag})"
        for row in modules.itertuples()
        if any(raised.flag != Flag.ONE_VIEW or row.q < ALPHA for raised in read_flags(row.flag))
    ]
    if flagged:
        lines.append(f"Read with care: {list_text(flagged, 6)}.")
    if len(modules) and not result.summary["converged"] and "factors" in result.summary:
        lines.append("The fit had not settled at its limit of sweeps; see its trace below.")
    return lines + outliers(result)


def _outcome_links(result: PublicResult) -> str:
    """The modules that the adjusted models link to the first of the leading outcomes."""
    models = result.get(MODELS).sort_values("p", kind="stable")
    for outcome in result.summary.get("design", {}).get("leading", [])[:1]:
        linked = models["module"][(models["outcome"] == outcome) & (models["q"] < ALPHA)].unique()
        if len(linked):
            return (
                f" {list_text(linked, 4)} {'is' if len(linked) == 1 else 'are'} linked to "
                f"{outcome}."
            )
    return ""


def outliers(result: PublicResult) -> list[str]:
    """The sentence on outlying people, if there were any."""
    row = "sample" if "visits" in result.summary else "person"
    if (table := result.get(OUTLIERS)).empty:
        return []
    counts = list_text(f"{n:,} in {view}" for view, n in table.groupby("view").size().items())
    return [
        f"{count_text(table['sample'].nunique(), f'outlying {row}')} had a view excluded "
        f"({counts}). The table outliers names them."
    ]


def _by_views(shared: pd.DataFrame) -> str:
    if "views" not in shared:
        return list_text(shared["module"], 12)
    return "; ".join(
        f"{list_text(rows['module'], 5)} across {list_text(str(views).split(', '))}"
        for views, rows in shared.groupby("views", sort=False)
    )


def rank_reason(result: PublicResult) -> str:
    """The sentence on how the number of modules came about."""
    curve, rank = result[RANK], result.summary["rank"]
    if "held_out_error" in curve:  # format 1 chose the rank by cross-validation
        return f"The rank is {rank}: that many modules improved the prediction of held-out cells."
    from_scan = int(is_from_scan(result[MODULES]).sum())
    fitted = count_text(result.summary["factors"] - from_scan, "fitted factor")
    added = f"; the scan added {from_scan}" if from_scan else ""
    return (
        f"The rank is {rank}: of {fitted}, {rank - from_scan or 'none'} had members and "
        f"returned in fits from other starts{added}."
    )


def applied(result: PublicResult) -> str:
    """The opening sentences of an application to a second cohort."""
    coverage = result[COVERAGE]
    shares = [f"{row.share:.0%} of {row.view}" for row in coverage.itertuples() if row.found]
    absent = list_text(coverage["view"][coverage["found"] == 0])
    verdicts = result.get(REPLICATION)["verdict"]
    tested = verdicts[verdicts != Verdict.UNTESTED]
    return (
        f"Scored {count_text(result.summary['people'], 'person')} on "
        f"{count_text(result.summary['rank'], 'saved module')}, from {list_text(shares)}"
        f"{f', without {absent}' * bool(absent)}." + f" Of {len(tested)} that could be tested, "
        f"{(tested == Verdict.REPLICATED).sum()} replicated." * bool(len(tested))
    )
