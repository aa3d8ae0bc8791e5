"""Tables that were pasted together, typed by hand or exported by a laboratory."""

import pandas as pd
import pytest

from alois.core.errors import InputError
from tests.io.cohorts import matrix, read, reasons, values_of

PEOPLE = [f"P{n}" for n in range(100, 160)]
CLEAN = matrix(PEOPLE, ["Abeta", "tau", "NfL", "GFAP"])
FLAT = CLEAN.reset_index()


def same(source, **options):
    pd.testing.assert_frame_equal(values_of(source, CLEAN, **options), values_of(CLEAN))


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}])
@pytest.mark.parametrize(
    "second",
    [
        FLAT[30:],
        FLAT.iloc[30:, ::-1],
        FLAT.iloc[30:, [0, 2, 1, 3, 4]].rename(columns=str.upper),
        FLAT.iloc[30:, [0, 2, 1, 3, 4]].rename(columns={"id": "Code"}),
    ],
)
def test_pasted_exports_are_read_by_their_own_headers(write, second, style):
    same(write("".join(part.to_csv(index=False, **style) for part in (FLAT[:30], second))))


def test_each_pasted_export_may_have_a_title(write):
    same(write("".join(f"Plate {n}\n\n{CLEAN[30 * n : 30 * n + 30].to_csv()}" for n in range(2))))


def test_a_value_below_the_limit_does_not_make_a_column_with_units_text(write):
    cells = (CLEAN["tau"].abs() + 8).astype(str).mask(CLEAN.index == "P100", "<8")
    with pytest.raises(InputError, match="'tau' holds '<8'"):
        read(write(CLEAN.assign(tau=cells + " pg/mL").to_csv()), CLEAN)


def test_doses_stay_groups():
    arms = CLEAN.assign(arm=["10 mg", "20 mg", "50 mg"] * 20)
    assert set(read(CLEAN, arms)[0].samples["arm"]) == {"10 mg", "20 mg", "50 mg"}


def test_pasted_sample_tables_and_data_frames(write):
    path = write(CLEAN[:30].to_csv() + CLEAN.iloc[30:, ::-1].to_csv())
    same(pd.read_csv(path))
    assert read(CLEAN, path)[0].samples["tau"].tolist() == CLEAN["tau"].tolist()


def test_pasted_exports_of_other_columns_are_refused(write):
    second = CLEAN[30:].rename(columns={"NfL": "YKL40"})
    with pytest.raises(InputError, match=r"second header.*'NfL', 'YKL40'"):
        read(write(CLEAN[:30].to_csv() + second.to_csv()), CLEAN)


@pytest.mark.parametrize("unit", ["%", " %", " pg/mL", " mm³", " kg/m2", " 10^9/L"])
def test_a_unit_in_every_cell_is_ignored(write, unit):
    same(write(CLEAN.assign(tau=CLEAN["tau"].astype(str) + unit).to_csv()))


@pytest.mark.parametrize("form", ["2:{}", "1:05:{}", "1{}/84", "{} ± 2", "{}ms"])
def test_measurements_in_text_are_not_donors(form):
    cohort, ledger = read(CLEAN.assign(x=[form.format(10 + n % 25) for n in range(60)]), CLEAN)
    assert "donor code" not in cohort.samples
    assert reasons(ledger, "column") == {"x": "text, not numbers"}


@pytest.mark.parametrize("form", ["95/0{}", "2011/1{}", "12-1{}", "1{}A"])
def test_donors_codes_may_start_with_digits(form):
    cohort, _ = read(CLEAN.assign(x=[form.format(10 + n // 2) for n in range(60)]), CLEAN)
    assert cohort.samples["donor code"].nunique() == 30


def test_rows_without_an_id_are_listed():
    _, ledger = read(FLAT.assign(id=FLAT["id"].mask(FLAT.index == 4)), CLEAN)
    assert reasons(ledger, "row") == {"row 5": "has no id"}


def test_a_laboratorys_reference_ranges_are_no_measurements(write):
    long = FLAT.melt("id", var_name="Test", value_name="Result").assign(Units="pg/mL", Low=1)
    same(write(long.assign(High=long["Test"].str.len() * 10).to_csv(index=False)))
    by_sex = write(long.assign(High=10 + long.index % 2).to_csv(index=False))
    with pytest.raises(InputError, match='--measure "Result"'):
        read(by_sex, CLEAN)
    same(by_sex, measure="Result")


NUMBERED = FLAT.assign(id=range(1, 61))


def with_run_order(heading, counter="Sample"):
    shuffled = NUMBERED.sample(frac=1, random_state=0).rename(columns={"id": heading})
    shuffled.insert(0, counter, range(1, 61))
    return shuffled.to_csv(index=False)


@pytest.mark.parametrize("listed", [60, 50])
@pytest.mark.parametrize(
    ("own", "other"),
    [("Patient", "Patient"), ("Patient", "Subject"), ("ID", "id"), ("Code", "Code")],
)
def test_a_run_order_yields_to_the_other_tables_ids(write, own, other, listed):
    counted = write(with_run_order(own))
    plain = write(NUMBERED[:listed].rename(columns={"id": other}).to_csv(index=False))
    for view, samples in (counted, plain), (plain, counted):
        cohort, _ = read(view, samples)
        difference = cohort.views["v"].values["tau"] - cohort.samples["tau"]
        assert (difference.abs() < 1e-5).sum() == listed


def test_a_counter_that_no_heading_rules_out_is_refused(write):
    view = write(with_run_order("Study ID"))
    samples = write(NUMBERED.rename(columns={"id": "Subject"}).to_csv(index=False))
    with pytest.raises(InputError, match=r"'Sample' may only count the rows.*--id-column"):
        read(view, samples)
    assert values_of(view, samples, id_column="Study ID")["tau"]["7"] == pytest.approx(
        FLAT["tau"][6]
    )


def test_a_counter_headed_id_beside_a_patient_id_is_refused(write):
    view = write(with_run_order("Patient ID").replace("Sample", "id"))
    with pytest.raises(InputError, match="'id' may only count the rows"):
        read(view, write(NUMBERED.to_csv(index=False)))
