"""MOFA, as its documentation suggests running it."""

import contextlib
import io
import sys

import numpy as np
import pandas as pd
from mofapy2.run.entry_point import entry_point


def mofa_loadings(views, rank, seed=0):
    """Factors by features."""
    return np.vstack(_fitted(views, rank, seed).nodes["W"].getExpectation()).T


def mofa_scores(views, rank, seed=0):
    """People by factors."""
    return _fitted(views, rank, seed).nodes["Z"].getExpectation()


def mofa_predictions(views, rank, seed=0):
    """Every cell of each view, in the view's own units."""
    nodes = _fitted(views, rank, seed).nodes
    scores, loadings = nodes["Z"].getExpectation(), nodes["W"].getExpectation()
    return {
        name: pd.DataFrame(scores @ own.T, *view.axes) * view.std() + view.mean()
        for (name, view), own in zip(views.items(), loadings, strict=True)
    }


def _fitted(views, rank, seed):
    """The model of the standardised views, with Gaussian likelihoods."""
    scaled = [[((view - view.mean()) / view.std()).to_numpy()] for view in views.values()]
    with contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_options(scale_views=False)
        model.set_data_matrix(scaled, likelihoods=["gaussian"] * len(scaled))
        model.set_model_options(factors=rank, spikeslab_weights=True, ard_weights=True)
        model.set_train_options(convergence_mode="fast", seed=seed, verbose=False)
        model.build()
        model.run()
    return model.model


if __name__ == "__main__":  # a user's script: RANK, then a CSV file for each view
    tables = {file: pd.read_csv(file, index_col=0) for file in sys.argv[2:]}
    joined = pd.concat(tables, axis=1)
    mofa_loadings({file: joined[file] for file in tables}, int(sys.argv[1]))
