import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from alois import InputError, MultimodalGRU
from alois.analyses.progression.models.gru_design import Design
from alois.analyses.progression.models.gru_network import Weights, read
from alois.analyses.progression.models.hazard import fit_linear, incidence, onset_periods, periods
from alois.analyses.progression.models.histories import Scale, steps
from alois.stats.validation.metrics import auc

COLUMNS = ["memory", "fluency", "volume", "age"]
MODALITIES = ["cognition", "cognition", "mri", "static"]


def literal_gru(w, u, b, sequence):
    """The equations, for one person and one unit at a time. w, u and b are indexed by gate."""
    h = np.zeros(len(b[0]))
    for x in sequence:
        new = h.copy()
        for j in range(len(h)):
            r = expit(w[0][j] @ x + u[0][j] @ h + b[0][j])
            z = expit(w[1][j] @ x + u[1][j] @ h + b[1][j])
            n = np.tanh(w[2][j] @ x + b[2][j] + r * (u[2][j] @ h))
            new[j] = (1 - z) * n + z * h[j]
        h = new
    return h


def random_network(seed):
    random = np.random.default_rng(seed)
    histories = random.normal(size=(6, 5, 4))
    histories[random.random(histories.shape) < 0.4] = np.nan
    histories[..., 0] = np.cumsum(random.random((6, 5)), axis=1)
    histories[0, :, 3] = np.nan
    design = Design(Scale.fit(histories), np.array([0, 0, 1]), np.array([3, 2]), np.ones(1))
    masks = design.masks(design.encode(histories), fused=True, straight=True)
    return design, histories, Weights(*(m * random.normal(size=m.shape) for m in masks))


@given(st.integers(0, 1000))
def test_the_joined_cell_is_one_literal_gru_for_each_modality(seed):
    design, histories, weights = random_network(seed)
    states = read(weights, design.encode(histories)).states
    w, u, b = (part.reshape(3, 5, -1) for part in weights[:3])
    for number, (units, inputs) in enumerate([np.s_[:3, :8], np.s_[3:, 8:]]):
        given, real = steps(design.scale.apply(histories), design.modality == number)
        primary = w[:, units, inputs], u[:, units, units], b[:, units, 0]
        expected = [literal_gru(*primary, row[kept]) for row, kept in zip(given, real, strict=True)]
        np.testing.assert_allclose(states[units].T, expected, atol=1e-12)


def test_jax_runs_the_same_cell_as_numpy():
    import jax

    design, histories, weights = random_network(0)
    sequences = design.encode(histories)
    compiled = jax.jit(lambda *given: read(*given, jax.numpy, jax.lax.scan))
    for found, expected in zip(compiled(weights, sequences), read(weights, sequences), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("l1", [0, 1])
def test_one_period_is_logistic_regression(l1):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6))
    y = random.random(200) < expit(x[:, 0] - x[:, 1] - 1)
    cut = periods(np.column_stack([np.ones(200), y]), np.ones(1))
    ours = fit_linear(x, cut, l1=8 * l1, l2=8 * (1 - l1))
    gradient = x.T @ (expit(ours.logits(x))[:, 0] - y)
    if l1:  # the conditions that mark the lasso's optimum
        used = ours.slopes != 0
        assert used[:2].all() and not used.all() and (np.abs(gradient[~used]) < 8).all()
        np.testing.assert_allclose(gradient[used], -8 * np.sign(ours.slopes[used]), atol=0.05)
    else:
        theirs = LogisticRegression(C=1 / 8, tol=1e-8).fit(x, y)
        risks = incidence(ours.logits(x)[None])[0]
        np.testing.assert_allclose(risks, theirs.predict_proba(x)[:, 1:], atol=1e-3)


def test_someone_lost_counts_only_for_the_time_followed():
    cut = periods(np.array([[1.5, 0], [1.5, 1], [9, 1], [1, 1]]), np.array([1.0, 2, 3]))
    assert cut.exposure.tolist() == [[1, 0.5, 0], [1, 1, 0], [1, 1, 1], [1, 0, 0]]
    assert cut.events.tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 0], [1, 0, 0]]


@given(seed=st.integers(0, 1000), spread=st.floats(0.01, 30))
def test_the_regression_ends_where_the_gradient_is_zero_even_if_outcomes_are_separable(
    seed, spread
):
    random = np.random.default_rng(seed)
    x = spread * random.normal(size=(80, 3))
    outcomes = np.column_stack([random.uniform(0.1, 3, 80), x[:, 0] > spread * seed / 300])
    cut = periods(outcomes, np.array([1.0, 2, 3, 4]))
    ours = fit_linear(x, cut, primary=np.ones(80, bool), l2=1)
    gradient = (cut.exposure * expit(ours.logits(x)) - cut.events).sum(1) @ x + ours.slopes
    np.testing.assert_allclose(gradient / max(1, spread), 0, atol=0.05)


