"""Tables of no known origin, read by their structure."""

import random as standard_random
import re

import numpy as np
import pandas as pd
import pytest

from alois.core.errors import InputError
from tests.io.cohorts import matrix, read, reasons, values_of


def truth(random):
    """Intensities of 12 to 40 people, with names in one of several styles."""
    people, width = random.randint(12, 40), random.randint(10, 70)
    person = random.choice(["S{}", "AD_{:03d}", "donor {}", "1000{}", "H19.33.{:03d}"])
    feature = random.choice(["GENE{}", "P0{:04d}", "PC aa C{}:1", "compound {}"])
    numbers = np.random.default_rng(random.randrange(10**6))
    values = np.exp(numbers.normal(9, 1.5, width) + numbers.normal(0, 0.4, (people, width)))
    names = [
        [style.format(n) for n in range(1, k + 1)]
        for style, k in ((person, people), (feature, width))
    ]
    return pd.DataFrame(values.round(1), *names), numbers


def features_in_rows(table, random, numbers):
    wide, count = table.T, table.shape[1]
    if random.random() < 0.4:
        form = random.choice(["{s} {q}", "{q} {s}", "{s}.{q}", "{q}_{s}"])
        counts = pd.DataFrame(numbers.poisson(6, wide.shape), *wide.axes)
        parts = [(wide, random.choice(["Intensity", "LFQ intensity", "Area", "Abundance"]))]
        parts += [(counts, random.choice(["Spectral Count", "Peptides", "NrOfPrecursors"]))]
        named = [part.rename(columns=lambda s, q=q: form.format(s=s, q=q)) for part, q in parts]
        wide = pd.concat(random.sample(named, 2), axis=1)
    elif random.random() < 0.3:
        wide = wide.rename(columns="D:/runs/{}.raw".format)
    extras = {
        "Coverage": numbers.uniform(1, 90, count).round(1),
        "Residues": numbers.integers(80, 900, count),
        "Pathway": numbers.choice(["lipid", "amino acid"], count),
        "Across runs": table.sum().round(1).to_numpy(),
        "Typical": table.mean().round(1).to_numpy(),
    }
    for name in random.sample(sorted(extras), random.randint(0, 3)):
        wide.insert(random.choice([0, wide.shape[1]]), name, extras[name])
    return wide.rename_axis(random.choice(["Protein", "Name", "id"])).reset_index()


def people_in_rows(table, random, numbers):
    wide, count = table.copy(), len(table)
    if random.random() < 0.3:
        wide["All"] = wide.sum(axis=1).round(1)
    for name in random.sample(
        ["Blank 1", "QC pool", "Upper limit", "Cohort mean"], random.randint(0, 2)
    ):
        wide.loc[name] = {"Upper limit": 5 * wide.max(), "Cohort mean": wide[:count].mean()}.get(
            name, wide.min() / 50
        )
    count = len(wide)
    extras = {
        "Tube": 7_000_100 + 13 * numbers.permutation(count),
        "Position": np.arange(1, count + 1),
        "Plate": numbers.integers(1, 4, count),
        "Comment": numbers.choice(["fine", "hemolysed"], count),
    }
    wide = wide.round(1).rename_axis(random.choice(["sample", "Sample ID", "code"])).reset_index()
    for name in random.sample(sorted(extras), random.randint(0, 3)):
        wide.insert(random.choice([0, 1, wide.shape[1]]), name, extras[name])
    return wide


def long(table, random, numbers):
    names = random.choice(
        [("sample", "feature", "value"), ("Donor", "Analyte", "Conc"), ("a", "b", "c")]
    )
    rows = (
        table.rename_axis(index=names[0], columns=names[1]).stack().rename(names[2]).reset_index()
    )
    rows = rows.assign(unit="uM") if random.random() < 0.5 else rows
    return rows.sample(frac=1, random_state=1).sample(
        frac=1, axis=1, random_state=random.randrange(9)
    )


