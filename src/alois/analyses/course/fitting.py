"""The search for subtypes, the choice of their number, and the uncertainty of their orders."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.course.model import Model, Samples, Study, log_likelihoods, posterior, updated
from alois.analyses.course.moves import Moves, walk
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.plurals import count_text
from alois.stats.validation.resampling import person_folds

THRESHOLDS = (1.0, 2.0, 3.0)
MIN_REACHED, MIN_REACHED_SHARE = 5, 0.05  # of the cases, for a threshold to be an event
FOLDS, RESAMPLES = 5, 20
MIN_Z = 2.0  # standard errors, by which a further subtype must raise the held-out likelihood
# In log likelihood per person. Real markers are skewed, have ceilings and level off, and a second
# order that merely fits those shapes gains up to about this much.
MIN_GAIN = 0.07
WILD_SD, _WILD_ROUNDS = 3.5, 3  # a normal value lies so far out once in 2,000
_SEARCHED_PEOPLE = 800  # on whom starts are compared
_MAX_ROUNDS, _CONVERGED = 30, 0.001  # the rise of the mean log likelihood in a round
_PROPOSALS = 30  # for each event, in the chain of one resample
# Each round of annealing starts from the best so far. The cool ones choose among near ties.
_CHAINS, _COOLINGS = 4, ((1, 0.7, 0.5, 0.3, 0.15), (0.2, 0.1, 0.04), (0.1, 0.03))
_STREAM = 29  # of the run's seed


def without_wild_values(study: Study, ledger: Ledger) -> Study:
    """Blank values far from what a person's other markers imply. A few could make a subtype."""
    z = study.z.copy()
    for _ in range(0 if study.is_published or z.shape[1] < 3 else _WILD_ROUNDS):
        table = pd.DataFrame(z)
        sizes, axes = np.linalg.eigh(table.cov().fillna(0))
        samples = Samples(z - table.mean().to_numpy(), axes * sizes.clip(0.1) @ axes.T)
        precisions = samples.precisions.diagonal(axis1=1, axis2=2)[samples.patterns[1]]
        distance = np.abs(samples.terms[0]) / np.sqrt(precisions.clip(1e-6))
        is_worst = (distance == distance.max(axis=1, keepdims=True)) & (samples.terms[2] > 2)[
            :, None
        ]
        z[is_worst & (distance > WILD_SD)] = np.nan
    if count := int(np.isnan(z).sum() - np.isnan(study.z).sum()):
        ledger.step("wild_values", count=count)
    return study._replace(z=z)


def first_model(study: Study) -> Model:
    """The events that enough cases reach, in the order of how many do."""
    cases = study.z[~study.is_control]
    reached = (cases[:, :, None] >= THRESHOLDS).sum(axis=0)
    shares = reached / (~np.isnan(cases)).sum(axis=0)[:, None]
    is_kept = (reached >= MIN_REACHED) & (shares >= MIN_REACHED_SHARE)
    is_kept[:, 0] = True  # every marker here differs from the controls
    marker, level = is_kept.nonzero()
    top = np.maximum(np.nanquantile(cases, 0.95, axis=0), is_kept.sum(axis=1))
    order = np.argsort(-shares[is_kept], kind="stable")
    return Model.published(marker.copy(), np.array(THRESHOLDS)[level], top, order[None])


def next_model(study: Study, start: Model, previous: Model | None) -> Model:
    """The model with one more subtype than the `previous`. After none comes that without order."""
    if previous is None:
        model = start._replace(orders=start.orders[:0])
        for _ in range(_MAX_ROUNDS):
            model = updated(model, study)
        return model
    rng = np.random.default_rng((study.seed, _STREAM, len(previous.orders)))
    if len(previous.orders):
        some = study.of_rows(rng.permutation(len(study.z))[:_SEARCHED_PEOPLE])
        tried = (_climbed(some, one, rng, 2) for one in _splits(some, previous, rng))
        start = max(tried, key=lambda one: log_likelihoods(one, some).sum())
    return _climbed(study, start, rng, _MAX_ROUNDS)


def _climbed(
    study: Study, model: Model, rng: np.random.Generator, rounds: int, *, every: bool = False
) -> Model:
    """Move each subtype's events and update the rest in turn, until the likelihood settles."""
    likelihood = -np.inf
    for _ in range(rounds):
        orders = model.orders.copy()
        model = model._replace(orders=orders)
        for subtype in range(len(orders)):
            moves = Moves.greedy(len(model.marker), rng, every=every)
            orders[subtype] = walk(model, study, subtype, moves)[-1]
        model = updated(model, study)
        before, likelihood = likelihood, log_likelihoods(model, study).mean()
        if likelihood - before < _CONVERGED / (10 if every else 1):
            break
    return model


def _splits(study: Study, model: Model, rng: np.random.Generator) -> list[Model]:
    """Starts in which one subtype's people are parted along a leading axis of their residuals."""
    weights, starts = posterior(model, study.under(model))[0], []
    residuals = np.nan_to_num(study.z - np.tensordot(weights, model.means, 2))
    stages = weights.sum(axis=1) @ np.arange(len(model.spread))
    for subtype, order in enumerate(model.orders):
        # Subtypes differ where the disease is under way, and noise is everywhere.
        is_own = (weights.sum(axis=2).argmax(axis=1) == subtype) & (stages > len(order) / 10)
        own = residuals[is_own] - residuals[is_own].sum(axis=0) / max(is_own.sum(), 1)
        for axis in np.linalg.eigh(own.T @ own)[1].T[-2:]:
            halves = []
            for side in own @ axis > 0, own @ axis <= 0:
                half = _restarted(model, order[None])
                part = study.of_rows(np.flatnonzero(is_own)[side])._replace(is_published=True)
                halves.append(_climbed(part, half, rng, 2).orders if side.any() else order[None])
            orders = np.vstack([np.delete(model.orders, subtype, axis=0), *halves])
            starts.append(updated(_restarted(model, orders), study))
    return starts


