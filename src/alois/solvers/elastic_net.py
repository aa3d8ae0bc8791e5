"""Multinomial logistic regression under many elastic-net penalties at once."""

from typing import NamedTuple

import numpy as np


class LinearModels(NamedTuple):
    coefficients: np.ndarray  # classes x penalties x features
    intercepts: np.ndarray  # classes x penalties

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Penalties x rows x classes."""
        logits = self.coefficients @ features.T + self.intercepts[..., None]
        return _softmax(logits.astype(float)).transpose(1, 2, 0)


def fit_elastic_nets(
    features: np.ndarray,
    labels: np.ndarray,
    weight: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    *,
    max_iter: int = 300,
    tol: float = 1e-3,
) -> LinearModels:
    """Minimise the weighted mean log loss + l1 |W|_1 + l2 |W|^2 / 2, for each pair of penalties.

    Accelerated proximal gradient, with every penalty in one matrix product. It stops when no
    parameter's gradient, net of its penalty, exceeds `tol`.
    """
    share = (weight / weight.sum()).astype(np.float32)
    centre = share @ features
    design = np.column_stack([features - centre, np.ones(len(labels))]).astype(np.float32)
    n_classes, width = labels.max() + 1, design.shape[1]
    target = (labels == np.arange(n_classes)[:, None, None]).astype(np.float32)
    step = np.float32(2 / _largest_eigenvalue(design, share))  # the softmax curves by 1/2 at most
    penalised = np.append(np.ones(width - 1), 0)
    threshold = (step * np.outer(l1, penalised)).astype(np.float32)
    shrink = (1 / (1 + step * np.outer(l2, penalised))).astype(np.float32)
    current = ahead = np.zeros((n_classes, len(l1), width), np.float32)
    age = np.zeros(len(l1), np.float32)
    for _ in range(max_iter):
        logits = (ahead.reshape(-1, width) @ design.T).reshape(n_classes, len(l1), -1)
        error = (_softmax(logits) - target) * (step * share)
        moved = ahead - (error.reshape(-1, len(labels)) @ design).reshape(ahead.shape)
        moved = (moved - np.minimum(np.maximum(moved, -threshold), threshold)) * shrink
        progress, descent = moved - current, moved - ahead
        # Momentum starts afresh for any penalty that it has carried uphill.
        age = np.where(np.einsum("cpf,cpf->p", progress, descent) < 0, 0, age + 1)
        current, ahead = moved, moved + (age / (age + 3))[:, None] * progress
        if np.abs(descent).max() < tol * step:
            break
    coefficients = current[..., :-1].astype(float)
    return LinearModels(coefficients, current[..., -1] - coefficients @ centre)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)


def _largest_eigenvalue(design: np.ndarray, share: np.ndarray) -> float:
    """Of the weighted second moments, by power iteration, with a margin for its error."""
    vector = np.random.default_rng(0).standard_normal(design.shape[1:]).astype(np.float32)
    for _ in range(30):
        vector = (share * (design @ (vector / np.linalg.norm(vector)))) @ design
    return 1.05 * float(np.linalg.norm(vector))
