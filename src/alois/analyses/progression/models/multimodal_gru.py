"""`MultimodalGRU`: the risk of an event, from histories of visits in several modalities."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from alois.analyses.progression.models.gru_design import Design, Networks
from alois.analyses.progression.models.hazard import onset_periods
from alois.analyses.progression.models.histories import Examples, Scale, fine_edges, stacked
from alois.analyses.progression.models.simple_forecasts import summarised, with_individual_rates
from alois.core.errors import InputError

FUSIONS = ("end_to_end", "two_step", "none")
UNITS = 4


class MultimodalGRU(ClassifierMixin, BaseEstimator):
    """One GRU a modality, over irregular visits with missing values, and a hazard as output.

    `X` is (people, visits, 1 + columns), as `stack` makes it: the visit's time, then its
    measurements, with NaN for what is missing and for padding. The forecast starts at each
    person's latest time. A plain matrix (people, columns) is one visit each.

    Parameters
    ----------
    modalities
        The name of each column's modality. By default all columns form one.
    horizons
        Rising times at which risk is wanted. `y` then has two columns: the time from the start of
        the forecast to the event or last contact, and 1 for the event, 2 for a competing event
        such as death, or 0. A third may hold the time last seen well, if onset is known only to
        lie between the two. Without horizons, `y` holds the labels of two classes.
    fusion
        "end_to_end" trains all GRUs with the layer that joins them. "two_step" trains each alone
        and joins their states by L1 logistic regression. "none" leaves each its own forecast, and
        averages those.
    units
        The size of each GRU, or of each by name.
    n_members
        Networks to average, each trained without its own part of the people. "two_step" has one.
    alpha
        Multiplies every penalty.
    learning_rate, max_iter
        Of Adam, on batches of 128. By default, three passes and at least 100 steps.

    Attributes
    ----------
    networks_
        Scaling and weights, as plain arrays.
    part_, held_out_risk_
        For each training row, the member that did not see its person, and that member's risks.
        Set when there are several members.
    """

    def __init__(
        self,
        modalities: Sequence[str] | None = None,
        *,
        horizons: Sequence[float] | None = None,
        fusion: str = "end_to_end",
        units: int | Mapping[str, int] = UNITS,
        n_members: int = 5,
        alpha: float = 1.0,
        learning_rate: float = 0.03,
        max_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.modalities = modalities
        self.horizons = horizons
        self.fusion = fusion
        self.units = units
        self.n_members = n_members
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.random_state = random_state

    @staticmethod
    def stack(
        visits: pd.DataFrame, subject: str, time: str, columns: Sequence[str], *, landmark: float
    ) -> tuple[pd.Index, np.ndarray]:
        """The people seen by the landmark, and their `X`, from a table with one row a visit."""
        seen = visits[visits[time] <= landmark].dropna(subset=subject).sort_values([subject, time])
        person, people = pd.factorize(seen[subject])
        number = seen.groupby(subject).cumcount().to_numpy()
        histories = np.full((len(people), number.max(initial=0) + 2, 1 + len(columns)), np.nan)
        histories[person, number] = seen[[time, *columns]].to_numpy(float)
        histories[:, -1, 0] = landmark
        return people, histories

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        auxiliary: ArrayLike | None = None,
        pretraining: tuple[ArrayLike, ArrayLike] | None = None,
        onset_rate: ArrayLike | None = None,
        relative_hazard: ArrayLike | None = None,
    ) -> Self:
        """Learn the scaling and the networks.

        A person may give rows at several landmarks: `groups` then names each row's person, and
        `auxiliary` marks the rows of landmarks other than the one where forecasts are wanted.
        `pretraining`, for "two_step", is the `X` of other people and 1 for a case, 0 for a control.
        `onset_rate` is each row's hazard, by which an onset is placed within its interval; by
        default it is that of a logistic regression on the same histories. `relative_hazard` is a
        known factor of each row's hazard, such as its site's, which the networks are not to learn.
        """
        # JAX is slow to load, and only training needs it.
        from alois.analyses.progression.models import gru_fitting

        histories = self._histories(X, reset=True)
        outcomes, horizons = self._outcomes(y)
        check_consistent_length(histories, outcomes, groups, auxiliary, onset_rate, relative_hazard)
        rows = len(histories)
        person = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        primary = np.ones(rows, bool) if auxiliary is None else ~np.asarray(auxiliary, dtype=bool)
        design = self._design(histories, person, horizons)
        examples = Examples.of(histories, outcomes, person, primary, horizons[-1])
        if relative_hazard is not None:
            examples = examples._replace(relative_hazard=np.asarray(relative_hazard, dtype=float))
        if onset_rate is not None:
            examples = examples._replace(rate=np.asarray(onset_rate, dtype=float))
        elif (outcomes[:, 2] < outcomes[:, 0]).any():
            features = summarised(design.scale, histories)
            examples = with_individual_rates(design.scale, features, examples, horizons)
        schedule = gru_fitting.Schedule(self.alpha, self.learning_rate, self.max_iter)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        part = _inner_folds(examples, 1 if self.fusion == "two_step" else self.n_members, random)
        if self.fusion == "two_step":
            extra = pretraining and (self._histories(pretraining[0]), np.asarray(pretraining[1]))
            by_cause = (
                gru_fitting.fit_two_steps(design, examples, cause, extra, schedule, random)
                for cause in examples.causes
            )
            members = [stacked(by_cause)]
        else:
            training_rows = (part != np.arange(part.max() + 1)[:, None]) | (part.max() == 0)
            fused = self.fusion == "end_to_end"
            members = gru_fitting.fit_members(
                design, examples, training_rows, schedule, random, fused=fused
            )
        self.networks_ = Networks(design, stacked(members), np.searchsorted(design.edges, horizons))
        self.n_iter_ = schedule.steps_for(rows)
        if len(members) > 1:
            self.part_, self.held_out_risk_ = part, np.full((rows, len(horizons)), np.nan)
            for number in np.unique(part[primary]):
                unseen = primary & (part == number)
                member = self.networks_._replace(members=stacked([members[number]]))
                risks = self._combine_heads(member.member_risks(histories[unseen]))
                self.held_out_risk_[unseen] = risks[0, 0]
        return self

    def predict_risk(self, X: ArrayLike) -> np.ndarray:
        """The probability of the event by each horizon: (people, horizons). It never falls."""
        return self.predict_incidence(X)[0]

    def predict_incidence(self, X: ArrayLike) -> np.ndarray:
        """The risk of the event and then, if `y` had one, of the competing event."""
        check_is_fitted(self)
        return self._combine_heads(self.networks_.member_risks(self._histories(X))).mean(0)

    def predict_risk_by_modality(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Each modality's own forecast, with `fusion="none"`."""
        check_is_fitted(self)
        if self.fusion != "none":
            raise InputError("Only fusion='none' gives each modality a forecast of its own.")
        risks = self.networks_.member_risks(self._histories(X)).mean(0)[0]
        return dict(zip(self.modality_names_, risks, strict=True))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities of no event and of the event, by the last horizon."""
        risk = self.predict_risk(X)[:, -1]
        return np.column_stack([1 - risk, risk])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The more probable class."""
        most_probable = self.predict_proba(X).argmax(1)
        return self.classes_[most_probable]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> float:
        """Accuracy for labels. With horizons, the mean log likelihood, which allows censoring."""
        if self.horizons is None:
            return float(super().score(X, y, sample_weight))
        outcomes, horizons = self._outcomes(y)
        increments = np.diff(self.predict_incidence(X), prepend=0)
        survival = 1 - increments.sum(0).cumsum(1).clip(0, 1 - 1e-12)
        all_causes = np.maximum(increments.sum(0), 1e-300)
        log_survival = np.diff(np.log(survival), prepend=0) * increments[0] / all_causes
        rate = np.maximum(-log_survival.sum(1) / horizons[-1], 1e-12)
        exposure, events = onset_periods(outcomes, horizons, rate)
        log_hazard = np.log(np.maximum(-np.expm1(log_survival), 1e-12))
        likelihood = (events * log_hazard + (exposure - events) * log_survival).sum(1)
        return float(np.average(likelihood, weights=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_class = False
        return tags

    def _combine_heads(self, member_risks: np.ndarray) -> np.ndarray:
        return member_risks.mean(2) if self.fusion == "none" else member_risks[:, :, 0]

    def _histories(self, X: Any, *, reset: bool = False) -> np.ndarray:
        checks: dict[str, Any] = {"dtype": float, "ensure_all_finite": "allow-nan"}
        if getattr(X, "ndim", 2) != 3:
            matrix = validate_data(self, X, reset=reset, **checks)
            return np.column_stack([np.zeros(len(matrix)), matrix])[:, None]
        X = check_array(X, allow_nd=True, **checks)
        if reset:
            self.n_features_in_ = X.shape[2] - 1
        if X.shape[2] - 1 != self.n_features_in_ or X.shape[2] < 2:
            wanted = max(1, self.n_features_in_)
            raise InputError(f"A visit in X must hold its time and then {wanted} measurements.")
        order = np.argsort(np.nan_to_num(X[..., 0], nan=-np.inf), axis=1, kind="stable")
        return X[np.arange(len(X))[:, None], order]

    def _outcomes(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if y is None:
            raise InputError("MultimodalGRU requires y to be passed, but the target y is None.")
        if self.horizons is None:
            y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
            check_classification_targets(y)
            self.classes_, event = np.unique(y, return_inverse=True)
            if len(self.classes_) != 2:
                described = "1 class" if len(self.classes_) == 1 else "more than two classes"
                raise InputError(f"Only binary classification is supported, but y has {described}.")
            return np.column_stack([np.ones(len(y)), event, np.ones(len(y))]), np.ones(1)
        horizons, y = np.atleast_1d(self.horizons).astype(float), np.asarray(y, dtype=float)
        if not (len(horizons) and (np.diff(horizons, prepend=0) > 0).all()):
            raise InputError("horizons must be positive and rising.")
        if y.shape[1:] == (2,):
            y = y[:, [0, 1, 0]]
        if y.shape[1:] != (3,) or not (
            ((y[:, 0] > 0) & np.isin(y[:, 1], (0, 1, 2)) & (y[:, 2] <= y[:, 0])).all()
        ):
            raise InputError(
                "With horizons, y has two columns: a time over 0, and 0, 1 or 2. A third, of the "
                "time last seen well, may not lie after the first."
            )
        self.classes_ = np.array([0, 1])
        return y, horizons

    def _design(self, histories: np.ndarray, person: np.ndarray, horizons: np.ndarray) -> Design:
        columns = histories.shape[2] - 1
        names = ["all"] * columns if self.modalities is None else list(self.modalities)
        if len(names) != columns or isinstance(self.modalities, Mapping):
            raise InputError(f"modalities must list the modality of each of {columns} columns.")
        if self.fusion not in FUSIONS:
            raise InputError(f"fusion must be one of {', '.join(FUSIONS)}.")
        self.modality_names_ = list(dict.fromkeys(names))
        modality = np.array([self.modality_names_.index(name) for name in names])
        size = self.units
        units = [
            size.get(m, UNITS) if isinstance(size, Mapping) else size for m in self.modality_names_
        ]
        if min(*units, self.n_members) < 1 or self.alpha < 0 or self.learning_rate <= 0:
            raise InputError("units, n_members and learning_rate must be over 0, alpha not under.")
        edges = horizons if self.horizons is None else fine_edges(horizons)
        return Design(Scale.fit(histories, person), modality, np.array(units), edges)


def _inner_folds(examples: Examples, parts: int, random: np.random.Generator) -> np.ndarray:
    """Each row's inner fold. A person's rows stay together, and folds are stratified by outcome."""
    is_case = np.bincount(examples.person, (examples.outcomes[:, 1] == 1) * examples.primary) > 0
    ranks = np.argsort(np.argsort(is_case + random.random(len(is_case))))
    return ranks[examples.person] % parts
