"""Figures drawn from the masked result, against numbers worked out from the unmasked tables."""

from dataclasses import replace

import numpy as np
import pytest

import alois
from alois.report.style import GREY, PALETTE
from alois.simulate.visits import simulate_trajectories
from tests.analyses.progression.conftest import QUICK
from tests.drawing import (
    areas_in,
    assert_same_points,
    color_beside,
    dots_in,
    lines_in,
    sheet_of,
    texts_of,
)
from tests.reports import outline_of, public

HORIZON = 3


def with_unsorted_ids(result):
    """A run sorts its rows by id. Spelt backwards, the ids sort in another order."""
    tables = {
        name: table.assign(subject=table["subject"].str[::-1]) if "subject" in table else table
        for name, table in result.tables.items()
    }
    return replace(result, tables=tables)


def drawn(result, name):
    return sheet_of(result, outline_of(result), name)


def kaplan_meier(people, time):
    """The cumulative incidence by a time, as one minus the product over events."""
    events = people.query("event == 1 and time <= @time")["time"].value_counts()
    return 1 - np.prod([1 - count / (people["time"] >= at).sum() for at, count in events.items()])


@pytest.fixture(scope="module")
def fit():
    options = QUICK | {"no_ablations": True, "folds": 2}
    return with_unsorted_ids(alois.progression(simulate_trajectories(200), **options))


@pytest.fixture(scope="module")
def latest(fit):
    return with_unsorted_ids(alois.apply(fit, simulate_trajectories(50, seed=1), latest=True))


def test_the_pseudonyms_sort_in_another_order_than_the_rows(fit, latest):
    for result, name in (fit, "people"), (latest, "risk_over_time"):
        pseudonyms = public(result)[name]["subject"]
        assert set(pseudonyms).isdisjoint(result[name]["subject"])
        assert not pseudonyms.is_monotonic_increasing


def test_risk_over_time_has_one_line_a_person_through_their_own_visits(latest):
    rows = latest["risk_over_time"].query("horizon == @HORIZON")
    sheet, columns = drawn(latest, "risk_over_time"), ["landmark", "risk"]
    for event, label in enumerate(["no event seen", "had the event later"]):
        color, group = color_beside(sheet, label), rows[rows["event"] == event]
        assert_same_points(dots_in(sheet).query("color == @color")[["x", "y"]], group[columns])
        lines = [p.points for p in lines_in(sheet) if p.color == color and p.width < 1]
        people = [visits[columns].to_numpy() for _, visits in group.groupby("subject")]
        lines, people = (
            sorted((points for points in each if len(points) > 1), key=lambda points: points[0, 1])
            for each in (lines, people)
        )
        assert len(lines) == len(people) > 5
        for line, person in zip(lines, people, strict=True):
            np.testing.assert_allclose(line, person, atol=1e-6)


def test_the_thick_lines_are_medians_of_at_least_five_people(latest):
    rows = latest["risk_over_time"].query("horizon == @HORIZON and event == 0")
    edges = np.linspace(0, rows["landmark"].max(), 11)
    tenth = np.digitize(rows["landmark"], edges[1:-1], right=True)
    spans = [span for _, span in rows.groupby(tenth) if span["subject"].nunique() >= 5]
    lines = lines_in(drawn(latest, "risk_over_time"))
    (thick,) = (part.points for part in lines if part.color == PALETTE[0] and part.width > 2)
    assert_same_points(thick, [span[["landmark", "risk"]].median() for span in spans])


def test_the_histogram_counts_each_persons_risk_once(latest):
    risks = latest["predictions"].query("horizon == @HORIZON")["risk"]
    bars = [part.points for part in areas_in(drawn(latest, "risks")) if part.color == GREY]
    heights = {int(20 * bar[:, 0].mean()): round(bar[:, 1].max()) for bar in bars}
    expected = (20 * risks).astype(int).value_counts().to_dict()
    assert {place: count for place, count in heights.items() if count} == expected
    assert len(risks) == len(latest["people"])


@pytest.mark.parametrize("group", ["low", "middle", "high"])
def test_each_risk_groups_curve_and_numbers_at_risk_are_those_of_its_people(fit, group):
    people = fit["people"].query("risk_group == @group")
    sheet = drawn(fit, "survival")
    color = color_beside(sheet, f"{group} predicted risk")
    (curve,) = (part.points for part in lines_in(sheet) if part.color == color)
    assert curve[[0, -1], 0] == pytest.approx([0, HORIZON])
    for time, height in curve:  # a corner is the top or the foot of a step on the grid of 60
        steps = [kaplan_meier(people, time - back + 1e-9) for back in (0, HORIZON / 60)]
        assert np.isclose(height, steps, atol=1e-6).any()
    assert curve[-1, 1] == pytest.approx(kaplan_meier(people, HORIZON))
    texts, ticks = texts_of(sheet), [0, 1, 2, 3]
    start = texts.index(group) + 1
    assert texts[start : start + 4] == [str((people["time"] >= tick).sum()) for tick in ticks]


def test_each_calibration_point_is_a_group_of_people(fit):
    risks = fit["predictions"].query("model == 'default' and horizon == @HORIZON")
    people = fit["people"].merge(risks[["subject", "risk"]]).sort_values("risk")
    sheet = drawn(fit, "calibration")
    dots = dots_in(sheet, panel=1)
    dots = dots[dots["color"] == outline_of(fit).colors.model("default")]
    groups = [people.iloc[rows] for rows in np.array_split(np.arange(len(people)), len(dots))]
    expected = [(group["risk"].mean(), kaplan_meier(group, HORIZON)) for group in groups]
    assert len(dots) >= 3
    assert_same_points(dots[["x", "y"]], expected)


def test_the_flow_chart_and_the_bars_count_the_people(fit):
    people, texts = fit["people"], texts_of(drawn(fit, "flow"))
    assert {"200 in the table", f"{len(people)} at risk at the landmark"} <= set(texts)
    for group, count in people["group"].value_counts().items():
        assert texts[texts.index(group) + 1] == str(count)
    outcomes = fit["predictions"].query("model == 'default'").groupby("horizon")["outcome"]
    sheet = drawn(fit, "availability")
    bars = [part for part in areas_in(sheet) if part.color == color_beside(sheet, "(everyone)")]
    heights = [bar.points[:, 1].max() for bar in bars]
    assert heights == pytest.approx([*outcomes.count(), *outcomes.sum()])


@pytest.mark.parametrize(("size", "is_drawn"), [(4, False), (5, True)])
def test_a_risk_group_of_under_five_new_people_has_no_curve(fitted, size, is_drawn):
    trajectories = simulate_trajectories(450, seed=1)
    groups = alois.apply(fitted, trajectories)["people"].groupby("risk_group")["subject"]
    scored = set(trajectories.query("end > 2")["subject"])
    low = [name for name in groups.get_group("low") if name in scored][:size]
    chosen = trajectories[QUICK["subject"]].astype(str).isin([*low, *groups.get_group("high")])
    result = alois.apply(fitted, trajectories[chosen])
    assert result["survival"].query("risk_group == 'low'")["at_risk"].max() == size
    texts = texts_of(sheet_of(result, outline_of(result), "survival"))
    assert "high predicted risk" in texts and ("low predicted risk" in texts) == is_drawn
