"""Recognising the people of a fit in new data, from a model that holds none of their values.

For each sample and view the model keeps a SimHash (Charikar 2002): the signs of random projections
of the whitened values, with at most one bit for a feature and at most half of its entropy. The
share of bits that differ between two samples is the angle between them over pi. A narrow view has
too few bits to tell one person, so it also keeps a Bloom filter, which can tell a group of them.

What this reveals: whoever holds a person's values can tell that they were in the fit, and can read
their bits in the other views. The bits give the rough direction of an unnamed sample's values, but
not their size. Whoever holds all but one of a person's values in a narrow view can narrow the last
down to a few intervals. Ids are only in the table `withheld`.

That table is private, so it also keeps the rounded z-scores of views that have few bits. With it,
their people are found as duplicates are, which stands rounding and lacking features.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import bdtrc, betainc, entr, stdtr

from alois.core.ledger import Ledger
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.result import ResultData
from alois.prepare.duplicates import duplicate_pairs
from alois.prepare.neighbours import mean_squared_differences, nearest_neighbours
from alois.prepare.whitening import Whitening, most_variable, some_of

_KEY = "fitted_people"
_MAX_FEATURES, _MAX_BITS = 512, 256
_ENOUGH_BITS, _PRIVATE_FEATURES = 128, 64  # from so many bits on, the hash alone misses hardly any
_STEPS_PER_SD, _GAP = 30, -128  # z-scores within 4 SD fit in a byte
_NARROW = 40  # independent features; with fewer, the bits may not single a person out
_FALSE_MATCH = 1e-5  # the chance at which a stranger, or a cohort of them, is taken for the fit's
_FALSE_SHARE = 0.01  # of those recognised, who may be strangers
_MAX_DIFFERING = 0.22  # share of bits; a correlation of 0.77, which siblings do not reach
_MAX_RATIO = 0.5  # of the distances to the nearest person and the next (Lowe 2004)
_REFERENCE_RANK = 10  # a neighbour beyond a person's own repeated samples
_MIN_COHORT = 10  # samples, to standardise new data by themselves
_MIN_ID_GAIN = 0.04  # share of bits; a correlation of 0.12 between a person's samples
_ID_OFFSETS = (1, 2, 3, 4, -1, -2, -3, -4)
_CELL_SD = 0.125  # the width of the intervals that the Bloom filter hashes
_SLOTS_PER_SAMPLE = 64  # so a stranger passes the filter once in 64 times
_MAX_FALSE_PASSES = 0.04
_MIN_CELLS_PER_SLOT = 256  # so that trying every cell finds mostly cells of nobody


@dataclass(frozen=True)
class _Sketch:
    """What is kept of one view."""

    features: np.ndarray  # hashes of their names
    whitening: Whitening
    bits: int
    codes: np.ndarray  # samples by packed bits
    present: np.ndarray  # whether the sample has the view
    slots: np.ndarray  # those of the Bloom filter that are set, if there is one
    false_passes: float  # the share of strangers who pass the filter

    def values_of(self, table: pd.DataFrame) -> np.ndarray:
        """The new data's values of these features."""
        places = pd.Index(_hashed(table.columns)).get_indexer(pd.Index(self.features))
        values = np.full((len(table), len(places)), np.nan)
        values[:, places >= 0] = table.iloc[:, places[places >= 0]].to_numpy()
        return np.where(np.isfinite(values), values, np.nan)

    def z_scores(self, table: pd.DataFrame) -> np.ndarray:
        """The first features' values, standardised as in the fit and rounded to a byte."""
        z = self.whitening.standardised(self.values_of(table))[:, :_PRIVATE_FEATURES]
        return np.asarray(np.nan_to_num(_STEPS_PER_SD * z, nan=_GAP).round(), np.int8)

    def signs(self) -> np.ndarray:
        """The fit's bits as -1 and 1, or NaN for a sample without the view."""
        signs = np.unpackbits(self.codes, axis=1, count=int(self.bits)).astype(np.float32) * 2 - 1
        signs[~self.present] = np.nan
        return signs


