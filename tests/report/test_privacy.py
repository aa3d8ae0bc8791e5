"""No page prints a value that singles out a person, whatever its column is called."""

import re

import numpy as np
import pandas as pd
import pytest

import alois
from alois.core.result import ResultData
from alois.design.cohort_table import cohort_statistics, cohort_table, statistics_from_text
from alois.design.covariates import classify
from tests.reports import public

DONORS = np.arange(12).repeat(4)
IDS = pd.Index([f"SMP-{n:04}" for n in range(len(DONORS))], name="sample")
SURNAMES = np.array(
    [
        "Abara",
        "Bose",
        "Cruz",
        "Diaz",
        "Egan",
        "Faure",
        "Gill",
        "Horvat",
        "Ito",
        "Jung",
        "Kaya",
        "Lund",
    ]
)


def named_levels(**columns):
    table = pd.DataFrame(columns)
    types = {name: "category" for name in table if table[name].dtype == object}
    table = table.astype(types | ({"whose": "string"} if "whose" in table else {}))
    table.index = [f"s{n}" for n in table.index]
    return set(classify(table).usable["x"].cat.categories)


def test_levels_that_are_donors_are_not_named():
    many = np.arange(5).repeat(25)
    assert not named_levels(x=SURNAMES[DONORS]) & {*SURNAMES}
    assert not named_levels(x=SURNAMES[many], age=70.0 + 3 * many) & {*SURNAMES}
    assert "D1" not in named_levels(x=[f"D{n}" for n in DONORS[:24]])
    assert named_levels(x=SURNAMES[many], age=70.0 + np.arange(125) % 9) == {*SURNAMES[:5]}


def test_a_level_of_one_donor_is_rare_however_many_samples_it_has():
    cause = np.array(["stroke"] * 5 + ["cancer"] * 6 + ["drowning"])[DONORS]
    assert "drowning" in named_levels(x=cause)
    assert named_levels(x=cause, whose=SURNAMES[DONORS]) == {"stroke", "cancer", "(rare levels)"}


def test_the_cohort_describes_no_small_group_and_gives_no_small_count():
    dx = ["AD"] * 20 + ["MCI"] * 9 + ["FTD"]
    columns = {
        "dx": dx,
        "sex": ["F"] * 10 + ["M"] * 18 + ["F"] * 2,
        "tau": [*range(100, 120), 555, 557, *[np.nan] * 8],
    }
    cells = cohort_statistics(pd.DataFrame(columns, IDS[:30]), "dx")
    assert statistics_from_text(cohort_table(cells)).to_csv() == cells.to_csv()
    shown = public(ResultData("predict", {"cohort_statistics": cells})).tables["cohort"]
    shown = shown.set_index(["characteristic", "summary"])
    assert list(shown) == ["all", "AD", "MCI"]
    assert list(shown.loc["sex", "MCI"]) == ["<3", "8 (89%)"]
    assert list(shown.loc["tau", "MCI"]) == ["", "7"]


def test_what_an_earlier_release_saved_is_hidden_too():
    """Format 1 kept a donor's id as a level, and so in every table of tests."""
    donors = [f"NACC{700 + n}" for n in DONORS]
    pattern = "highest in 'NACC700', lowest in 'NACC703'"
    result = ResultData(
        "modules",
        {
            "scores": pd.DataFrame({"sample": IDS, "M1": 0.0}),
            "covariates": pd.DataFrame({"sample": IDS, "study": donors}),
            "associations": pd.DataFrame(
                {"module": ["M1"], "covariate": "study", "pattern": pattern}
            ),
            "dropped": pd.DataFrame(
                {"kind": "feature", "name": ["SMP-9999", "doctor=Bose", "APP"]}
            ),
        },
        settings={"view": {"mri": "SMP-0003_aseg.csv"}, "ignore_columns": ["SMP-9999"]},
    )
    shown = public(result)
    text = str([*(table.to_csv() for table in shown.tables.values()), shown.settings])
    assert not re.search("NACC|SMP|Bose", text)
    assert "APP" in text and shown.tables["covariates"]["study"].nunique() == 12
    assert list(shown.tables["scores"]["sample"]) == list(shown.tables["covariates"]["sample"])
    assert "SMP-0000" in result.tables["scores"].to_csv()