def _restarted(model: Model, orders: np.ndarray) -> Model:
    """With these orders, and without the covariance, which had taken up their difference."""
    shares, noise = np.full(len(orders), 1 / len(orders)), np.eye(len(model.top))
    return model._replace(orders=orders, shares=shares, covariance=noise)


class Choice(NamedTuple):
    """The chosen model, and each person's held-out log likelihood with 0, 1, 2... subtypes."""

    model: Model
    held_out: list[np.ndarray]


def gain_of(own: np.ndarray, simpler: list[np.ndarray]) -> tuple[float, float, bool]:
    """The mean gain over the best simpler model, its standard error, and whether it is enough."""
    gains = own - max(simpler, key=lambda other: other.mean())
    gain, error = gains.mean(), gains.std(ddof=1) / len(gains) ** 0.5
    return gain, error, bool(gain > max(MIN_Z * error, MIN_GAIN))


def fit_course(study: Study, subtypes: int | None, most: int, runner: Runner) -> Choice:
    """Fit the given number of `subtypes`, or else add one while held-out people gain by it."""
    start, everyone = first_model(study), np.arange(len(study.z))
    folds = person_folds(study.is_control * 1, folds=FOLDS, repeats=1, seed=study.seed)
    if len(start.top) < 2:  # one marker has no order
        subtypes = 0
    folds = folds if subtypes is None else []
    parts = [everyone, *(fold.train for fold in folds)]
    models: list = [None] * len(parts)
    fitted, held_out, chosen = [], list[np.ndarray](), subtypes or 0
    for count in range((most if subtypes is None else subtypes) + 1):
        work = partial(_fit_part, study, start)
        models = runner.map(
            f"Fitting {count_text(count, 'subtype')}", work, zip(parts, models, strict=True)
        )
        fitted.append(models[0])
        if folds:
            held_out.append(np.empty(len(everyone)))
            for fold, model in zip(folds, models[1:], strict=True):
                held_out[-1][fold.test] = log_likelihoods(model, study.of_rows(fold.test))
            if count and gain_of(held_out[-1], held_out[:-1])[2]:
                chosen = count
            elif count > 1:  # two subtypes may beat the model without order where one does not
                break
    model = fitted[chosen]
    if chosen:
        for number, temperatures in enumerate(_COOLINGS):
            work = partial(_refined, study, model, temperatures)
            chains = range(number * _CHAINS, (number + 1) * _CHAINS)
            tried = runner.map(f"Refining the orders, round {number + 1}", work, chains)
            model = max(model, *tried, key=lambda one: log_likelihoods(one, study).sum())
        ranked = np.argsort(-model.shares, kind="stable")
        model = model._replace(orders=model.orders[ranked], shares=model.shares[ranked])
    return Choice(model, held_out)


def _refined(study: Study, model: Model, temperatures: tuple[float, ...], chain: int) -> Model:
    """Simulated annealing, which leaves the optima that no single move can."""
    rng, events = np.random.default_rng((study.seed, _STREAM, 50 + chain)), len(model.marker)
    # Among more people, fewer orders are nearly as likely as the best.
    count = int(_PROPOSALS * events * min(1, _SEARCHED_PEOPLE / len(study.z)))
    for temperature in temperatures:
        model = model._replace(orders=model.orders.copy())
        for subtype in range(len(model.orders)):
            moves = Moves.metropolis(events, count, rng)
            moves = moves._replace(bar=temperature * moves.bar)
            latest, best = walk(model, study, subtype, moves)[-2:]
            model.orders[subtype] = best if temperature == temperatures[-1] else latest
        model = updated(model, study)
    return _climbed(study, model, rng, _MAX_ROUNDS, every=len(study.z) <= _SEARCHED_PEOPLE)


def _fit_part(study: Study, start: Model, item: tuple[np.ndarray, Model | None]) -> Model:
    return next_model(study.of_rows(item[0]), start, item[1])


def position_shares(study: Study, model: Model, runner: Runner) -> np.ndarray:
    """The probability of each event at each position: subtypes by events by positions.

    It is the posterior, averaged over bootstrap resamples (Huggins and Miller 2023).
    """
    draws = runner.map("Sampling orders", partial(_sampled, study, model), range(RESAMPLES))
    return np.asarray(np.mean(draws, axis=0))


def _sampled(study: Study, model: Model, resample: int) -> np.ndarray:
    rng, events = np.random.default_rng((study.seed, _STREAM, 100 + resample)), len(model.marker)
    groups = (np.flatnonzero(study.is_control == side) for side in (True, False))
    drawn = study.of_rows(np.concatenate([rng.choice(rows, len(rows)) for rows in groups]))
    # The controls' mean and SD are uncertain too, and move all the events of a marker.
    was, now = (np.ma.masked_invalid(one.z[one.is_control]) for one in (study, drawn))
    z = np.ma.filled(
        (drawn.z - now.mean(0)) * was.std(0) / now.std(0).clip(0.1) + was.mean(0), np.nan
    )
    drawn = drawn._replace(z=z)
    orders, shares = model.orders.copy(), np.zeros((len(model.orders), events, events))
    model = updated(model, drawn)._replace(orders=orders)
    for subtype in range(len(orders)):
        trail = walk(model, drawn, subtype, Moves.metropolis(events, _PROPOSALS * events, rng))
        orders[subtype], kept = trail[-2], trail[len(trail) // 2 : -1]
        np.add.at(shares[subtype], (kept, np.arange(events)), 1 / len(kept))
    return shares
