"""The ways to train a multi-modal network: end to end, each modality alone, or in two steps."""

from typing import NamedTuple

import numpy as np

from alois.analyses.progression.models.gru_design import Design
from alois.analyses.progression.models.gru_network import Weights, read
from alois.analyses.progression.models.gru_training import BATCH, Trainer
from alois.analyses.progression.models.hazard import Periods, fit_linear
from alois.analyses.progression.models.histories import Examples, stacked
from alois.core.data.visits import Cause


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
