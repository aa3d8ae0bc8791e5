import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alois
from alois import InputError
from alois.analyses.signatures.preparation import prepare
from alois.core.data.kinds import ViewKind, infer_expression_kind
from alois.core.ledger import Ledger
from benchmarks.accuracy_signatures import recovery


def reads(values, depths=1):
    """Counts with some genes barely expressed."""
    level = np.where(np.arange(values.shape[1]) % 10 == 0, 1e-4, 1)
    means = values.to_numpy() * level * np.reshape(depths, (-1, 1))
    return pd.DataFrame(np.random.default_rng(0).poisson(means), values.index, values.columns)


FORMS = {
    "linear": ("linear", lambda values: values),
    "background subtracted": ("linear", lambda values: values - 60),
    "with zeros": ("linear", lambda values: (values - 60).clip(0)),
    "log2": ("log", np.log2),
    "log10": ("log", np.log10),
    "log ratios": ("log", lambda values: np.log2(values / values.mean())),
    "z-scores": ("log", lambda values: np.log2(values).apply(lambda x: (x - x.mean()) / x.std())),
    "centred and large": ("log", lambda values: 300 * np.log2(values / values.mean())),
    "counts": ("counts", lambda values: reads(values, np.geomspace(1, 20, len(values)))),
    "log counts": ("log", lambda values: np.log2(reads(values) + 1)),
    "a fifth missing": (
        "linear",
        lambda values: values.mask(np.random.default_rng(0).random(values.shape) < 0.2),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_recognised_and_gives_the_signatures(run, study, form):
    scale, change = FORMS[form]
    result = run(data=change(study.values), restarts=6, nmf_rank=2)
    assert result.summary["preparation"]["scale"] == scale
    scores = result.scores.set_index("sample")
    assert np.isfinite(scores).all(axis=None)
    assert recovery(study.scores, scores.filter(like="IC")) > 0.9


def test_logs_and_array_brightness_give_the_same_result(run, fit, study):
    brightness = np.random.default_rng(0).normal(size=(24, 1))
    logged = run(data=np.log2(study.values) + brightness)
    np.testing.assert_allclose(logged.scores.iloc[:, 1:], fit.scores.iloc[:, 1:], atol=0.01)
    assert list(logged.clusters["cluster"]) == list(fit.clusters["cluster"])


def test_small_linear_values_are_not_taken_for_logs():
    random = np.random.default_rng(0)
    mixed = random.gamma(1, 1, (30, 3)) @ random.gamma(1, 1, (3, 500))
    noisy = mixed + random.normal(0, 0.2, mixed.shape)
    for values in (mixed, noisy, random.poisson(30, (30, 500)), random.normal(70, 5, (30, 500))):
        assert infer_expression_kind(values.astype(float)) == "intensity"


def test_a_named_scale_overrules_the_values_unless_they_cannot_be_of_it(run, study):
    named = run(data=np.log2(study.values), scale="linear", method="ica", restarts=4)
    assert named.summary["preparation"]["scale"] == "linear"
    with pytest.raises(InputError, match="negative"):
        run(data=study.values - 200, scale="counts")


def test_ranks_keep_the_signatures_and_serve_a_person_alone(run, study):
    result = run(rank_normal="all", restarts=6, nmf_rank=2)
    assert recovery(study.scores, result.scores.set_index("sample").filter(like="IC")) > 0.85
    alone = alois.apply(result, study.values.iloc[:1]).scores.iloc[0, 1:].astype(float)
    np.testing.assert_allclose(
        alone, result.scores.set_index("sample").loc[study.values.index[0]], atol=0.01
    )


def test_what_is_left_out_is_listed_with_its_reason(study):
    values = reads(study.values).astype("float32")
    values["AFFX-BioB-5_at"] = values["ERCC-00002"] = values.iloc[:, 1]
    values["ERCC1"], values["flat"] = values.iloc[:, 2], np.float32(50)
    values["gappy"] = values.iloc[:5, 3]
    values.iloc[0], values.iloc[1, :400] = 0, np.nan
    ledger = Ledger()
    logs = prepare(values, ViewKind.COUNTS, None, ledger).logs
    reasons = ledger.dropped().groupby(["kind", "reason"])["name"].agg(set)
    assert reasons["feature", "control probe"] == {"AFFX-BioB-5_at", "ERCC-00002"}
    assert reasons["person", "mostly missing, or constant"] == set(values.index[:2])
    assert {"flat", "gappy"} <= reasons["feature", "mostly missing, or constant"]
    assert "ERCC1" in logs
    assert not set(study.values.columns[::10]) & set(logs)
    assert logs.shape == (22, 541)


@pytest.mark.parametrize(("width", "kept"), [(9000, 9000), (12_000, 10_000), (24_000, 12_000)])
def test_the_least_expressed_features_of_a_wide_table_go(width, kept):
    levels = np.linspace(4, 14, width) + np.random.default_rng(0).normal(0, 0.01, (5, width))
    values = pd.DataFrame(levels, dtype="float32").rename(columns=str, index=str)
    logs = prepare(values, ViewKind.LOG, None, Ledger()).logs
    assert logs.shape[1] == kept
    assert logs.columns.astype(int).min() > width - kept - 100


@given(
    seed=st.integers(0, 999),
    unit=st.sampled_from([1e-4, 1, 90, 1e7]),
    shift=st.sampled_from([0, -0.5, -3]),
    missing=st.sampled_from([0, 0.2]),
)
def test_any_table_gives_finite_input_to_both_methods(seed, unit, shift, missing):
    random = np.random.default_rng(seed)
    values = unit * (random.lognormal(0, random.uniform(0.1, 2), (8, 40)) + shift)
    values[random.random(values.shape) < missing] = np.nan
    table = pd.DataFrame(values, dtype="float32").rename(columns=str, index=str)
    logs, normaliser, *_ = prepare(table, infer_expression_kind(values), None, Ledger())
    linear = normaliser.linear(logs.to_numpy())
    assert np.isfinite(logs).all(axis=None)
    assert np.isfinite(linear).all()
    assert linear.min() >= 0
    assert linear.any(axis=1).all()