def decorated(seed):
    """A known table, and a text that holds it."""
    random = standard_random.Random(seed)
    table, numbers = truth(random)
    shape = random.choice(
        [features_in_rows, features_in_rows, people_in_rows, people_in_rows, long]
    )
    frame = shape(table, random, numbers)
    rows = [list(frame.columns), *frame.astype(str).to_numpy().tolist()]
    measured = [dtype.kind == "f" for dtype in frame.dtypes]
    for _ in range(random.choice([0, 0, 1, 2]) * (shape is not long)):
        words = random.choice([["batch one", "batch two"], ["uM", "nM"], ["lipids"]])
        row = [random.choice(words) * is_measured for is_measured in measured]
        row[0] = row[0] or random.choice(["", "Kind"])
        rows.insert(random.choice([0, 1]), row)
    delimiter = random.choice(",\t;")
    lines = [delimiter.join(row) for row in rows]
    lines = ["Study export", ""] * (random.random() < 0.3) + lines
    lines += ["", "Values are in arbitrary units"] * (random.random() < 0.3)
    return table, "\n".join(lines) + "\n"


def outcome(seed, write, with_samples):
    table, text = decorated(seed)
    samples = pd.DataFrame({"age": np.linspace(60, 90, len(table))}, table.index.rename("id"))
    try:
        values = values_of(write(text), samples if with_samples else None)
    except InputError:
        return "refused"
    if set(values) != set(table) or len(values) != len(table):
        return "wrong"
    # Without a sample table, a tube's number or a run's file may serve as the id.
    order = table.index if with_samples else values.sort_values(list(table)).index
    expected = table if with_samples else table.sort_values(list(table))
    same = set(order) == set(values.index) and np.allclose(
        values.loc[order, table.columns], expected
    )
    return "right" if same else "wrong"


@pytest.mark.parametrize("with_samples", [True, False])
def test_a_decorated_table_comes_back_or_is_refused(write, with_samples):
    outcomes = pd.Series({seed: outcome(seed, write, with_samples) for seed in range(120)})
    assert not list(outcomes.index[outcomes == "wrong"])
    assert (outcomes == "right").mean() > (0.95 if with_samples else 0.5)


PEOPLE = [f"S{n}" for n in range(1, 13)]
TABLE = matrix(PEOPLE, [f"G{n}" for n in range(60)])
SAMPLES = pd.DataFrame({"age": np.arange(60.5, 72)}, TABLE.index)


def advised(error):
    """The first option that a message advises, as a keyword."""
    flag, value = re.search(r'--([a-z-]+) ("[^"]+"|\S+)', str(error.value)).groups()
    return {flag.replace("-", "_"): value.strip('".,')}


def test_unknown_quantities_are_asked_about_and_the_advice_reads_one(write):
    text = pd.concat(
        [TABLE.T.add_suffix(" foo"), (TABLE.T + 9).add_suffix(" bar")], axis=1
    ).to_csv()
    with pytest.raises(InputError, match="each sample has several columns") as error:
        read(write(text), SAMPLES)
    values = values_of(write(text), SAMPLES, **advised(error))
    np.testing.assert_allclose(values.loc[PEOPLE, TABLE.columns], TABLE, rtol=1e-6)
    with pytest.raises(InputError, match="start or end with 'baz'"):
        read(write(text), SAMPLES, measure="baz")


def test_two_visits_in_columns_are_people_and_no_families(write):
    both = pd.concat([TABLE.T.add_suffix("_pre"), (TABLE.T + 1).add_suffix("_post")], axis=1)
    assert len(values_of(write(both.to_csv(index_label="gene")))) == 24


def test_counts_beside_fractions_are_not_all_people(write):
    counts = (1000 * TABLE.T).round().add_suffix(".1")
    with pytest.raises(InputError, match="cannot all be people"):
        read(write(pd.concat([TABLE.T, counts], axis=1).to_csv(index_label="gene")))


def test_one_samples_file_of_quantities_is_refused(write):
    text = "gene_id,effective_length,expected_count,TPM\nA,900.5,4,1.5\nB,80.1,7,2.5\n"
    with pytest.raises(InputError, match="seems to hold one sample"):
        read(write(text))


