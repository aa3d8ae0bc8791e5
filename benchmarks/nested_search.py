"""The peer of `predict`: its nested search, written with scikit-learn."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import ElasticNetCV, LogisticRegressionCV, RidgeCV

from alois.supervised.paths import INNER_FOLDS, RIDGE_STEPS, SPARSE_STEPS


def peer_predictions(known, truth, new, solver="saga"):
    """New rows x outputs for a ridge, an elastic net and a forest, on grids like ours.

    With the solver `liblinear`, which is quicker, the sparse model of two classes is the lasso.
    """
    n, classes = len(known), truth.dtype.kind != "f"
    ridges = np.linalg.norm(known, 2) ** 2 / n * RIDGE_STEPS
    if not classes:
        models = {
            "ridge": RidgeCV(n * ridges),
            "lasso": ElasticNetCV(l1_ratio=2 / 3, alphas=len(SPARSE_STEPS), eps=0.01),
            "forest": RandomForestRegressor(300, max_features=1 / 3, min_samples_split=5),
        }
    else:
        target = truth[:, None] == np.unique(truth)
        balanced = (target - 1 / target.shape[1]) / (target @ target.sum(0))[:, None]
        lassos = np.abs(known.T @ balanced).max() / target.shape[1] * SPARSE_STEPS
        solver = solver if target.shape[1] == 2 else "saga"
        ratio = 2 / 3 if solver == "saga" else 1
        search = {"cv": INNER_FOLDS, "scoring": "neg_log_loss", "class_weight": "balanced"}
        models = {
            "ridge": LogisticRegressionCV(Cs=1 / (n * ridges), l1_ratios=[0], **search),
            "lasso": LogisticRegressionCV(
                Cs=ratio / (n * lassos), l1_ratios=[ratio], solver=solver, tol=1e-3, **search
            ),
            "forest": RandomForestClassifier(300, class_weight="balanced_subsample"),
        }
    np.random.seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fitted = {name: model.fit(known, truth) for name, model in models.items()}
    return {
        n: m.predict_proba(new) if classes else m.predict(new)[:, None] for n, m in fitted.items()
    }
