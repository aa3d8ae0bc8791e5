"""The saved model: one default model for each set of views that a person may have, and a panel."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from alois.analyses.predict.inputs import Encoded
from alois.analyses.predict.panel import MarkerPanel, SizeChoice, fit_panels
from alois.analyses.predict.study import YARDSTICK
from alois.core.errors import InputError
from alois.core.nested_arrays import as_arrays, from_arrays
from alois.core.result import ResultData
from alois.sparse_fa.estimator import SparseFA
from alois.supervised.calibration import Calibration
from alois.supervised.default_model import DefaultModel, Training, train_default
from alois.supervised.labels import Labels
from alois.supervised.paths import mean_loss

Views = tuple[str, ...]
_CALIBRATION_PRIOR = 10.0  # a firm prior, as the blend was fitted to the same people
# People in a training fold, and in each of its classes: enough to split once more for tuning.
_MIN_TRAINING_PEOPLE, _MIN_TRAINING_CLASS = 4, 2


class Hyperparameters(NamedTuple):
    """The settings of one fit."""

    trees: int
    modules: int
    max_panel: int
    sizes: list[int]  # of the panels that are tried
    seed: int


class Scale(NamedTuple):
    """Between the label and the models, which see classes of one size or a standardised number."""

    mean: np.ndarray  # of each output: for classes, their prevalence
    spread: float  # zero if nothing could be learned, so that everyone gets the mean
    limits: np.ndarray  # round numbers, as the smallest and largest label are two people's

    @classmethod
    def learn(cls, labels: Labels) -> Self:
        """Learn the class prevalences, or a number's mean, standard deviation and range."""
        outputs = labels.matrix.astype(float) if labels.n_classes else labels.truth[:, None]
        mean = np.average(outputs, axis=0, weights=labels.person_weight)
        spread = float(outputs.std()) or 1.0
        step = _round_step(spread / 2)
        limits = step * np.array([np.floor(outputs.min() / step), np.ceil(outputs.max() / step)])
        return cls(mean, spread, limits)

    def standardised(self, labels: Labels) -> Labels:
        """The labels with a number as z-scores. Classes are unchanged."""
        if labels.n_classes:
            return labels
        return replace(labels, truth=(labels.truth - self.mean) / self.spread)

    def restored(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions in the label's units, or probabilities reweighted to the prevalences."""
        if len(self.mean) == 1:
            return np.clip(self.mean + self.spread * predictions, *self.limits)
        odds = self.mean * (predictions if self.spread else np.ones_like(predictions))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class ViewsModel:
    """The calibrated default model of some views."""

    default: DefaultModel
    calibration: Calibration
    projection: np.ndarray  # features x modules
    gain: float  # the share of the loss that it removed among held-out people

    def predict(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """The predictions of the calibrated blend and of each learner, by name."""
        by_model = self.default.predict(_with_scores(features, self.projection))
        return by_model | {"default": self.calibration.apply(by_model["default"])}


def can_learn(labels: Labels) -> bool:
    """Whether there are enough people, in all and in each class, to train a model."""
    enough_people = labels.n_people >= _MIN_TRAINING_PEOPLE
    return enough_people and labels.class_sizes.min() >= _MIN_TRAINING_CLASS


def fit_views_model(
    features: np.ndarray,
    labels: Labels,
    widths: Sequence[int],
    loadings: np.ndarray,
    hyperparameters: Hyperparameters,
) -> tuple[ViewsModel, Training]:
    """Train and calibrate the default model.

    `widths` are those of the views, and `loadings` is modules x features.
    """
    projection = np.linalg.solve(loadings @ loadings.T + np.eye(len(loadings)), loadings).T
    projection = projection.astype(np.float32)
    # Halfway between equal features and equal views, so that 20,000 genes do not drown 5 scores.
    sizes = np.array([*widths, len(loadings)])
    emphasis = np.repeat(sizes.clip(1) ** -0.5, sizes).astype(np.float32)
    emphasis /= emphasis.mean()
    trees, seed = hyperparameters.trees, hyperparameters.seed
    inputs = _with_scores(features, projection)
    training = train_default(inputs, labels, trees=trees, seed=seed, emphasis=emphasis)
    calibration = Calibration.learn(training.held_out, labels, prior=_CALIBRATION_PRIOR)
    null_loss = np.log(labels.n_classes) if labels.n_classes else max(labels.truth.var(), 1e-12)
    gain = 1 - mean_loss(labels, calibration.apply(training.held_out)) / null_loss
    # A module is no marker, so its effect is shared out among its features.
    feature_effects, module_effects = np.split(training.effects, [len(projection)], axis=-1)
    training = training._replace(effects=feature_effects + module_effects @ projection.T)
    return ViewsModel(training.model, calibration, projection, max(gain, 1e-3)), training


def view_subsets(views: Sequence[str]) -> list[Views]:
    """The subsets that hold each view alone, and all views but one."""
    sets = [(name,) for name in views] + [tuple(v for v in views if v != name) for name in views]
    return [subset for subset in dict.fromkeys(sets) if subset]


@dataclass(frozen=True)
class Predictor:
    """The default model of each subset of views, the marker panel and the label's scale."""

    models: dict[Views, ViewsModel]  # the first is that of all views
    panel: MarkerPanel
    scale: Scale

    @classmethod
    def fit(
        cls,
        known: Encoded,
        labels: Labels,
        hyperparameters: Hyperparameters,
        others: Iterable[Views],
    ) -> tuple[Self, dict[int, MarkerPanel], SizeChoice]:
        """Fit the predictor and a panel of every size. `others` are further subsets of views."""
        views = tuple(name for name in known.columns if name != YARDSTICK)
        if not can_learn(labels.of_rows(known.has_any(views))):
            raise InputError("Too few people of some class have a usable value in any view.")
        scale, loadings = Scale.learn(labels), _loadings(known, views, hyperparameters)
        labels, models = scale.standardised(labels), {}
        for subset in dict.fromkeys([views, *others]):
            rows = known.has_any(subset)
            if not can_learn(labels.of_rows(rows)):
                continue
            features = known.part(subset, rows)
            widths = [len(known.columns[name]) for name in subset]
            loaded = loadings[: len(loadings) * (subset != (YARDSTICK,)), known.columns_of(subset)]
            models[subset], training = fit_views_model(
                features, labels.of_rows(rows), widths, loaded, hyperparameters
            )
            if subset == views:
                panels, choice = fit_panels(
                    features, training, hyperparameters.sizes, hyperparameters.max_panel
                )
        scale = scale._replace(spread=0.0) if labels.is_confounded else scale
        return cls(models, panels[choice.size], scale), panels, choice

    @property
    def views(self) -> Views:
        """The views of the full model."""
        return next(iter(self.models))

    def predict(self, new: Encoded, allowed: Collection[str] = ()) -> dict[str, np.ndarray]:
        """The predictions of the blend and of each learner, by name.

        Each person gets the model of the `allowed` views that they have, or NaN if they have none.
        """
        views = np.array([name for name in new.columns if name in (allowed or self.views)], object)
        patterns, pattern = np.unique(new.present[views].to_numpy(), axis=0, return_inverse=True)
        shape = len(pattern), len(self.scale.mean)
        by_model = {"default": np.full(shape, np.nan)}
        for number, has in enumerate(patterns):
            rows, shares = pattern == number, self._model_weights(tuple(views[has]))
            parts = [self.models[subset].predict(new.part(subset, rows)) for subset in shares]
            for name in parts[0] if parts else ():
                mean = np.average([part[name] for part in parts], 0, list(shares.values()))
                by_model.setdefault(name, np.full(shape, np.nan))[rows] = self.scale.restored(mean)
        return by_model

    def save_in(self, result: ResultData) -> None:
        """Write the predictor into the result's model and arrays."""
        result.model["models"] = [list(views) for views in self.models]
        for index, model in enumerate(self.models.values()):
            result.arrays |= as_arrays(model, f"model_{index}.")
        result.arrays |= as_arrays(self.panel, "panel.") | as_arrays(self.scale, "scale.")

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """Read the predictor from a result."""
        models = {
            tuple(views): from_arrays(ViewsModel, result.arrays, f"model_{index}.")
            for index, views in enumerate(result.model["models"])
        }
        panel = from_arrays(MarkerPanel, result.arrays, "panel.")
        return cls(models, panel, from_arrays(Scale, result.arrays, "scale."))

    def _model_weights(self, views: Views) -> dict[Views, float]:
        """The models that predict for someone with these views, and their weights."""
        if views in self.models or not views:
            return {views: 1.0} if views else {}
        singles: list[Views] = [(name,) for name in views]
        alone = {subset: model.gain for subset, model in self.models.items() if subset in singles}
        return alone or {self.views: 1.0}


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10 and so on that is no smaller. Scales end on multiples of those."""
    steps = 10.0 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    return float(steps[steps >= least][0])


def _loadings(known: Encoded, views: Views, hyperparameters: Hyperparameters) -> np.ndarray:
    """Modules x all columns. No label has a part in them."""
    if not hyperparameters.modules:
        return np.zeros((0, known.matrix.shape[1]), np.float32)
    rows, widths = known.has_any(views), [len(known.columns[name]) for name in views]
    present = np.repeat(known.present[list(views)].to_numpy()[rows], widths, axis=1)
    model = SparseFA(
        hyperparameters.modules, views=widths, n_init=3, random_state=hyperparameters.seed
    )
    loadings = model.fit(np.where(present, known.part(views, rows), np.nan)).components_
    return np.pad(loadings, [(0, 0), (0, known.matrix.shape[1] - sum(widths))])


def _with_scores(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return np.hstack([features, features @ projection]) if projection.size else features
