from dataclasses import replace

import numpy as np

import alois
from alois.simulate.spectra import simulate_spectra
from tests.analyses.staging.conftest import stage
from tests.reports import named, outline_of

PHRASES = {
    "range": "masses outside 3,000 to 15,000",
    "profile": "SNIP algorithm",
    "list": "Each peak list",
    "batch": r"association of batch \(chip\)",
    "within": "only among people of one batch",
    "folds": "fold cross-validation",
    "share": "40% hold-out",
    "replicates": "kept in one fold",
    "paper": "Anyaiwe et al. 2018",
}


def test_the_methods_follow_the_options(fitted):
    assert named(fitted, PHRASES) == {"list", "batch", "within", "folds", "replicates", "paper"}
    cohort = simulate_spectra({"control": 8, "AD": 8}, replicates=1, profiles=True, points=1500)
    options = {"mass_range": "3000,15000", "test_share": 0.4}
    other = stage(cohort.long_table(), cohort.samples, **options)
    assert named(other, PHRASES) == {"range", "profile", "share", "paper"}
    assert named(alois.apply(other, cohort.long_table()), PHRASES) == {"range", "profile"}


def test_each_marker_is_highest_in_the_stage_that_is_named(cohort, known, fitted):
    table = cohort.long_table().merge(known)
    table["share"] = table["intensity"] / table.groupby("sample")["intensity"].transform("sum")
    parts = outline_of(fitted).cards[1].members
    assert parts
    for part in parts:
        mz = float(part.leading[0].name.replace(",", ""))
        near = table[np.isclose(table["mz"], mz, rtol=0.003)].groupby("stage")["share"].sum()
        assert (near / known["stage"].value_counts()).idxmax() == part.view


def test_no_success_is_claimed_if_the_test_within_unbalanced_batches_fails(fitted):
    tests = fitted.tables["shuffle_test"].assign(p=[0.01, 0.4])
    balanced = replace(fitted, tables=fitted.tables | {"shuffle_test": tests})
    assert "better than chance" in outline_of(balanced).findings[0]
    outline = outline_of(replace(balanced, summary=fitted.summary | {"batch_p": 0.01}))
    assert outline.findings[0].startswith("Caution") and "p = 0.40" in outline.findings[0]
    assert "good" not in {badge.tone for badge in outline.cards[0].badges}
    assert "better than chance" in fitted.findings[0]


def test_each_kind_of_error_has_a_table_of_its_own_metrics(fitted):
    (section,) = (one for one in outline_of(fitted).sections if one.title == "Errors and power")
    values = fitted.metrics.query("model == 'default'").set_index("metric")["value"]
    for table, kind in zip(section.blocks, ["two_class", "ordered"], strict=True):
        assert list(table.rows) == ["model", "Type 1 error", "Type 2 error", "Power"]
        power = table.rows.set_index("model")["Power"]["default"]
        assert power.startswith(f"{values[f'{kind}_power']:.2f}")


def test_a_small_level_of_one_of_several_batch_columns_is_not_named(cohort, known, tmp_path):
    is_small = known["patient"].isin(known["patient"].unique()[:6])
    samples = known.assign(site=np.where(is_small, "Quayside", "Northgate"))
    result = stage(cohort.long_table(), samples, batch="site,chip", output=tmp_path / "result")
    assert "Quayside, n (%)" in set(result["cohort"]["summary"])
    assert (tmp_path / "result" / "report.html").read_text().count("Quayside") == 0
