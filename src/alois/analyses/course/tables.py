"""The tables of a fitted course, and of the people whom it stages."""

import numpy as np
import pandas as pd

from alois.analyses.course import schema
from alois.analyses.course.fitting import Choice, gain_of
from alois.analyses.course.model import Model, Samples, posterior
from alois.analyses.course.visits import Pace, joined_visits, pace_of
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.study_design import Design


def subtype_names(model: Model) -> list[str]:
    """`S1`, `S2` and so on."""
    return [f"S{number + 1}" for number in range(len(model.orders))]


def add_sequences(result: ResultData, model: Model, shares: np.ndarray) -> None:
    """Add the orders, with the `shares` of `position_shares`, and the means that they imply."""
    markers = result[schema.MARKERS].query("used")[["view", "feature"]]
    events = markers.iloc[model.marker].assign(threshold=model.threshold)
    sequences, positions, expected = [], [], []
    for name, order, share, means in zip(
        subtype_names(model), model.orders, shares, model.means, strict=True
    ):
        places = np.arange(1, len(order) + 1)
        low, high = ((share[order].cumsum(axis=1) < end).sum(axis=1) + 1 for end in (0.025, 0.975))
        limits = {"low": np.minimum(low, places), "high": np.maximum(high, places)}
        sequences.append(events.iloc[order].assign(subtype=name, position=places, **limits))
        event, place = share.nonzero()
        positions.append(
            events.iloc[event].assign(
                subtype=name, position=place + 1, probability=share[share > 0]
            )
        )
        stage, marker = np.indices(means.shape).reshape(2, -1)
        expected.append(markers.iloc[marker].assign(subtype=name, stage=stage, z=means.ravel()))
    parts = (
        (schema.SEQUENCES, sequences),
        (schema.POSITIONS, positions),
        (schema.EXPECTED, expected),
    )
    for table, rows in parts:
        result[table] = pd.concat(rows, ignore_index=True)[table.column_names]


def choice_table(choice: Choice) -> pd.DataFrame:
    """The table `model_choice`."""
    rows = []
    for count, own in enumerate(choice.held_out):
        gain = gain_of(own, choice.held_out[:count])[:2] if count else (np.nan, np.nan)
        rows.append((count, own.mean(), *gain, count == len(choice.model.orders)))
    return schema.MODEL_CHOICE.from_rows(rows)


def add_stages(
    result: ResultData,
    model: Model,
    z: pd.DataFrame,
    design: Design,
    pace: Pace | None,
    ledger: Ledger,
) -> Pace | None:
    """Stage every sample. Visits are joined at this `pace` or else their own, which is returned."""
    weights, own = posterior(model, Samples(z.to_numpy(), model.covariance))[0], None
    ledger.step("staged")
    if design.timeline:
        result[schema.SINGLE_VISIT_STAGES] = _stages(model, weights, z.index)
    if visits := design.repeated_visits():
        order = np.lexsort(visits[::-1])
        given = z.to_numpy()[order], weights[order], visits[0][order], visits[1][order]
        own = pace_of(model, *given)
        alone = result[schema.SINGLE_VISIT_STAGES].iloc[order]
        result.summary["advance"] = _advance(alone, visits[0][order]) | (
            own._asdict() if own else {}
        )
        pace = pace or own or Pace(0, 0, 0, 0.5, 0)
        weights[order] = joined_visits(model, *given, pace)
        ledger.step("joined_visits", correlation=float(pace.correlation))
    result[schema.STAGES] = _stages(model, weights, z.index, visits[0] if visits else None)
    subtypes = dict(zip(subtype_names(model), subtype_shares(weights).T, strict=False))
    stages = pd.DataFrame(weights.sum(axis=1), z.index).add_prefix("stage_")
    table = pd.DataFrame(subtypes, z.index).join(stages).round(5)
    result[schema.PROBABILITIES] = table.rename_axis("sample").reset_index()
    return own


def median_stages(weights: np.ndarray) -> np.ndarray:
    """Each sample's median stage, from its posterior over subtypes and stages."""
    return np.asarray((weights.sum(axis=1).cumsum(axis=1) < 0.5).sum(axis=1))


def subtype_shares(weights: np.ndarray, person: np.ndarray | None = None) -> np.ndarray:
    """Each subtype's probability given a stage above 0, at one visit or at any of the person's."""
    shares = weights[:, :, 1:].sum(axis=2) + 1e-300
    if person is not None:
        shares = pd.DataFrame(shares).groupby(person).transform("max").to_numpy()
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _stages(
    model: Model, weights: np.ndarray, samples: pd.Index, person: np.ndarray | None = None
) -> pd.DataFrame:
    stage = median_stages(weights)
    shares, has_subtype = subtype_shares(weights, person), (stage > 0) & bool(len(model.orders))
    names = np.array(subtype_names(model) or [""], object)[shares.argmax(axis=1)]
    probability = np.where(has_subtype, shares.max(axis=1), np.nan)
    columns = samples, np.where(has_subtype, names, ""), stage, probability
    return pd.DataFrame(dict(zip(schema.STAGES.column_names, columns, strict=True)))


def _advance(alone: pd.DataFrame, person: np.ndarray) -> dict[str, int]:
    """Counts over pairs of consecutive visits, of which at least one is past stage 0."""
    before = alone.groupby(person)[["stage", "subtype"]].shift()
    change = (alone["stage"] - before["stage"])[alone["stage"] + before["stage"] > 0]
    typed = (alone["stage"] > 0) & (before["stage"] > 0)
    counts = {
        "advanced": change > 0,
        "stayed": change == 0,
        "fell": change < 0,
        "typed": typed,
        "same_subtype": typed & (alone["subtype"] == before["subtype"]),
    }
    return {name: int(mask.sum()) for name, mask in counts.items()}
