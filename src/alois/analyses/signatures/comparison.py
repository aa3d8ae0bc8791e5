"""The permutation test of the components' scores between the groups."""

import numpy as np
import pandas as pd

from alois.analyses.signatures.groups import Groups
from alois.analyses.signatures.schema import GROUPS
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.study_design import Design
from alois.stats.group_test import auc_from_eta_squared, kruskal_wallis_test
from alois.stats.significance import ALPHA


def compare_components(
    result: ResultData,
    scores: pd.DataFrame,
    groups: Groups | None,
    design: Design,
    ledger: Ledger,
    runner: Runner,
    *,
    rounds: int,
    seed: int,
) -> pd.DataFrame:
    """The test's columns of the table `modules`, with one row for each component.

    The table `groups` and the test's summary are added to `result`.
    """
    table = pd.DataFrame({"module": scores.columns, "p": np.nan, "q": np.nan})
    if groups is None:
        return table
    compared = scores.loc[groups.labels.index].to_numpy()
    clusters = design.clusters_of(design.samples.index.get_indexer(groups.labels.index))
    test = kruskal_wallis_test(
        compared, groups.codes, rounds=rounds, seed=seed, runner=runner, clusters=clusters
    )
    ledger.step("group_test")
    # Of more than two groups, each component is described by the one that it sets most apart.
    most_distinct = (
        np.ones(len(table), int) if groups.case else np.abs(test.auc - 0.5).argmax(axis=0)
    )
    summary = {
        "column": groups.column,
        "sizes": list(groups.sizes.items()),
        "case": groups.case,
        "reference_known": groups.reference_known,
        "rounds": len(test.best_by_chance) + test.exact,
        "exact": test.exact,
        "alpha": ALPHA,
    }
    if groups.case:
        median_null_effect = float(np.median(test.best_by_chance))
        summary["chance_auc"] = auc_from_eta_squared(median_null_effect, *test.sizes.tolist())
        if test.p.min() >= ALPHA and np.abs(test.auc - 0.5).max() == 0.5:
            ledger.note(
                "The groups are too small for this many components: even a perfect separation "
                f"gives p over {ALPHA}. More samples help most; a lower --rank helps a little."
            )
    result.summary["groups"] = summary
    result[GROUPS] = groups.labels.rename_axis("sample").reset_index(name="group")
    # `p` already controls the family-wise error rate, and so the false discovery rate too.
    return table.assign(
        p=test.p,
        q=test.p,
        group=np.array(groups.levels, dtype=object)[most_distinct],
        auc=test.auc[most_distinct, np.arange(len(table))],
        effect=test.effect,
        p_alone=test.p_alone,
    )
