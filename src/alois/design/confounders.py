"""What goes with a label without being the biology, and weights under which it no longer does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from alois.core.ledger import Ledger
from alois.design.batches import batch_labels
from alois.design.covariate_design import design_matrix
from alois.design.study_design import Design
from alois.stats.clusters import cluster_means
from alois.stats.regression.estimates import covariate_basis, residuals

# Of an outcome's variance, beyond its confounders: the usual limit of 10 on variance inflation.
MIN_UNCONFOUNDED_SHARE = 0.1
_STEPS = 40  # of Newton's method, each with one update of the ridges
_RIDGE_RANGE = 0.01, 1e6  # from log odds with a prior SD of 10, to a term that has no effect
_RAKING_ROUNDS = 5  # one column of batches needs one, and crossed columns settle in a few
# Of the weight, in batches that hold every class. With less, too few would be left to score.
_MIN_COMPLETE_SHARE = 0.25
_MIN_WEIGHT = 1e-3  # of the mean in a class, so that nobody drops out of a fit altogether


@dataclass(frozen=True)
class Confounders:
    """What accuracy is conditional on. Each array has a row for each sample."""

    terms: dict[str, np.ndarray] = field(default_factory=dict)  # matrices, by name
    batches: Sequence[np.ndarray] = ()  # for each column of batches, their numbers from 0

    @classmethod
    def of(
        cls, design: Design, views: Iterable[np.ndarray] = (), spared: Iterable[str] = ()
    ) -> "Confounders":
        """The design's batches and covariates, with missing values estimated from the `views`."""
        covariates = design.coding(sorted(set(design.adjusted) - set(spared)))
        matrix = design_matrix(covariates, design.samples, Ledger(), views)
        terms, start = {}, 1
        for covariate in covariates:
            columns = matrix[:, start : (start := start + covariate.width)]
            if covariate.levels:  # a ridge must treat the reference like the other levels
                others = columns[:, : len(covariate.levels) - 1]
                terms[covariate.name] = np.c_[-others.sum(axis=1), columns]
            else:
                terms[covariate.name] = covariate_basis(columns) * np.sqrt(len(columns))
        names = [[*one.within, one.name] for one in covariates if one.is_batch]
        batches = [pd.factorize(batch_labels(design.samples, columns))[0] for columns in names]
        return cls({}, batches).with_terms(terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def with_terms(self, terms: dict[str, np.ndarray]) -> "Confounders":
        """The same with further terms, apart from those that are alike in everyone."""
        varying = {n: x.astype(float) for n, x in terms.items() if (x != x[:1]).any()}
        return Confounders(self.terms | varying, self.batches)

    def of_rows(self, rows: np.ndarray) -> "Confounders":
        """The confounders of some samples."""
        terms = {name: x[rows] for name, x in self.terms.items()}
        return Confounders({}, [batch[rows] for batch in self.batches]).with_terms(terms)

    def of_cases(self, case: np.ndarray) -> "Confounders":
        """The confounders of people, from each sample's number. A set of batches counts as one."""
        terms = {name: cluster_means(x, case) for name, x in self.terms.items()}
        sets = (pd.Series(batch).groupby(case).agg(frozenset) for batch in self.batches)
        return Confounders(terms, [pd.factorize(batch)[0] for batch in sets])

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """The residuals of a least-squares regression on all terms."""
        if not self.terms:
            return values
        return residuals(values, covariate_basis(np.hstack([*self.terms.values()])))

    def determining(self, outcome: np.ndarray) -> list[str]:
        """The terms that nearly determine a column of `outcome`, alone or else together, if any."""

        def determine(names: list[str]) -> bool:
            basis = covariate_basis(np.hstack([self.terms[name] for name in names]))
            degrees = max(len(outcome) - basis.shape[1] - 1, 1)
            left = np.square(residuals(outcome, basis)).sum(axis=0) / degrees
            return bool((left < MIN_UNCONFOUNDED_SHARE * outcome.var(axis=0, ddof=1)).any())

        if not (self.terms and determine(list(self.terms))):
            return []
        return [name for name in self.terms if determine([name])] or list(self.terms)

    def summary(self, design: Design, label: str, outcome: np.ndarray) -> dict[str, Any]:
        """The design's summary, with what the accuracy of predicting a label is conditional on."""
        return (
            design.summary()
            | {"confounders": list(self.terms)}
            | confounding({label: (self, outcome)})
        )

    def overlap_weights(self, classes: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Weights under which the confounders say nothing of the class (Li and Li 2019).

        With e_k a sample's probability of class k given its confounders, a sample of class y has a
        weight of (1 / e_y) / sum(1 / e_k). A site with one class alone thus counts for next to
        nothing. Each class keeps its total of `weight`.
        """
        classes = np.unique(classes, return_inverse=True)[1]
        if not (self.terms and classes.any()):
            return np.ones(len(classes))
        members = np.eye(classes.max() + 1)[classes]
        if members.shape[1] == 2:
            second = self._propensity(members[:, 1], weight)
            propensity = np.c_[1 - second, second]
        else:
            propensity = np.column_stack([self._propensity(one, weight) for one in members.T])
        inverse = 1 / propensity.clip(1e-9)
        overlap = (inverse * members).sum(axis=1) / inverse.sum(axis=1)
        return _rescaled(overlap, classes, weight)

    def test_weights(self, classes: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The overlap weights, raked until every batch has the same share of each class.

        The ridge draws the share of cases in a small batch towards the cohort's. That suits
        training, but a feature that tells the batch would score above chance on what it leaves.
        """
        overlap = self.overlap_weights(classes, weight)
        classes = np.unique(classes, return_inverse=True)[1]
        if not (self.batches and classes.any()):
            return overlap
        for batch in list(self.batches) * _RAKING_ROUNDS:
            totals = np.zeros((batch.max() + 1, classes.max() + 1))
            np.add.at(totals, (batch, classes), overlap * weight)
            is_complete = totals.min(axis=1) > 0
            if weight @ is_complete[batch] >= _MIN_COMPLETE_SHARE * weight.sum():
                inverse = np.divide(1, totals, where=totals > 0, out=np.ones_like(totals))
                shares = is_complete[:, None] * inverse / inverse.sum(axis=1, keepdims=True)
                overlap = overlap * shares[batch, classes]
        return _rescaled(overlap, classes, weight)

    def _propensity(self, member: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Logistic regression, with each term's ridge at its greatest evidence (MacKay 1992).

        Dozens of small sites then cost no precision unless they do differ in their cases.
        """
        widths = [1, *(x.shape[1] for x in self.terms.values())]
        term = np.repeat(np.arange(len(widths)), widths)
        matrix = np.column_stack(
            [np.ones(len(member)), *(x - x.mean(0) for x in self.terms.values())]
        )
        coefficients, ridges = np.zeros(len(term)), np.ones(len(widths))
        coefficients[0] = logit(np.average(member, weights=weight))
        for _ in range(_STEPS):
            ridges[0], probability = _RIDGE_RANGE[0], expit(matrix @ coefficients)
            information = (matrix.T * (weight * probability * (1 - probability))) @ matrix
            covariance = np.linalg.inv(information + np.diag(ridges[term]))
            gradient = matrix.T @ (weight * (member - probability)) - ridges[term] * coefficients
            step = covariance @ gradient
            coefficients += step / max(1, np.abs(step).max())  # a full step may overshoot
            degrees = np.bincount(term, 1 - ridges[term] * covariance.diagonal())
            ridges = np.clip(degrees / (np.bincount(term, coefficients**2) + 1e-12), *_RIDGE_RANGE)
        return np.asarray(expit(matrix @ coefficients))


def confounding(outcomes: Mapping[str, tuple[Confounders, np.ndarray]]) -> dict[str, Any]:
    """For a summary: what determines each outcome, and those with some groups that it does not."""
    terms = {
        name: confounders.determining(values) for name, (confounders, values) in outcomes.items()
    }
    partly = [
        name
        for name, (confounders, values) in outcomes.items()
        if terms[name] and not all(confounders.determining(column[:, None]) for column in values.T)
    ]
    return {"confounded": {name: terms[name] for name in terms if terms[name]}, "partly": partly}


def _rescaled(overlap: np.ndarray, classes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    means = np.bincount(classes, overlap * weight) / np.bincount(classes, weight)
    return np.maximum(overlap / means[classes], _MIN_WEIGHT)