@dataclass(frozen=True)
class FittedPeople:
    """The samples that a model has seen, in a form that can be shared."""

    sketches: dict[str, _Sketch] = field(default_factory=dict)
    clusters: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of the sketches' rows
    rows: dict[str, list[int]] = field(default_factory=dict)  # by id, in the order of the fit
    scores: dict[str, np.ndarray] = field(default_factory=dict)  # by view, in `_STEPS_PER_SD`

    @classmethod
    def learn(
        cls,
        views: Mapping[str, pd.DataFrame],
        subjects: np.ndarray,
        clusters: np.ndarray | None = None,
    ) -> "FittedPeople":
        """Sketch every sample that the fit used in any way.

        `subjects` has the id of each one's person. `clusters` must join duplicates too, if there
        are any: values that two people share are taken to be no one's own.
        """
        # The order of a cohort often follows its ids or its diagnoses, so the sketches lose it.
        keys = [table.iloc[:, :_MAX_FEATURES].sum(axis=1).to_numpy() for table in views.values()]
        order = np.lexsort([pd.util.hash_array(key) for key in keys])
        numbers = pd.factorize(np.asarray(subjects if clusters is None else clusters)[order])[0]
        sketches = {name: _sketch(table, order, numbers) for name, table in views.items()}
        rows: dict[str, list[int]] = {}
        for subject, row in zip(subjects, np.argsort(order), strict=True):
            rows.setdefault(str(subject), []).append(int(row))
        kept = {name: one for name, one in sketches.items() if one is not None}
        scores = {
            name: one.z_scores(views[name])[order]
            for name, one in kept.items()
            if one.bits < _ENOUGH_BITS
        }
        return cls(kept, numbers, rows, scores)

    def save_in(self, result: ResultData) -> None:
        """Put the sketches in the model, and the ids in the table `withheld`."""
        result.model[_KEY] = list(self.sketches)
        result.arrays[f"{_KEY}.clusters"] = self.clusters
        for number, sketch in enumerate(self.sketches.values()):
            result.arrays |= as_arrays(sketch, f"{_KEY}.{number}.")
        result.withhold(_KEY, [f"{row}:{id_}" for id_, rows in self.rows.items() for row in rows])
        for name, scores in self.scores.items():
            result.withhold(
                f"{_KEY} {name}", [f"{n}:{z.tobytes().hex()}" for n, z in enumerate(scores)]
            )

    @classmethod
    def saved_in(cls, result: ResultData) -> "FittedPeople":
        """What `save_in` kept. It is empty for a result of an earlier release."""
        sketches = {
            name: from_arrays(_Sketch, result.arrays, f"{_KEY}.{number}.")
            for number, name in enumerate(result.model.get(_KEY, []))
        }
        rows: dict[str, list[int]] = {}
        for entry in result.withheld(_KEY):
            row, _, subject = entry.partition(":")
            rows.setdefault(subject, []).append(int(row))
        scores = {
            name: np.array(
                [np.frombuffer(bytes.fromhex(e.partition(":")[2]), np.int8) for e in entries]
            )
            for name in sketches
            if (entries := result.withheld(f"{_KEY} {name}"))
        }
        return cls(sketches, result.arrays.get(f"{_KEY}.clusters", np.empty(0, int)), rows, scores)

    def recognise(self, views: Mapping[str, pd.DataFrame], subjects: np.ndarray) -> np.ndarray:
        """A mask of the new samples whose person was in the fit."""
        ids = pd.Index(subjects).astype(str)
        seen = np.zeros(len(ids), bool)
        for name, sketch in self.sketches.items():
            if name not in views:
                continue
            values, fitted = sketch.values_of(views[name]), sketch.signs()
            if name in self.scores:
                seen |= _are_copies(sketch.z_scores(views[name]), self.scores[name], self.clusters)
            seen |= _pass_filter(sketch, values)
            for version in _versions(values, sketch.whitening):
                if seen.all():
                    break
                signs, information = _signs(version, sketch.whitening, int(sketch.bits))
                bits = np.minimum(_effective_bits(fitted), information)
                seen |= self._by_data(signs, fitted, bits, ids) | self._by_id(signs, fitted, ids)
        return np.asarray(ids.isin(ids[seen]))

    def _by_data(
        self, signs: np.ndarray, fitted: np.ndarray, bits: np.ndarray, ids: pd.Index
    ) -> np.ndarray:
        """Samples that are nearer to one of the fit's than their other neighbours make likely."""
        ours, theirs = (np.flatnonzero(~np.isnan(side[:, 0])) for side in (signs, fitted))
        seen, rank = np.zeros(len(signs), bool), min(_REFERENCE_RANK, len(theirs))
        if not len(ours):
            return seen
        rows, squares = nearest_neighbours(np.r_[signs[ours], fitted[theirs]], rank, len(ours))
        rows = theirs[np.maximum(rows - len(ours), 0)]
        differing = np.minimum(squares.astype(float) / 4, 0.5)
        nearest, is_other = differing[:, 0], self.clusters[rows] != self.clusters[rows[:, :1]]
        next_person = np.where(is_other, differing, 0.5).min(axis=1)
        tail = _binomial_tail(nearest, bits[ours])
        # Someone from a tight subgroup is near to all of its people, and to none above the rest.
        stands_out = nearest < np.minimum(_MAX_RATIO * next_person, _MAX_DIFFERING)
        chance = np.where(stands_out, rank * tail / _binomial_tail(differing[:, -1], bits[ours]), 1)
        # The more of a cohort is surely of the fit, the less evidence the rest need.
        seen[ours] = chance < _FALSE_MATCH + _FALSE_SHARE * np.mean(chance < _FALSE_MATCH)
        # A namesake is one given person, so being the nearest is evidence in itself.
        is_namesake = [
            row in self.rows.get(i, ()) for i, row in zip(ids[ours], rows[:, 0], strict=True)
        ]
        apart = tail < 100 * _FALSE_MATCH * _binomial_tail(next_person, bits[ours])
        seen[ours] |= np.array(is_namesake) & (apart | (stands_out & (tail < _FALSE_MATCH)))
        return seen

    def _by_id(self, signs: np.ndarray, fitted: np.ndarray, ids: pd.Index) -> np.ndarray:
        """Samples with an id of the fit, if as a set they are like their namesakes."""
        people = [id_ for id_, rows in self.rows.items() if not np.isnan(fitted[rows[0], 0])]
        person = pd.Index(people, dtype=object).get_indexer(ids)
        shared = np.flatnonzero((person >= 0) & ~np.isnan(signs[:, 0]))
        seen = np.zeros(len(ids), bool)
        if not len(shared):
            return seen
        first, ours = np.array([self.rows[id_][0] for id_ in people]), signs[shared]

        def differing(offset: int) -> np.ndarray:
            theirs = fitted[first[(person[shared] + offset) % len(people)]]
            return np.asarray((ours != theirs).mean(axis=1))

        own = differing(0)
        # Two cohorts may both list their cases first, or by turns, so that namesakes are alike.
        # But then the people listed beside a namesake are just as alike.
        gains = pd.DataFrame({offset: differing(offset) - own for offset in _ID_OFFSETS})
        gains = gains.groupby(person[shared]).mean()
        if len(gains) > 1 and gains.mean().min() > _MIN_ID_GAIN:
            t = (gains.mean() / np.maximum(gains.sem(), 0.5 / fitted.shape[1] / len(gains))).min()
            # The least of several t is far rarer than one, so its limit can be looser.
            seen[shared] = stdtr(len(gains) - 1, -t) < 100 * _FALSE_MATCH
        return seen


