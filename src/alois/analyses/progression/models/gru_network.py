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
    """The network's inputs for a batch of people."""

    inputs: Array  # (visits, inputs, people)
    present: Array  # (visits, units, people): whether the unit's modality was measured
    latest: Array  # (latest, people)


class HiddenState(NamedTuple):
    """The hidden states after the last visit, and products that record their order of change."""

    states: Array  # (units, people)
    products: Array  # (products, people), summed over visits


def cell(weights: Weights, state: Array, inputs: Array, xp: Any = np) -> Array:
    """One step of a GRU (Cho et al. 2014), with the reset gate after the recurrent weights.

    r = sigmoid(W_r x + U_r h + b_r),  z = sigmoid(W_z x + U_z h + b_z)
    h' = z h + (1 - z) tanh(W_n x + b_n + r U_n h)
    """
    units = len(state)
    from_input, from_state = weights.inputs @ inputs + weights.bias, weights.recurrent @ state
    gates = 0.5 + 0.5 * xp.tanh(0.5 * (from_input[: 2 * units] + from_state[: 2 * units]))
    reset, update = gates[:units], gates[units:]
    candidate = xp.tanh(from_input[2 * units :] + reset * from_state[2 * units :])
    return candidate + update * (state - candidate)


def loop(step: Callable[..., Any], state: Any, visits: tuple[Array, ...]) -> tuple[Any, None]:
    """`jax.lax.scan`, for NumPy."""
    for visit in zip(*visits, strict=True):
        state, _ = step(state, visit)
    return state, None


def read(
    weights: Weights, sequences: Sequences, xp: Any = np, scan: Callable[..., Any] = loop
) -> HiddenState:
    """Run the GRUs over the visits. A modality that was never measured keeps a state of zero."""

    def step(memory: HiddenState, visit: tuple[Array, Array]) -> tuple[HiddenState, None]:
        inputs, present = visit
        states = xp.where(present, cell(weights, memory.states, inputs, xp), memory.states)
        left, right = (half @ states for half in xp.split(weights.pairs, 2))
        return HiddenState(states, memory.products + left * right * present.any(0)), None

    units, people = sequences.present.shape[1:]
    sizes = units, len(weights.pairs) // 2
    start = HiddenState(*(xp.zeros((size, people), sequences.inputs.dtype) for size in sizes))
    return scan(step, start, (sequences.inputs, sequences.present))[0]


def logits(
    weights: Weights, memory: HiddenState, latest: Array, primary: Array = 1, xp: Any = np
) -> Array:
    """Log odds of the hazard: (heads, periods, people)."""
    states = memory.states
    features = xp.concatenate([states, xp.tanh(weights.fusion @ states), latest])
    # Splitting the weights, not their product, keeps the compiled gradient vectorised.
    halves = zip(xp.split(weights.head, 2), xp.split(weights.base, 2), strict=True)
    shared, extra = ((head @ features)[:, None] + base for head, base in halves)
    return shared + primary * extra + memory.products.sum(0)
