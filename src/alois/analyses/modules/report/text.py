"""What a result of modules says, in plain words."""

import pandas as pd

from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.interpret.inference.replication import REPLICATED, UNTESTED
from alois.report.wording import list_text
from alois.stats.significance import ALPHA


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
    # To lie in one view is no fault: such a module is only not called shared.
    doubted = modules[~modules["flag"].str.fullmatch("(one view: [^;]*)?")]
    if flagged := [f"{row.module} ({row.flag})" for row in doubted.itertuples()]:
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


def applied(result: ResultData) -> str:
    coverage = result.tables["coverage"]
    shares = [f"{row.share:.0%} of {row.view}" for row in coverage.itertuples() if row.found]
    absent = list_text(coverage["view"][coverage["found"] == 0])
    verdicts = result.tables.get("replication", pd.DataFrame({"verdict": []}))["verdict"]
    tested = verdicts[verdicts != UNTESTED]
    return (
        f"Scored {count_text(result.summary['people'], 'person')} on "
        f"{count_text(result.summary['rank'], 'saved module')}, from {list_text(shares)}"
        f"{f', without {absent}' * bool(absent)}."
        + f" Of {len(tested)} that could be tested, {(tested == REPLICATED).sum()} replicated."
        * bool(len(tested))
    )
