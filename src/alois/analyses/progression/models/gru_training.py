"""Training of the network in JAX. No other module imports JAX.

One compiled program runs all the steps of one network. Shapes are padded to a few sizes, and masks
say which weights exist, so every fold, member and ablation of a run reuses that program.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from alois.analyses.progression.models import jax_process
from alois.analyses.progression.models.gru_network import Array, Sequences, Weights, logits, read
from alois.analyses.progression.models.hazard import Periods

BATCH = 128
_MIN_BATCHES = 128  # padding to this many lets most cohorts share one compiled program
_MAX_PADDED_WIDTH = 1024  # values in a row, beyond which that padding would take too much memory


class Batches(NamedTuple):
    """Shuffled rows, cut into batches along the first axis, with people on the last."""

    sequences: Sequences
    exposure: Array
    events: Array
    primary: Array


class Trainer:
    """Holds one set of rows on the device, to train any number of networks on them."""

    def __init__(
        self,
        sequences: Sequences,
        person_periods: Periods,
        primary: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        self._order = random.permutation(len(primary))
        self._count = -(-len(primary) // BATCH)
        visits, inputs, _ = sequences.inputs.shape
        self._inputs, self._latest = _round_up(inputs, 8), _round_up(len(sequences.latest), 8)
        visits = _round_up(visits, 1 << max(0, visits.bit_length() - 3))
        padded = Sequences(
            _pad(sequences.inputs, visits, self._inputs),
            _pad(sequences.present, visits),
            _pad(sequences.latest, self._latest),
        )
        exposure, events = person_periods
        rows = Batches(padded, exposure.T, events.T, primary.astype(float))
        self._batches = jax.tree.map(self._batched, rows)
        if jax_process.usable(jax.devices):
            self._batches = jax.device_put(self._batches)

    def train(
        self,
        start: Weights,
        masks: Weights,
        penalties: Weights,
        row_weights: np.ndarray,
        *,
        steps: int,
        learning_rate: float,
    ) -> Weights:
        """Minimise the weighted log loss plus sum(penalties * weights^2) / 2 by Adam.

        `row_weights` is (heads, rows). A weight whose mask is 0 stays 0.
        """
        scaled = self._batched(row_weights * self._count)
        padded = [self._widened(part) for part in (start, masks, penalties)]
        trained = _trained(*padded, self._batches, scaled, self._count, steps, learning_rate)
        if not all(np.isfinite(part).all() for part in trained):
            raise FloatingPointError("The training of a GRU diverged.")
        return Weights(*(new[:, : old.shape[1]] for new, old in zip(trained, start, strict=True)))

    def _widened(self, weights: Weights) -> Weights:
        wide = weights._replace(
            inputs=_pad(weights.inputs, 0, self._inputs),
            head=_pad(weights.head, 0, sum(weights.fusion.shape) + self._latest),
        )
        return Weights(*(part.astype(np.float32) for part in wide))

    def _batched(self, rows: np.ndarray) -> np.ndarray:
        capacity = 1 << (self._count - 1).bit_length()
        # Spare room is cheap, and saves compiling for each size.
        if rows[..., 0].size <= _MAX_PADDED_WIDTH:
            capacity = max(capacity, _MIN_BATCHES)
        kind = bool if rows.dtype == bool else np.float32
        batches = np.zeros((capacity, *rows.shape[:-1], BATCH), kind)
        for number in range(self._count):
            chosen = self._order[number :: self._count]
            batches[number, ..., : len(chosen)] = rows[..., chosen]
        return batches


def loss(weights: Weights, batch: Batches, row_weights: Array) -> Array:
    """The weighted negative log likelihood of the discrete-time hazards in one batch."""
    memory = read(weights, batch.sequences, jnp, jax.lax.scan)
    log_odds = logits(weights, memory, batch.sequences.latest, batch.primary, jnp)
    log_loss = batch.exposure * jax.nn.softplus(log_odds) - batch.events * log_odds
    return jnp.sum(row_weights[:, None] * log_loss)


def _trained(*arguments: Any) -> Weights:
    if not jax_process.usable(jax.devices):
        return jax_process.in_new_process(_trained, *arguments)
    return Weights(*map(np.asarray, _train(*arguments)))


@partial(jax.jit, compiler_options={"xla_cpu_parallel_codegen_split_count": 1})
def _train(
    start: Weights,
    masks: Weights,
    penalties: Weights,
    batches: Batches,
    row_weights: Array,
    count: int,
    steps: int,
    learning_rate: float,
) -> Weights:
    adam = optax.scale_by_adam()

    def step(number: Array, carried: tuple[Weights, Any]) -> tuple[Weights, Any]:
        weights, moments = carried
        batch = jax.tree.map(lambda part: part[number % count], (batches, row_weights))
        gradients = jax.tree.map(
            lambda gradient, mask, penalty, weight: mask * (gradient + penalty * weight),
            *(jax.grad(loss)(weights, *batch), masks, penalties, weights),
        )
        updates, moments = adam.update(gradients, moments)
        rate = learning_rate * (1 - number / steps)
        weights = jax.tree.map(lambda weight, update: weight - rate * update, weights, updates)
        return weights, moments

    return jax.lax.fori_loop(0, steps, step, (start, adam.init(start)))[0]


def _round_up(size: int, step: int) -> int:
    return max(1, -(-size // step)) * step


def _pad(array: np.ndarray, *sizes: int) -> np.ndarray:
    """Zeros at the ends of the leading axes, up to these sizes."""
    extra = [max(0, size - now) for size, now in zip(sizes, array.shape, strict=False)]
    return np.pad(array, [(0, more) for more in extra + [0] * (array.ndim - len(extra))])
