"""The architecture of a multi-modal GRU, and the ways to train it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from alois.analyses.progression.models.gru_network import Sequences, Weights, logits, read
from alois.analyses.progression.models.gru_training import BATCH, Trainer
from alois.analyses.progression.models.hazard import Periods, fit_linear, incidence
from alois.analyses.progression.models.histories import (
    Examples,
    Scale,
    context,
    last_values,
    slope_penalties,
    stacked,
    steps,
)
from alois.core.data.visits import Cause

_FUSION_UNITS = 6  # hidden units of the layer that joins the modalities
_PRODUCTS = 4  # products of hidden states, which let modalities interact at each visit
_CONTEXT_FEATURES = 2  # the columns of `context`
_BLOCK_SIZE = 4096  # people predicted at a time


class Design(NamedTuple):
    """The network's architecture. It has an output head a modality, or uses the first if fused."""

    scale: Scale
    modality: np.ndarray  # the number of each column's modality
    units: np.ndarray  # of each modality
    edges: np.ndarray  # where the periods end

    def encode(self, histories: np.ndarray) -> Sequences:
        """The histories as the network's input sequences."""
        scaled = self.scale.apply(histories)
        parts = [steps(scaled, self.modality == number) for number in range(len(self.units))]
        inputs = np.concatenate([inputs for inputs, _ in parts], axis=-1).transpose(1, 2, 0)
        present = np.array([present for _, present in parts]).transpose(2, 0, 1)
        used = np.any(present.reshape(len(present), -1), axis=1).ravel()
        used[0] |= not used.any()
        latest = np.column_stack([np.nan_to_num(last_values(scaled.values)), context(scaled)])
        return Sequences(inputs[used], present[used].repeat(self.units, axis=1), latest.T)

    def masks(self, sequences: Sequences, *, fused: bool, straight: bool) -> Weights:
        """1 for each weight that exists. `straight` lets the heads see the latest values."""
        heads, widths = len(self.units), 3 * np.bincount(self.modality) + 2
        inputs = block_diag(*map(np.ones, zip(self.units, widths, strict=True)))
        inputs *= sequences.inputs.any(axis=(0, 2))  # what never occurs cannot be learned
        recurrent = block_diag(*(np.ones((units, units)) for units in self.units))
        identity = np.eye(heads)
        head = np.column_stack(
            [
                identity.repeat(self.units, axis=1),
                np.zeros((heads, _FUSION_UNITS)),
                identity[:, self.modality] * straight,
                np.full((heads, _CONTEXT_FEATURES), straight),
            ]
        )
        if fused:
            head = identity[:, :1] * np.ones_like(head)
        return Weights(
            inputs=np.tile(inputs, (3, 1)),
            recurrent=np.tile(recurrent, (3, 1)),
            bias=np.ones((3 * len(recurrent), 1)),
            fusion=np.full((_FUSION_UNITS, len(recurrent)), float(fused)),
            pairs=np.full((2 * _PRODUCTS, len(recurrent)), float(fused)),
            head=np.tile(head, (2, 1)),
            base=np.ones((2 * heads, len(self.edges), 1)),
        )

    def penalties(self, masks: Weights, alpha: float) -> Weights:
        """The L2 penalty of each weight. The loss is a sum, so more people outweigh it."""
        heads, states = len(self.units), self.units.sum() + _FUSION_UNITS
        head = np.full(masks.head.shape, 100.0)  # the real landmark departs only on strong evidence
        head[:heads] = [*[10] * states, *slope_penalties(self.scale), *[1] * _CONTEXT_FEATURES]
        base = np.repeat([0.0, 2.0], heads)[:, None, None]
        ridges = Weights(inputs=3, recurrent=3, bias=0.3, fusion=10, pairs=10, head=head, base=base)
        return Weights(*(alpha * ridge * mask for ridge, mask in zip(ridges, masks, strict=True)))

    def start(
        self, masks: Weights, person_periods: Periods, random: np.random.Generator
    ) -> Weights:
        """Random initial weights."""
        head = np.zeros(masks.head.shape)
        head[: len(self.units), : self.units.sum() + _FUSION_UNITS] = 0.1
        fan_in = np.maximum(masks.inputs.sum(1, keepdims=True), 12)
        deviations = Weights(0.7 / np.sqrt(fan_in), 0.3, 0, 0.3, 0.1, head, 0)
        drawn = [
            m * s * random.normal(size=m.shape) for m, s in zip(masks, deviations, strict=True)
        ]
        return Weights(*drawn)._replace(base=self.base(person_periods))

    def base(self, person_periods: Periods) -> np.ndarray:
        """The initial intercepts: the log odds of each period's marginal hazard."""
        is_shared = np.repeat([1.0, 0.0], len(self.units))
        return is_shared[:, None, None] * person_periods.base_logits()[:, None]


