"""The real labelled sets that the benchmarks of `predict` share, as options of `alois.predict`."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import real_data

_CSF = "{}.csv.gz", "proteins", "samples.csv"
_COREAD = "COREAD_CMS13_{}.csv", "gex muts cnv", "COREAD_CMS13_subtypes.csv"
_ABIDE = "{}.csv", "thickness area subcortical", "samples.csv"
_ACC = "{}.csv", "rna mirna_counts copy_number mutations protein", "samples.csv"
_ALLEN = "{}.csv", "FWM HIP PCx TCx", "samples.csv"
# The folder and the label; then the pattern of a view's file, the views and the sample table.
SETS = {
    "ad_csf diagnosis": ("{}.csv", "predictors", "diagnosis.csv"),
    "csf_proteomics diagnosis": _CSF,
    "csf_proteomics mmse": _CSF,
    "breast_tcga subtype": ("train_{}.csv", "mrna mirna protein", "train_subtype.csv"),
    "golub label": ("{}.csv.gz", "expression", "labels.csv"),
    "coread cms_label": _COREAD,
    "coread stage": _COREAD,
    "acc_tcga vital_status": _ACC,
    "allen_expression act_demented": _ALLEN,
    "abide diagnosis": _ABIDE,
    "abide age": _ABIDE,
}


def labelled(name):
    (folder, label), (pattern, views, samples) = name.split(), SETS[name]
    return {
        "view": {view: real_data() / folder / pattern.format(view) for view in views.split()},
        "samples": real_data() / folder / samples,
        "label": label,
        "jobs": 1,
    }


def standardised_folds(name, folds):
    """For a peer: each fold's training matrix and classes, and then those of its test people.

    As a user would: intensities are logged, features seen in 70% stay, and gaps get the mean.
    """
    options = labelled(name)
    views = [pd.read_csv(file, index_col=0) for file in options["view"].values()]
    table = pd.get_dummies(pd.concat(views, axis=1), dtype=float).rename(index=str)
    if name.startswith("csf_proteomics"):
        table = np.log2(table.loc[:, table.notna().mean() > 0.7])
    label = pd.read_csv(options["samples"], index_col=0)[options["label"]].rename(index=str)
    people = folds["subject"].astype(str)
    values, truth = table.loc[people].to_numpy(), pd.factorize(label[people])[0]
    for number in folds["fold"].unique():
        test = (folds["fold"] == number).to_numpy()
        scaled = np.nan_to_num(StandardScaler().fit(values[~test]).transform(values))
        yield scaled[~test], truth[~test], scaled[test], truth[test]
