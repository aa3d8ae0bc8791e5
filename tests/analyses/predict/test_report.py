import re
from dataclasses import replace

import alois
from tests.analyses.predict.conftest import predict
from tests.reports import methods_of, named, outline_of

PHRASES = {
    "logs": "log2-transformed",
    "outliers": "for outliers|as outliers",
    "adjustment": "adjusted for age",
    "classes": "ridge logistic regression",
    "modules": "sparse factor analysis",
    "views": "each view alone",
    "yardstick": "the yardstick",
    "batch": r"association of batch \(site\)",
    "within": "only among people of one batch",
    "held out": "held out in turn",
    "tested": "known label",
}


def test_the_methods_follow_the_options(clinic, fitted):
    usual = {"logs", "outliers", "classes", "views", "yardstick", "batch", "within", "held out"}
    assert named(fitted, PHRASES) == usual
    options = {"adjust": "age", "keep_outliers": True, "modules": 1, "folds": 2, "batch": "none"}
    other = predict({"mri": clinic.views["mri"][:60]}, clinic.samples, "MMSE", **options)
    assert named(other, PHRASES) == {"adjustment", "modules"}


def test_the_methods_of_apply_name_only_the_views_that_were_given(clinic, fitted):
    new = alois.apply(fitted, view={"mri": clinic.views["mri"][-40:]})
    assert named(new, PHRASES) == {"outliers"}
    assert "mri" in methods_of(new) and "csf" not in methods_of(new)
    known = alois.apply(fitted, view={"csf": clinic.views["csf"][-40:]}, samples=clinic.samples)
    assert named(known, PHRASES) == {"logs", "outliers", "tested"}


def test_the_panels_directions_are_those_of_the_data(clinic, fitted):
    """Its strongest features; a weak one may lean against the others."""
    number = predict({"mri": clinic.views["mri"][:90]}, clinic.samples, "MMSE", folds=2)
    for result, label in (fitted, "diagnosis"), (number, "MMSE"):
        truth, card = clinic.samples[label], outline_of(result).cards[1]
        for part in card.members:
            first = part.leading[0]
            target = (
                truth if label == "MMSE" else truth == (first.detail or card.key.split()[6][:-1])
            )
            r = clinic.views[part.view][first.name].corr(target.astype(float), "spearman")
            assert (first.direction == "up") == (r > 0)
        assert sum(part.count_in_view for part in card.members) == len(result.panel)


def test_one_persons_prediction_stays_off_the_page(clinic, fitted):
    one = alois.apply(fitted, view={"csf": clinic.views["csf"][-1:]}, samples=clinic.samples)
    outline = outline_of(one)
    assert not (outline.cards or outline.sections)
    assert not any(stage in " ".join(outline.findings) for stage in fitted.model["stages"])
    assert len(one.predictions) and len(one.metrics)


def test_the_methods_give_the_classes_and_a_rule_that_yields_the_panels_size(fitted):
    text, sizes = methods_of(fitted), fitted.summary["stage_sizes"]
    assert f"The label was diagnosis, with the classes control (n = {sizes[0]}) and AD" in text
    step = next(step for step in fitted.steps if step["step"] == "panel")
    least = float(re.search(r"a panel had to score (0\.\d+)", text)[1])
    reaching = [size for size, score in step["scores"] if score >= least - 0.0005]
    assert len(fitted.panel) == min(reaching, default=step["scores"][-1][0])


def test_a_model_that_loses_to_its_yardstick_is_not_all_green(fitted):
    worse = fitted.comparisons.assign(value=-0.1, low=-0.15, high=-0.05)
    card = outline_of(replace(fitted, tables=fitted.tables | {"comparisons": worse})).cards[0]
    assert ("Worse than the yardstick", "doubt") in card.badges