def record_seen(seen: np.ndarray, ledger: Ledger) -> None:
    """Say how many of the samples that `apply` was given are of the fit's own people."""
    if seen.any():
        ledger.step("fitted_people", samples=int(seen.sum()))
        ledger.note(
            f"Samples of people whom the model was trained on: {seen.sum():,}. They would flatter "
            "it, so they are scored but left out of all tests and metrics."
        )


def _sketch(table: pd.DataFrame, order: np.ndarray, clusters: np.ndarray) -> _Sketch | None:
    """None if the view has too little in it to keep a bit."""
    chosen = most_variable(table.to_numpy(), _MAX_FEATURES)
    if not len(chosen):
        return None
    values = table.iloc[:, chosen].to_numpy(float)[order]
    values[np.isinf(values)] = np.nan
    whitening = Whitening.learn(values)
    entropies = np.array([_entropy(column) for column in _cells(some_of(values), whitening).T])
    bits = int(min(np.minimum(entropies / 2, 1).sum(), _MAX_BITS))
    if not bits:
        return None
    signs, _ = _signs(values, whitening, bits)
    present, slots, false_passes = ~np.isnan(signs[:, 0]), np.empty(0, np.int64), 1.0
    size = _SLOTS_PER_SAMPLE * len(values)
    effective = _effective_bits(signs)
    entropy = entropies.sum() * effective / bits  # correlated features repeat each other
    if effective < _NARROW and entropy >= np.log2(size * _MIN_CELLS_PER_SLOT):
        hashes = _cell_hashes(values[present], whitening)
        holders = pd.Series(clusters[present]).groupby(hashes).nunique()
        # A cell of several people is no one's own. Those of two tell how often a stranger will
        # fall in a cell of one (Good 1953).
        own = np.unique(holders.index[holders == 1].to_numpy() % size)
        false_passes = len(own) / size + 2 * (holders == 2).sum() / present.sum()
        slots = own if false_passes < _MAX_FALSE_PASSES else slots
    codes, features = np.packbits(signs > 0, axis=1), _hashed(table.columns[chosen])
    return _Sketch(features, whitening, bits, codes, present, slots, float(false_passes))


