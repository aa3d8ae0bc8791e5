import numpy as np
import pytest

import alois
from alois.simulate.spectra import simulate_spectra
from alois.simulate.visits import simulate_adni
from tests.io.cohorts import matrix

PEOPLE = [f"S{n}" for n in range(8)]


@pytest.fixture
def views(write):
    mri = matrix(PEOPLE, "abc").assign(flat=1.0)
    mri.iloc[0, 0] = np.nan
    rna = matrix(PEOPLE[1:], "xy").T
    return {"mri": write(mri.to_csv(), "mri.csv"), "rna": write(rna.to_csv(sep="\t"), "rna.tsv")}


def test_format_orientation_overlap_missing_dropped_and_memory(views):
    found = alois.check(views=views)
    assert found.inputs.to_numpy().tolist() == [
        [
            "mri",
            "comma-separated table, people in rows",
            "8 people x 3 features",
            "4.2%",
            "continuous",
        ],
        [
            "rna",
            "tab-separated table, features in rows",
            "7 people x 2 features",
            "none",
            "continuous",
        ],
    ]
    assert found.overlap.to_numpy().tolist() == [[8, 7], [7, 7]]
    assert found.memory == 400 * 10**6 + 6 * 4 * 40
    assert "mri: 1 feature, constant ('flat')" in str(found)


def test_an_analysiss_line_can_be_checked_as_it_stands(views, command, tmp_path):
    flags = [f"--view={name}={path}" for name, path in views.items()]
    status, printed = command("check", *flags, "--rank", 3, "--overwrite", "-o", tmp_path / "out")
    assert (status, "8 in all; 7 in every view." in printed) == (0, True)
    assert not (tmp_path / "out").exists()
    assert "7 in every view" in command("check", *views.values())[1]


def test_bad_input_gets_the_analysiss_own_refusal(command, write):
    status, printed = command("check", write("sample,a\nS1,1\nS2,low\n"))
    assert (status, "row 'S2', column 'a' holds 'low'" in printed) == (2, True)
    assert command("check")[0] == 2


def test_spectra():
    cohort = simulate_spectra({"control": 4, "AD": 5})
    found = alois.check(cohort.long_table(), samples=cohort.samples, label="stage")
    assert found.facts == [f"9, with {len(cohort.samples)} spectra.", "By stage: AD 5, control 4."]


def test_visits(write):
    rows = ["id,year,dx,mmse"]
    for person, last in enumerate(["Dementia", "MCI", "MCI"] * 10):
        rows += [f"{person},0,MCI,{20 + person % 7}", f"{person},1,MCI,", f"{person},2,{last},24"]
    path, known = write("\n".join(rows) + "\n"), {"subject": "id", "time": "year"}
    assert "add the outcome" in str(alois.check(path, **known))
    found = alois.check(path, **known, diagnosis="dx", modality="c=mmse", landmark=1, horizons=1)
    assert found.facts[1].startswith("30 are at risk at the landmark (1), and 10 of them")


def test_adnimerge_is_known_by_its_columns(write):
    found = alois.check(write(simulate_adni(30).adnimerge.to_csv(index=False)))
    assert set(found.inputs["format"]) == {"ADNIMERGE"}
    assert {"cognition", "csf", "mri"} < set(found.inputs["input"])