def test_a_header_of_two_levels_names_samples_and_quantities(write):
    text = "gene,S1,,S2,,S3,\n,Area,Height,Area,Height,Area,Height\nA,1,2,3,4,5,6\nB,9,8,7,6,5,4\n"
    assert values_of(write(text))["A"].to_dict() == {"S1": 1, "S2": 3, "S3": 5}
    assert values_of(write(text), measure="height")["A"].to_dict() == {"S1": 2, "S2": 4, "S3": 6}


def test_the_row_of_a_stack_that_matches_the_sample_table_names_the_people(write):
    text = ",Lab id,L1,L2,L3\n,Client id,Ann,Bo,Cy\nName,Group,AD,AD,CN\nx,u,1,2,4\ny,v,7,5,3\n"
    cohort, _ = read(write(text), write("id,age\nCy,70\nBo,71\nAnn,72\n"))
    assert cohort.views["v"].values["x"].to_dict() == {"Ann": 1, "Bo": 2, "Cy": 4}


def test_rows_that_describe_people_above_the_genes_are_covariates(write):
    top = pd.DataFrame({"dx": ["AD", "CN"] * 6, "age": SAMPLES["age"]}, TABLE.index)
    cohort, _ = read(write(top.join(TABLE).T.to_csv(index_label="gene")))
    assert (set(cohort.samples), cohort.views["v"].values.shape) == ({"dx", "age"}, (12, 60))


def test_a_long_table_with_visits_advises_what_reads_it(write):
    rows = (
        TABLE.rename_axis(index="sample", columns="protein").stack().rename("value").reset_index()
    )
    text = pd.concat(
        [rows.assign(tissue="csf"), rows.assign(tissue="plasma", value=1 - rows["value"])]
    )
    with pytest.raises(InputError, match="two values of one feature") as error:
        read(write(text.to_csv(index=False)))
    views = read(write(text.to_csv(index=False)), **advised(error))[0].views
    np.testing.assert_allclose(views["v_csf"].values.loc[PEOPLE, TABLE.columns], TABLE, rtol=1e-6)


def test_mofas_long_format_gives_its_views(write):
    rows = (
        TABLE.rename_axis(index="sample", columns="feature").stack().rename("value").reset_index()
    )
    rows["view"] = np.where(rows["feature"].str.len() == 2, "rna", "protein")
    for split in [], ["view"]:
        views = read(write(rows.to_csv(index=False)), split=split)[0].views
        assert {k: v.values.shape for k, v in views.items()} == {
            "v_protein": (12, 50),
            "v_rna": (12, 10),
        }


@pytest.mark.parametrize("turn", [False, True])
def test_of_a_repeated_symbol_the_highest_mean_stays(write, turn):
    table = pd.concat([TABLE, TABLE[["G3"]] + 1, TABLE[["G4"]] - 1], axis=1)
    cohort, ledger = read(write((table.T if turn else table).to_csv()), SAMPLES)
    values = cohort.views["v"].values.loc[PEOPLE]
    np.testing.assert_allclose(values[["G3", "G4"]], TABLE[["G3", "G4"]] + [1, 0], rtol=1e-6)
    assert set(reasons(ledger)) == {"G3", "G4"}


def test_a_real_person_with_an_odd_name_or_odd_values_stays(write):
    table = TABLE.rename(index={"S1": "redo"})
    table.loc["S2"] *= 100
    assert len(values_of(write(table.to_csv(index_label="sample")))) == 12


def test_ids_that_are_numbers_in_a_later_column_beat_row_numbers(write):
    view = TABLE.set_axis(pd.Index(range(1, 13), name="code"))
    samples = pd.DataFrame({"age": np.arange(70.5, 82), "code": range(12, 0, -1)}, range(1, 13))
    assert read(write(view.to_csv()), write(samples.to_csv()))[0].samples["age"]["12"] == 70.5


def test_flags_volumes_and_head_size_beside_the_measurements(write):
    table = matrix(PEOPLE, ["a_SUVR", "a_VOLUME", "b_SUVR", "b_SUVR_QC", "c_VOLUME", "ICV"])
    cohort, _ = read(table)
    assert (list(cohort.views["v"].values), list(cohort.samples)) == (
        ["a_SUVR", "b_SUVR", "c_VOLUME"],
        ["ICV"],
    )
    assert "a_VOLUME" in values_of(table, keep_features="a_VOLUME")