def test_an_onset_between_visits_is_shared_among_the_periods_that_it_may_lie_in():
    outcomes = np.array([[2.5, 1, 0.5], [1, 1, -1], [2.5, 2, 1]])
    cut = onset_periods(outcomes, np.array([1.0, 2, 3]), np.full(3, 1e-9))
    np.testing.assert_allclose(cut.events, [[0.25, 0.5, 0.25], [0.5, 0, 0], [0, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(cut.exposure, [[1, 0.75, 0.25], [0.5, 0, 0], [1, 0, 0]], atol=1e-6)


def test_incidence_is_that_of_two_racing_exponential_times():
    rates = np.array([0.2, 0.5])
    logits = np.log(np.expm1(rates))[:, None] * np.ones(4)
    expected = np.outer(rates / 0.7, 1 - np.exp(-0.7 * np.arange(1, 5)))
    np.testing.assert_allclose(incidence(logits), expected)


@pytest.fixture(scope="module")
def cohort(trajectories):
    table = trajectories.query("end > 2")
    people, X = MultimodalGRU.stack(table, "subject", "years", COLUMNS, landmark=2)
    ends = table.groupby("subject")[["end", "event"]].first().loc[people]
    return X, ends.to_numpy() - [2, 0]


@pytest.fixture(scope="module")
def model(cohort):
    return MultimodalGRU(MODALITIES, horizons=[1, 3]).fit(*cohort)


def test_it_learns_the_trajectory_on_held_out_people(cohort, model):
    time, event = cohort[1].T
    known = (time >= 3) | (event == 1)
    assert auc(time[known] < 3, model.held_out_risk_[known, 1]) > 0.75


@given(seed=st.integers(0, 1000), visits=st.integers(1, 40))
def test_risk_never_falls_for_any_history(model, seed, visits):
    random = np.random.default_rng(seed)
    X = random.normal(30, 1000, size=(5, visits, 5))
    X[random.random(X.shape) < 0.5] = np.nan
    risks = model.predict_risk(X)
    assert (risks[:, 0] >= 0).all() and (risks[:, 1] >= risks[:, 0]).all() and (risks <= 1).all()


def test_padding_and_order_change_nothing_but_gaps_do(cohort, model):
    X = cohort[0][:20]
    padded = np.concatenate([X, np.full_like(X, np.nan)], axis=1)[:, ::-1]
    np.testing.assert_allclose(model.predict_risk(padded), model.predict_risk(X), atol=1e-12)
    earlier = X.copy()
    earlier[:, 0, 0] -= 3
    assert np.abs(model.predict_risk(earlier) - model.predict_risk(X)).max() > 1e-3


def test_it_works_in_a_pipeline_on_censored_outcomes(cohort):
    def scores(transform):
        network = MultimodalGRU(MODALITIES, horizons=[1, 3], n_members=1)
        return cross_val_score(
            make_pipeline(FunctionTransformer(transform), network), *cohort, cv=2
        )

    assert scores(None).mean() > scores(lambda X: X * [1, 0, 0, 0, 0]).mean() + 0.03


def test_pretraining_teaches_the_two_step_model(cohort):
    X, y = cohort
    few, others = np.s_[:30], np.s_[30:230]
    labels = (y[:, 0] < 3) & (y[:, 1] == 1)

    def states_auc(pretraining):
        network = MultimodalGRU(MODALITIES, horizons=[1, 3], fusion="two_step")
        risks = network.fit(X[few], y[few], pretraining=pretraining).predict_risk(X[230:])
        return auc(labels[230:], risks[:, 1])

    assert states_auc((X[others], labels[others])) > states_auc(None) + 0.03


def test_mistakes_are_named(cohort, model):
    X, y = cohort
    with pytest.raises(InputError, match="each of 4 columns"):
        MultimodalGRU(["a"], horizons=[1]).fit(X, y)
    with pytest.raises(InputError, match="positive and rising"):
        MultimodalGRU(horizons=[2, 1]).fit(X, y)
    with pytest.raises(InputError, match="then 4 measurements"):
        model.predict_risk(X[..., :3])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    results = check_estimator(MultimodalGRU(n_members=1, max_iter=30), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
