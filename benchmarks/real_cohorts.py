"""The real sets of views that the benchmarks of modules share."""

import numpy as np
import pandas as pd

from benchmarks.measure import real_data

_FILES = {
    "breast_tcga": ("train_{}.csv", "mrna mirna protein"),
    "coread": ("COREAD_CMS13_{}.csv", "gex muts cnv"),
    "abide": ("{}.csv", "thickness area subcortical"),
    "allen_expression": ("{}.csv", "FWM HIP PCx TCx"),
    "acc_tcga": ("{}.csv", "rna mirna_counts copy_number mutations protein"),
    "cll_partial": ("cll_{}.csv", "drugs mutations"),
    "csf_proteomics": ("{}.csv.gz", "proteins"),
    "lcl_counts": ("{}.csv.gz", "counts"),
}
SEVERAL_VIEWS = [name for name, (_, views) in _FILES.items() if " " in views]
_PEOPLE_IN_COLUMNS = ("coread", "cll_partial")
AS_FRAMES = {"orientation": "people-in-rows", "jobs": 1}


def real_views(name):
    """Each view as read, with people in rows."""
    pattern, views = _FILES[name]
    files = {view: real_data() / name / pattern.format(view) for view in views.split()}
    tables = {view: pd.read_csv(file, index_col=0) for view, file in files.items()}
    tables = {v: t.T if name in _PEOPLE_IN_COLUMNS else t for v, t in tables.items()}
    return {view: table.rename(index=str).dropna(how="all") for view, table in tables.items()}


def people_of(views):
    return pd.Index(np.unique(np.concatenate([view.index for view in views.values()])))


def of_people(views, people):
    return {name: view[view.index.isin(people)] for name, view in views.items()}


def log_counts_per_million(counts):
    return np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0))
