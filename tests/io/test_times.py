"""Times as people write them, and the ages that check them."""

import numpy as np
import pandas as pd
import pytest

from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.progression.reading import read_visits
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.visits.cells import times_of, unit_of_times
from tests.io.test_visits import read, table

PERSON, VISIT = np.divmod(np.arange(120), 3)
DATES = pd.Series(pd.Timestamp("2013-01-05") + pd.to_timedelta(PERSON * 11 + VISIT * 370, "D"))
AGES = 60.3 + PERSON * 7 % 33 + VISIT
KEYS = pd.DataFrame({"who": [f"P{n}" for n in PERSON], "year": VISIT * 1.0})


def times(cells):
    frame = pd.DataFrame({"visit": cells})
    return times_of(frame, "visit", unit_of_times(frame["visit"]), "it").tolist()


def follow(keys=KEYS, **columns):
    return read({"v": table("a", "b", keys=keys)}, keys.assign(**columns)).timeline


def forecast(visits, **more):
    states = np.where((VISIT == 2) & (PERSON % 2 == 0), "AD", "MCI")
    options = {"subject": "who", "time": "year", "diagnosis": "dx", "modality": "m=a"}
    options |= {"landmark": "0", "horizons": "2", "target": "AD", "at_risk": "MCI"}
    return read_visits(ProgressionOptions(visits.assign(dx=states), **options | more), Ledger())


@pytest.mark.parametrize(
    "form",
    ["%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y-%m-%d", "%d.%m.%y", "%d%b%Y", "%d%b%y:00:00:00"],
)
def test_dates_in_any_order(form):
    assert times(DATES.dt.strftime(form).str.upper()) == times(DATES.astype(str))


@pytest.mark.parametrize("form", ["%m/%d/%Y 10:00", "%d/%m/%y 9:30 AM", "%d.%m.%Y 14:05:59"])
def test_dates_with_a_time_of_day(form):
    assert times(DATES.dt.strftime(form)) == times(DATES.astype(str))


@pytest.mark.parametrize("form", ["%Y%m%d", "%d%m%Y", "%y%m%d", "%d%m%y"])
def test_dates_that_look_like_numbers(form):
    assert times(DATES.dt.strftime(form).astype(float)) == times(DATES.astype(str))


@pytest.mark.parametrize(("form", "day"), [("%Y%m", "01"), ("%Y-%m", "01"), ("15/%m/%y", "15")])
def test_dates_without_their_day(form, day):
    assert times(DATES.dt.strftime(form)) == times(DATES.dt.strftime(f"%Y-%m-{day}"))


def test_large_numbers_are_not_dates():
    seconds = list(100_000.0 + 3607 * np.arange(120))
    assert times(seconds) == seconds


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["13/02/08", "14/03/11", "15/02/16"], "year first or last"),
        (["18/02/13", "20/05/13", "14/09/13"], "year first or last"),
        ([*DATES.dt.strftime("%d/%m/%y"), "31/02/14"], "'31/02/14', which is not a date"),
        ([*DATES.dt.strftime("%Y%m"), "201313"], "'201313', which is not a date"),
        (["V01", "V02", "V03", "V04"], "'V01'.*A time may be"),
        (["V01", "V02"], "A time may be"),
        (["BL", "BL", "BL", "V04"], "'V04'.*A time may be"),
        (["W1", "W2"], "A time may be"),
        (["Baseline", "Year 1", "Year 1", "2"], "A time may be"),
    ],
)
def test_unclear_times_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        times(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["Baseline", "Year 1", "Year 2"],
        ["0", "12 months", "2 years"],
        ["baseline_arm_1", "month_12_arm_1", "2-year follow-up"],
        ["BL", "12", "24"],
        ["bl", "m12", "y2"],
    ],
)
def test_labels_that_say_when(cells):
    assert times(cells) == [0, 12, 24]


def test_two_labels_of_one_time_are_both_named():
    with pytest.raises(InputError, match="year = Screening or Baseline"):
        follow(KEYS.assign(year=["Screening", "Baseline", "Year 1"] * 40), age=AGES)


@pytest.mark.parametrize("ages", [AGES, AGES // 1, AGES.clip(max=80)])
def test_a_countdown_is_refused_until_it_is_negated(ages):
    with pytest.raises(InputError, match=r"'age' falls as 'year' rises.*minus sign"):
        follow(KEYS.assign(year=3.5 - VISIT), age=ages)
    assert follow(KEYS.assign(year=VISIT - 3.5), age=ages).table["age"].iloc[0] == ages[0]


def test_labels_are_months_also_beside_a_time_in_years():
    visits = table("a", keys=KEYS.assign(year=[f"Year {n}" for n in VISIT], years_seen=3.5))
    with pytest.raises(InputError, match="read in months, but 'years_seen'"):
        forecast(
            visits.assign(ill=PERSON % 2),
            diagnosis=None,
            event="ill",
            event_time="years_seen",
            target=(),
            at_risk=(),
        )


def test_a_forecast_checks_ages_too():
    with pytest.raises(InputError, match="minus sign"):
        forecast(table("a", keys=KEYS.assign(year=2 - VISIT, age=AGES)))


@pytest.mark.parametrize(
    "ages", [AGES, AGES - VISIT, AGES // 1, AGES.clip(max=80), np.where(VISIT, np.nan, AGES)]
)
def test_ordinary_ages_pass_with_a_few_typing_errors(ages):
    mistyped = ages - 10 * np.isin(np.arange(120), [2, 14, 31, 47, 59, 92])
    timeline = follow(age=mistyped, scanner=VISIT // 2, plate=np.arange(120) % 7)
    assert timeline.subjects.nunique() == 40


@pytest.mark.parametrize("shared", [8, 20])
@pytest.mark.parametrize(
    "facts", [{"age": AGES}, {"age": AGES - VISIT}, {"sex": np.where(PERSON % 3, "F", "M")}]
)
def test_ids_that_restart_at_each_site_are_refused(facts, shared):
    samples = KEYS.assign(
        who=(PERSON % (40 - shared)).astype(str),
        year=VISIT + PERSON / 100,
        site=np.where(40 - shared > PERSON, "Lund", "Oslo"),
    )
    with pytest.raises(InputError, match="different people in each 'site'"):
        follow(samples, **facts)
    distinct = samples.assign(who=samples["site"] + "-" + samples["who"])
    assert follow(distinct, **facts).subjects.nunique() == 40


def test_ages_in_no_order_are_refused():
    with pytest.raises(InputError, match="'age' goes backwards"):
        follow(age=AGES + 5 * (VISIT == 1))


@pytest.mark.parametrize("step", [1, -1])
def test_an_id_on_each_persons_first_row_serves_the_rest(step):
    whole = table("a", "b", keys=KEYS[::step])
    ditto = whole.assign(who=whole["who"].mask(whole["who"].duplicated()))
    pd.testing.assert_frame_equal(*(read({"v": t}).views["v"].values for t in (whole, ditto)))
    assert len(forecast(ditto).follow_up.visits.time) == 120


def test_ids_are_not_filled_in_if_the_times_are_in_no_order():
    keys = pd.DataFrame({"who": KEYS["who"].mask(VISIT > 0), "year": [1, 0, 2] * 40})
    with pytest.raises(InputError, match="only on each person's first row"):
        read({"v": table("a", "b", keys=keys)})


def test_ids_that_are_only_missing_are_not_filled_in():
    rows = np.arange(120)
    keys = pd.DataFrame({"who": [f"P{n}" if n % 8 < 7 else None for n in rows], "year": rows % 25})
    assert len(read({"v": table("a", "b", keys=keys)}).people) == 105