def test_ids_that_look_like_a_module_or_a_count_spoil_no_sentence():
    scores = pd.DataFrame({"sample": ["M1", "12", "a", "up", "x"], "M1": 0.0})
    notes = ["M1 is up in 12 people, as a rule."]
    assert public(ResultData("modules", {"scores": scores}, public_notes=notes)).notes == notes


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    score = rng.standard_normal(12)[DONORS, None]
    view = pd.DataFrame(rng.standard_normal((48, 10)) + 2 * score * (np.arange(10) < 5), IDS)
    columns = {
        "dx": np.where(score[:, 0] > 0, "AD", "control"),
        "informant": SURNAMES[DONORS],
        "seen": [f"2011-03-{10 + n}" for n in DONORS],
        "bank": 55_501_234 + 1111 * DONORS**4,
        "proband": IDS[DONORS],
        "remark": ["fell at home"] + ["well"] * 24 + ["tired"] * 23,
    }
    return {"a": view.add_prefix("f")}, pd.DataFrame(columns, IDS)


def test_a_page_and_its_figures_hold_nothing_personal(study, tmp_path):
    views, samples = study
    fitted = alois.modules(views, samples=samples, rank=1, restarts=1, jobs=1)
    one = alois.apply(fitted, view={"a": views["a"][:1]}, samples=samples)
    for number, result in enumerate([fitted, one]):
        folder = result.save(tmp_path / str(number))
        files = [folder / "report.html", *folder.glob("figures/*.svg")]
        text = re.sub(
            r'base64,[^"]*|Horvath S', "", " ".join(path.read_text("utf-8") for path in files)
        )
        banks = [f"{n:,}" for n in samples["bank"]]
        assert not re.search("|".join([*SURNAMES, *banks, "SMP-", "2011-03", "fell at"]), text)
        assert ("The cohort." in text) == (result is fitted)
    assert "already seen" in one.findings[0]
    assert one.findings[1].startswith("Scored 1 person on 1 saved module")


def test_picked_ids_are_only_in_the_table_withheld(study, tmp_path):
    views, samples = study
    pick = {"proband": list(IDS[:10])}
    result = alois.modules(views, samples=samples, pick=pick, rank=1, restarts=1, jobs=1)
    folder = result.save(tmp_path / "out")
    for name in "run.json", "report.html":
        assert "SMP-" not in (folder / name).read_text("utf-8")
    assert result.withheld("--pick proband") == [",".join(IDS[:10])]


@pytest.mark.parametrize(
    ("groups", "contrast", "levels"),
    [
        (["AD"] * 22 + ["Pick"] * 2 + ["CN"] * 24, "AD,Pick:CN", {"group 1", "CN"}),
        ([f"B{700 + n // 12}" for n in range(48)], "B700:B703", {"group 1", "group 2"}),
    ],
)
def test_a_contrast_names_no_rare_level_and_no_donor(tmp_path, groups, contrast, levels):
    samples = pd.DataFrame({"kind": groups}, IDS)
    options = {"rank": 2, "restarts": 3, "permutations": 99, "method": "ica", "jobs": 1}
    view = pd.DataFrame(np.random.default_rng(0).laplace(8, 1, (48, 120)), IDS).add_prefix("g")
    result = alois.signatures(view, samples=samples, group="kind", contrast=contrast, **options)
    assert set(public(result)["groups"]["group"]) == levels
    page = (result.save(tmp_path / "out") / "report.html").read_text("utf-8")
    assert not re.search(r"Pick|B70\d", re.sub(r'base64,[^"]*', "", page))
