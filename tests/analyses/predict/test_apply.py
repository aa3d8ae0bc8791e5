import numpy as np
import pandas as pd
import pytest

import alois
from tests.analyses.predict.conftest import figure, predict


@pytest.fixture
def new(clinic):
    return {name: view[view.index > "P0160"] for name, view in clinic.views.items()}


def risks(result, model="default"):
    return result.predictions.query("model == @model").set_index("subject")["p_AD"]


def test_a_saved_model_judges_each_new_person_alone(fitted, clinic, new, tmp_path):
    whole = alois.apply(fitted, view=new, samples=clinic.samples, output=tmp_path / "new")
    assert figure(whole) > 0.8
    fitted.save(tmp_path / "model", report=False)
    few = {name: view[view.index < "P0164"].iloc[::-1, ::-1] for name, view in new.items()}
    found = risks(alois.apply(tmp_path / "model", view=few, samples=clinic.samples))
    pd.testing.assert_series_equal(found, risks(whole)[:3], atol=1e-5)


def test_a_cohort_that_lacks_a_view_gets_the_model_of_the_others(fitted, clinic, new):
    lacking = alois.apply(fitted, view={"csf": new["csf"]}, samples=clinic.samples)
    own = predict({"csf": clinic.views["csf"][:160]}, clinic.samples)
    expected = risks(alois.apply(own, view={"csf": new["csf"]}, samples=clinic.samples))
    pd.testing.assert_series_equal(risks(lacking), expected, atol=1e-5)
    assert lacking.summary["lacking"] == ["mri"]


def test_any_two_of_four_views_serve(clinic):
    csf = clinic.views["csf"]
    views = {f"v{n}": csf.iloc[:, n:16:4] for n in range(4)}
    model = predict({name: view[:160] for name, view in views.items()}, clinic.samples, folds=2)
    applied = alois.apply(
        model, view={n: views[n][160:] for n in ("v0", "v1")}, samples=clinic.samples
    )
    assert figure(applied) > 0.75


def test_the_panels_features_alone_are_enough(clinic):
    mri = clinic.views["mri"]
    model = predict({"mri": mri[:150]}, clinic.samples, max_panel=2)
    whole = alois.apply(model, view={"mri": mri[150:]})
    few = alois.apply(model, view={"mri": mri[150:][model.panel["feature"]]})
    assert set(few.predictions["model"]) == {"panel"}
    pd.testing.assert_series_equal(risks(few, "panel"), risks(whole, "panel"))


def test_training_people_are_not_scored_and_a_failed_row_is_declined(fitted, clinic):
    mri = clinic.views["mri"].copy()
    mri.iloc[-1] = np.linspace(20, 30, 20)
    applied = alois.apply(fitted, view={"mri": mri}, samples=clinic.samples)
    # Among so many of the fit, about one in a hundred who are recognised may be a stranger.
    assert 1 <= (mri.index > "P0160").sum() - applied.summary["scored"] <= 4
    declined = applied.predictions[applied.predictions["declined"]]
    assert declined["subject"].tolist() == [mri.index[-1]] and declined["p_AD"].isna().all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda mri: {"mri": mri * 10}, "same units"),
        (lambda mri: {"pet": mri}, "no view 'pet'"),
        (lambda mri: {"mri": mri.iloc[:, 10:]}, "50% of the model's features"),
    ],
)
def test_other_data_is_refused(fitted, new, change, message):
    with pytest.raises(alois.InputError, match=message):
        alois.apply(fitted, view=change(new["mri"]))