class Networks(NamedTuple):
    """Trained networks of one design, as plain arrays. Using them needs only NumPy."""

    design: Design
    members: Weights  # each array has the members and then the causes on new first axes
    reported: np.ndarray  # the periods that end at a horizon

    def member_risks(self, histories: np.ndarray) -> np.ndarray:
        """The cumulative incidences, as (members, causes, heads, people, horizons)."""
        blocks = np.array_split(histories, -(-len(histories) // _BLOCK_SIZE))
        return np.concatenate([self._risks(self.design.encode(block)) for block in blocks], axis=3)

    def risk(self, histories: np.ndarray) -> np.ndarray:
        """The fused head's cumulative incidences, averaged over the members."""
        return self.member_risks(histories)[:, :, 0].mean(0)

    def _risks(self, sequences: Sequences) -> np.ndarray:
        def log_odds(member: int, cause: int) -> np.ndarray:
            weights = Weights(*(part[member, cause] for part in self.members))
            return logits(weights, read(weights, sequences), sequences.latest).swapaxes(1, 2)

        members, causes = map(range, self.members.head.shape[:2])
        risks = [incidence(np.array([log_odds(m, cause) for cause in causes])) for m in members]
        return np.array(risks)[..., self.reported]


class Schedule(NamedTuple):
    """The optimiser's settings. `alpha` multiplies every penalty."""

    alpha: float
    learning_rate: float
    steps: int | None

    def steps_for(self, rows: int) -> int:
        """The number of Adam steps: by default three epochs, and at least 100."""
        return self.steps or max(100, 3 * rows // BATCH)


def fit_members(
    design: Design,
    examples: Examples,
    shown: np.ndarray,
    schedule: Schedule,
    random: np.random.Generator,
    *,
    fused: bool,
) -> list[Weights]:
    """Train an ensemble, with a network for each cause and each row of the mask `shown`."""
    sequences = design.encode(examples.histories)
    masks = design.masks(sequences, fused=fused, straight=True)
    penalties = design.penalties(masks, schedule.alpha)
    heads = np.arange(len(design.units))[:, None]
    in_use = heads == 0 if fused else heads >= 0

    def trained(person_periods: Periods) -> list[Weights]:
        trainer = Trainer(sequences, person_periods, examples.primary, random)
        return [
            trainer.train(
                design.start(masks, person_periods.take(rows), random),
                masks,
                penalties,
                in_use * rows / rows.mean(),
                steps=schedule.steps_for(len(rows)),
                learning_rate=schedule.learning_rate,
            )
            for rows in shown
        ]

    by_cause = [trained(examples.periods(design.edges, cause)) for cause in examples.causes]
    return [stacked(member) for member in zip(*by_cause, strict=True)]


def fit_two_steps(
    design: Design,
    examples: Examples,
    cause: Cause,
    pretraining: tuple[np.ndarray, np.ndarray] | None,
    schedule: Schedule,
    random: np.random.Generator,
) -> Weights:
    """Each GRU learns a cause alone, from those who have its modality. L1 regression fuses them.

    `pretraining` holds histories of other people, and whether each is a case or a control.
    """
    histories, person_periods = examples.histories, examples.periods(design.edges, cause)
    both = person_periods
    if pretraining is not None and cause == Cause.EVENT:
        # Their label stands in the first period, so that one program serves both stages.
        first = np.eye(len(design.edges))[np.zeros(len(pretraining[1]), dtype=int)]
        labels = Periods(first, first * pretraining[1][:, None])
        both = Periods(*map(np.concatenate, zip(person_periods, labels, strict=True)))
        histories = _joined(histories, pretraining[0])
    sequences = design.encode(histories)
    main = np.arange(len(histories)) < len(examples.histories)
    trainer = Trainer(sequences, both, np.zeros(len(main), dtype=bool), random)
    masks = design.masks(sequences, fused=False, straight=False)
    has_modality = sequences.present[-1, np.cumsum(design.units) - 1]
    weights = design.start(masks, person_periods, random)
    # After pre-training, steps are short enough that what it taught is adjusted, not erased.
    for stage, rate_factor in [(main, 1.0)] if main.all() else [(~main, 1.0), (main, 0.1)]:
        weights = trainer.train(
            weights._replace(base=design.base(both.take(stage))),
            masks,
            design.penalties(masks, schedule.alpha),
            has_modality * stage,
            steps=schedule.steps_for(len(main)),
            learning_rate=rate_factor * schedule.learning_rate,
        )
    states = read(weights, sequences).states.T[main]
    deviation = np.maximum(states.std(0), 0.01)
    fusion = fit_linear(
        states / deviation, person_periods, primary=examples.primary, l1=schedule.alpha
    )
    head, base = np.zeros_like(weights.head), np.zeros_like(weights.base)
    head[0, : len(deviation)], base[0, :, 0] = fusion.slopes / deviation, fusion.base
    return weights._replace(head=head, base=base)


def _joined(*histories: np.ndarray) -> np.ndarray:
    length = max(part.shape[1] for part in histories)
    padded = [
        np.pad(part, [(0, 0), (length - part.shape[1], 0), (0, 0)], constant_values=np.nan)
        for part in histories
    ]
    return np.concatenate(padded)
