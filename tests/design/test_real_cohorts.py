import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

import alois


def test_without_an_option_csf_gives_the_disease_module_and_no_site(data):
    folder = data / "csf_proteomics"
    result = alois.modules({"csf": folder / "proteins.csv.gz"}, samples=folder / "samples.csv")
    ywhaz = result.members[result.members["feature"].str.contains("P63104")]
    module = ywhaz["module"][ywhaz["loading"].abs().idxmax()]
    scores = result.scores.set_index("sample")[module]
    ill = pd.read_csv(folder / "samples.csv", index_col=0)["diagnosis"][scores.index] == "AD"
    assert abs(roc_auc_score(ill, scores) - 0.5) > 0.32 and "subtypes" not in result.tables


def test_abides_scores_hide_the_site_and_keep_age(data):
    views = {name: data / "abide" / f"{name}.csv" for name in ("thickness", "subcortical")}
    samples = pd.read_csv(data / "abide" / "samples.csv", dtype={"id": str}).set_index("id")
    result = alois.modules(views, samples=samples, restarts=2)
    scores = result.scores.set_index("sample")
    by_site = [part for _, part in scores.groupby(samples["site"])]
    for test in stats.f_oneway, stats.levene:
        assert test(*by_site).pvalue.min() > 0.01
    assert result.associations.query("covariate == 'age'")["effect"].abs().max() > 0.45
