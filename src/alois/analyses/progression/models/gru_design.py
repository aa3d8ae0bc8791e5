"""The architecture of a multi-modal GRU, and its predictions. `apply` needs this without JAX."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from alois.analyses.progression.models.gru_network import Sequences, Weights, logits, read
from alois.analyses.progression.models.hazard import Periods, incidence
from alois.analyses.progression.models.histories import (
    Scale,
    context,
    last_values,
    slope_penalties,
    steps,
)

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
