"""The network, written once for NumPy (to predict) and JAX (to train). People are the last axis.

The GRUs of all modalities run as one, with zeros in the weights that would join two of them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = Any  # of NumPy or JAX


class Weights(NamedTuple):
    """The three gates (reset, update, candidate) are stacked along the first axis.

    A head reads the states, the fused features and the latest values. Each comes twice: first
    what all landmarks share, then what is added for the landmark that is really used.
    """

    inputs: Array  # (3 units, inputs)
    recurrent: Array  # (3 units, units)
    bias: Array  # (3 units, 1)
    fusion: Array  # (fused, units): features that mix modalities
    pairs: Array  # (2 products, units): mixtures of states, multiplied two by two at every visit
    head: Array  # (2 heads, units + fused + latest)
    base: Array  # (2 heads, periods, 1)


class Sequences(NamedTuple):
    inputs: Array  # (visits, inputs, people)
    present: Array  # (visits, units, people): whether the unit's modality was measured
    latest: Array  # (latest, people)


class Memory(NamedTuple):
    """What is left of the visits. Last states alone cannot tell which modality changed first."""

    states: Array  # (units, people)
    products: Array  # (products, people), summed over visits


def cell(weights: Weights, state: Array, inputs: Array, xp: Any = np) -> Array:
    """One step of a GRU, with the reset gate applied after the recurrent weights."""
    units = len(state)
    drive, recalled = weights.inputs @ inputs + weights.bias, weights.recurrent @ state
    gates = 0.5 + 0.5 * xp.tanh(0.5 * (drive[: 2 * units] + recalled[: 2 * units]))
    reset, update = gates[:units], gates[units:]
    candidate = xp.tanh(drive[2 * units :] + reset * recalled[2 * units :])
    return candidate + update * (state - candidate)


def loop(step: Callable[..., Any], state: Any, visits: tuple[Array, ...]) -> tuple[Any, None]:
    """`jax.lax.scan`, for NumPy."""
    for visit in zip(*visits, strict=True):
        state, _ = step(state, visit)
    return state, None


def read(
    weights: Weights, sequences: Sequences, xp: Any = np, scan: Callable[..., Any] = loop
) -> Memory:
    """A modality that was never measured keeps its state of zero."""

    def step(memory: Memory, visit: tuple[Array, Array]) -> tuple[Memory, None]:
        inputs, present = visit
        states = xp.where(present, cell(weights, memory.states, inputs, xp), memory.states)
        left, right = (half @ states for half in xp.split(weights.pairs, 2))
        return Memory(states, memory.products + left * right * present.any(0)), None

    units, people = sequences.present.shape[1:]
    sizes = units, len(weights.pairs) // 2
    start = Memory(*(xp.zeros((size, people), sequences.inputs.dtype) for size in sizes))
    return scan(step, start, (sequences.inputs, sequences.present))[0]


def logits(weights: Weights, memory: Memory, latest: Array, own: Array = 1, xp: Any = np) -> Array:
    """Log odds of the hazard: (heads, periods, people)."""
    states = memory.states
    features = xp.concatenate([states, xp.tanh(weights.fusion @ states), latest])
    # Splitting the weights, not their product, keeps the compiled gradient vectorised.
    halves = zip(xp.split(weights.head, 2), xp.split(weights.base, 2), strict=True)
    shared, extra = ((head @ features)[:, None] + base for head, base in halves)
    return shared + own * extra + memory.products.sum(0)
