"""The sentences that open a report of signatures."""

from typing import Any

import pandas as pd

from alois.analyses.signatures.schema import CLUSTERS, GENES
from alois.core.plurals import count_text
from alois.interpret.schema import MODULES
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, number_text, p_text

METHOD_NAMES = {"ica": "ICA", "nsnmf": "nsNMF"}


def findings(result: PublicResult) -> list[str]:
    """The findings: first the test of the groups, if any, and then what was fitted."""
    opening = _transfer(result) if result.applied else _fit_summary(result)
    if "groups" not in result.summary:
        return [opening]
    return [*_separation(result), *_replication(result), *_genes(result), opening]


def ranked(result: PublicResult) -> pd.DataFrame:
    """The components, the best separation of the groups first."""
    return result[MODULES].sort_values(["p", "effect"], ascending=[True, False])


def difference(row: Any, test: dict[str, Any]) -> str:
    """How one component differs between the groups, such as "higher in AD (AUC 0.91, p = 0.01)"."""
    side, auc = ("higher", row.auc) if row.auc >= 0.5 else ("lower", 1 - row.auc)
    against = "" if test["case"] else " against the rest"
    return f"{side} in {row.group} (AUC {auc:.2f}{against}, permutation p = {p_text(row.p)})"


def _fit_summary(result: PublicResult) -> str:
    modules, prepared = result[MODULES], result.summary["preparation"]
    parts = []
    if ica := result.summary.get("ica"):
        stable = (modules["stability"][modules["method"] == "ica"] >= ica["stable_from"]).sum()
        parts.append(f"ICA gave {count_text(ica['rank'], 'component')} ({stable} stable)")
    if nmf := result.summary.get("nsnmf"):
        sizes = result[CLUSTERS]["cluster"].value_counts()
        parts.append(
            f"nsNMF gave {count_text(nmf['rank'], 'metagene')}, which split the samples "
            f"into clusters of {list_text(f'{size:,}' for size in sizes)}"
        )
    visits = result.summary.get("visits")
    people = f" of {count_text(visits['people'], 'person')}" if visits else ""
    size = f"{prepared['people']:,} samples{people} and {prepared['features']:,} features"
    return f"In {size}, {' and '.join(parts)}."


def _transfer(result: PublicResult) -> str:
    transfer = result.summary["transfer"]
    return (
        f"{count_text(len(result[MODULES]), 'saved signature')} scored "
        f"{count_text(transfer['people'], 'sample')}, through "
        f"{count_text(transfer['matched'], transfer['by'])} "
        f"({transfer['coverage']:.0%} of the fit's)."
    )


def _separation(result: PublicResult) -> list[str]:
    test, table = result.summary["groups"], ranked(result)
    best, significant = next(table.itertuples()), table[table["p"] < test["alpha"]]
    names = [name for name, _ in test["sizes"]]
    who = f"{names[1]} from {names[0]}" if test["case"] else f"the groups of '{test['column']}'"
    chance = ""
    if test["case"]:
        auc = test["chance_auc"]
        chance = f" With shuffled groups, the best typically has an AUC of {auc:.2f}."
    if significant.empty:
        return [
            f"No signature separates {who} beyond chance. The best of {len(table)}, {best.module}, "
            f"is {difference(best, test)}.{chance}"
        ]
    rest = significant.iloc[1:]
    sides = rest["auc"].ge(0.5).map({True: "higher in ", False: "lower in "}) + rest["group"]
    others = "; ".join(
        f"{list_text(names, 6)} ({side})"
        for side, names in rest["module"].groupby(sides, sort=False)
    )
    also = f" So {'does' if len(significant) == 2 else 'do'} {others}." if others else ""
    return [
        f"{best.module} separates {who}: it is {difference(best, test)}.{also} "
        f"The p-value allows for picking the best of {len(table)}.{chance}"
    ]


def _replication(result: PublicResult) -> list[str]:
    """The fit named its best component beforehand, so here it needs no allowance for a search."""
    modules, test = result[MODULES], result.summary["groups"]
    if not (result.applied and test["case"] and result.summary["transfer"]["fitted_case"]):
        return []
    modules = modules.assign(distance=(modules["fitted_auc"] - 0.5).abs())
    row = next(modules.sort_values(["fitted_p", "distance"], ascending=[True, False]).itertuples())
    auc = row.auc if row.fitted_auc >= 0.5 else 1 - row.auc
    return [
        f"The fit's best signature, {row.module}, had an AUC of {0.5 + row.distance:.2f} there. In "
        f"the same direction it has {auc:.2f} here (p = {p_text(row.p_alone)}, for it alone)."
    ]


def _genes(result: PublicResult) -> list[str]:
    if "genes" not in result.summary or result[GENES].empty:
        return []
    lists, genes, test = result.summary["genes"], result[GENES], result.summary["groups"]
    modules = ranked(result).set_index("module").loc[lists["modules"]]
    up = int((genes["direction"] == "up").sum())
    split = f"{up:,} up and {len(genes) - up:,} down in {test['case']}" if test["case"] else ""
    text = (
        f"{list_text(modules.index, 8)} {'gives' if len(modules) == 1 else 'give'} "
        f"{count_text(lists['union'], 'gene')}{split and ': '}{split}."
    )
    if modules["method"].nunique() == 2:
        text += (
            f" ICA has {lists['ica']:,}, nsNMF {lists['nsnmf']:,} and both {lists['shared']:,}, "
            f"where unrelated lists would share {number_text(lists['expected'], 2)}."
        )
    if len(failed := modules.index[modules["p"] >= test["alpha"]]):
        text += f" {list_text(failed)} did not pass the test, so those genes are only leads."
    return [text]
