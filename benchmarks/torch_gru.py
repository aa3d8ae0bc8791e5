"""The end-to-end network in PyTorch, as one would write it there: an `nn.GRU` for each modality."""

import numpy as np
import torch
from torch import nn

from alois.analyses.progression.models.gru_training import BATCH


class Network(nn.Module):
    """Made from our starting weights and penalties, so that both learn the same thing."""

    def __init__(self, design, start, penalties):
        super().__init__()
        self.grus, self.ridges = nn.ModuleList(), []
        used = [0, len(design.units)]
        for units, inputs in _blocks(design):
            gru = nn.GRU(len(inputs), len(units), batch_first=True)
            gates = np.concatenate([units + gate * design.units.sum() for gate in range(3)])
            self._set(gru.weight_ih_l0, start.inputs, penalties.inputs, np.ix_(gates, inputs))
            self._set(gru.weight_hh_l0, start.recurrent, penalties.recurrent, np.ix_(gates, units))
            self._set(gru.bias_ih_l0, start.bias, penalties.bias, (gates, 0))
            gru.bias_hh_l0.requires_grad_(False).zero_()
            self.grus.append(gru)
        every = slice(None)
        for name, rows in (("fusion", every), ("pairs", every), ("head", used), ("base", used)):
            whole, ridge = getattr(start, name), getattr(penalties, name)
            setattr(self, name, nn.Parameter(torch.empty(whole[rows].shape)))
            self._set(getattr(self, name), whole, ridge, rows)

    def _set(self, parameter, values, ridge, where):
        parameter.data.copy_(_tensor(values[where]))
        self.ridges.append((parameter, _tensor(ridge[where])))

    def forward(self, modalities, latest, own):
        courses, seen = [], False
        for gru, (inputs, counts) in zip(self.grus, modalities, strict=True):
            states = nn.functional.pad(gru(inputs)[0], (0, 0, 1, 0))
            courses.append(states[torch.arange(len(counts))[:, None], counts])
            seen = seen | (counts.diff(prepend=0 * counts[:, :1]) > 0)
        course = torch.cat(courses, 2)
        left, right = (course @ self.pairs.T).chunk(2, dim=2)
        state, products = course[:, -1], (left * right * seen[..., None]).sum((1, 2))
        features = torch.cat([state, torch.tanh(state @ self.fusion.T), latest], 1)
        odds = (features @ self.head.T)[..., None] + self.base[..., 0]
        return odds[:, 0] + own[:, None] * odds[:, 1] + products[:, None]


def tensors(design, sequences, rows):
    """Each modality's steps moved to the front, and how many it has taken by each visit."""
    modalities = []
    for units, inputs in _blocks(design):
        real = sequences.present[:, units[0]].T
        order = np.argsort(~real[rows], axis=1, kind="stable")[:, : max(1, real.sum(1).max())]
        steps = sequences.inputs[:, inputs][..., rows].transpose(2, 0, 1)
        steps = np.take_along_axis(steps, order[..., None], axis=1)
        modalities.append((_tensor(steps), torch.tensor(real[rows].cumsum(1))))
    return modalities, _tensor(sequences.latest.T[rows])


def batches(design, sequences, cut, own, random):
    order, count = random.permutation(len(own)), -(-len(own) // BATCH)
    return [
        (rows, *tensors(design, sequences, rows), *map(_tensor, (own[rows], *cut.take(rows))))
        for rows in (order[number::count] for number in range(count))
    ]


def train(network, cut_up, row_weights, steps, learning_rate):
    optimiser = torch.optim.Adam([parameter for parameter, _ in network.ridges], fused=True)
    parameters, ridges = map(list, zip(*network.ridges, strict=True))
    weights = [_tensor(row_weights[batch[0], None] * len(cut_up)) for batch in cut_up]
    for step in range(steps):
        _, modalities, latest, own, exposure, events = cut_up[step % len(cut_up)]
        odds = network(modalities, latest, own)
        surprise = exposure * nn.functional.softplus(odds) - events * odds
        optimiser.zero_grad()
        (weights[step % len(cut_up)] * surprise).sum().backward()
        with torch.no_grad():
            torch._foreach_addcmul_([p.grad for p in parameters], ridges, parameters)
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - step / steps)
        optimiser.step()
    return network


def _blocks(design):
    """The units and the inputs of each modality."""
    sizes = design.units, 3 * np.bincount(design.modality) + 2
    return zip(*(np.split(np.arange(s.sum()), np.cumsum(s)[:-1]) for s in sizes), strict=True)


def _tensor(array):
    return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32)