def _are_copies(new: np.ndarray, fitted: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """A mask of the new samples that duplicate one person of the fit, in the features they have."""
    both = np.r_[fitted, new][:, (new != _GAP).any(axis=0)]
    is_new = np.arange(len(both)) >= len(fitted)
    pairs = duplicate_pairs({"both": pd.DataFrame(both).where(both != _GAP)}, is_new)
    people = pairs["sample"].map(pd.Series(clusters)).groupby(pairs["duplicate"]).nunique()
    return np.isin(np.flatnonzero(is_new), people.index[people == 1])


def _versions(values: np.ndarray, whitening: Whitening) -> list[np.ndarray]:
    """The values as they are and, in case they were normalised anew, on the fit's means and SDs."""
    table = pd.DataFrame(values)
    if table.notna().any(axis=1).sum() < _MIN_COHORT:
        return [values]
    z = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
    return [values, whitening.mean + whitening.sd * z]


def _signs(values: np.ndarray, whitening: Whitening, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's SimHash as -1 and 1, and the most bits of evidence that its values can hold."""
    known = ~np.isnan(values)
    is_levelled = values.shape[1] >= _NARROW  # normalising anew changes each sample's level
    if is_levelled:
        weights = known / whitening.sd**2
        level = np.nansum((values - whitening.mean) * weights, axis=1)
        values = values - (level / np.maximum(weights.sum(axis=1), 1e-300))[:, None]
    z = whitening.standardised(values)
    # NumPy keeps the stream of RandomState fixed, which saved models depend on.
    basis, triangle = np.linalg.qr(np.random.RandomState(0).standard_normal((z.shape[1], bits)))
    directions = (basis * np.sign(np.diag(triangle))).astype(np.float32)
    if is_levelled:  # the level that was taken out holds some of the factors, so ignore its axis
        axis = whitening.whitened(1 / whitening.sd[None])[0]
        directions -= np.outer(axis, axis @ directions) / (axis @ axis)
    signs = np.where(np.nan_to_num(whitening.whitened(z)) @ directions > 0, 1, -1)
    # The participation ratio is a third of a normal row's values, and a sparse row's mutations.
    squares = np.nan_to_num(z) ** 2
    ratio = squares.sum(axis=1) ** 2 / np.maximum(np.vecdot(squares, squares), 1e-30)
    signs = np.where(known.any(axis=1, keepdims=True), signs, np.nan).astype(np.float32)
    return signs, np.maximum(3 * ratio, 1)


def _effective_bits(fitted: np.ndarray) -> float:
    """The number of independent bits that would vary as much between samples (Daugman 2003)."""
    some = some_of(fitted[~np.isnan(fitted[:, 0])])
    differing = mean_squared_differences(some, some)[np.triu_indices(len(some), 1)] / 4
    # A quantile, so that one group of like samples does not hide all others. It lies at 1.645 SD.
    sd = np.quantile(np.abs(differing - 0.5), 0.9) / 1.645
    return float(min(0.25 / max(sd**2, 1e-9), fitted.shape[1]))


def _binomial_tail(share: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The probability that no more than this share of fair bits differ."""
    return np.asarray(betainc(np.maximum(bits * (1 - share), 1e-9), bits * share + 1, 0.5))


def _pass_filter(sketch: _Sketch, values: np.ndarray) -> np.ndarray:
    """Samples that pass the Bloom filter, if far more do than strangers would."""
    present = ~np.isnan(values).all(axis=1)
    if not len(sketch.slots) or not present.any():
        return np.zeros(len(values), bool)
    hashes = _cell_hashes(values, sketch.whitening)
    passes = present & np.isin(hashes % (_SLOTS_PER_SAMPLE * len(sketch.codes)), sketch.slots)
    passed, tried = len(np.unique(hashes[passes])), len(np.unique(hashes[present]))
    # Twice the rate, so that most of those who pass are truly of the fit.
    chance = bdtrc(passed - 1, tried, min(2 * sketch.false_passes, 1))
    return np.asarray(passes & (chance < _FALSE_MATCH))


def _cells(values: np.ndarray, whitening: Whitening) -> np.ndarray:
    return np.floor(whitening.standardised(values) / _CELL_SD)


def _cell_hashes(values: np.ndarray, whitening: Whitening) -> np.ndarray:
    cells = np.nan_to_num(_cells(values, whitening), nan=np.iinfo(np.int8).max).astype(np.int64)
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy().view(np.int64)


def _entropy(cells: np.ndarray) -> float:
    counts = np.unique(cells[~np.isnan(cells)], return_counts=True)[1]
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def _hashed(names: pd.Index) -> np.ndarray:
    return np.asarray(pd.util.hash_array(names.astype(str).to_numpy(object))).view(np.int64)
