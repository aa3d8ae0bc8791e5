import numpy as np
import pandas as pd
import pytest

import alois
from alois import InputError
from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.progression.reading import read_visits
from alois.core.ledger import Ledger
from alois.interpret.regions import place_features
from alois.io.annotations.regions import built_in_regions
from tests.io.adni_download import TEMPORAL, write_download
from tests.io.cohorts import read, reasons, values_of

JOINED = ["MMSE", "ADAS", "FAQ", "NEUROBAT", "PTDEMOG", "APOERES", "ELECSYS", "PLASMA", "UCSFFSX7"]
DXSUM = """RID,VISCODE2,EXAMDATE,DIAGNOSIS,TAU
1,sc,2014-12-01,1,
1,bl,2015-01-01,2,200
1,m12,2015-12-20,2,
1,m24,2017-01-01,3,
2,bl,2015-01-01,2,
2,m24,2017-01-01,2,
"""
BY_DATE = {"time": "EXAMDATE", "landmark": 365, "horizons": 730}
SCANS = """RID,VISCODE,VISCODE2,IMAGEUID,OVERALLQC,TEMPQC,FSVER,ST10CV,ST29SV,ST40TA,ST130TA
1,sc,sc,11,Fail,Pass,5.1,1500000,3000,2.1,3.0
2,v02,scmri,12,Pass,Pass,5.1,1400000,3100,2.2,3.1
2,v11,m12,13,Pass,Pass,5.1,1400000,2900,2.0,3.0
3,sc,sc,14,Pass,Pass,6.0,1300000,3333,2.9,3.3
3,bl,bl,15,Pass,Pass,6.0,1300000,3200,2.3,3.2
4,4_sc,,16,Partial,Fail,6.0,1600000,3300,9.9,3.4
5,bl,bl,17,Hippocampus Only,Pass,6.0,1700000,3400,9.9,9.9
"""


def visits_of(source, **options):
    ledger = Ledger()
    visits = read_visits(ProgressionOptions(source, **options), ledger).follow_up.visits
    index = pd.MultiIndex.from_arrays([visits.people[visits.person], visits.time])
    return pd.DataFrame(visits.values, index, visits.columns), ledger


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adni")
    return folder, write_download(folder)


def test_todays_tables_give_what_adnimerge_gave(download):
    folder, merged = download
    new, _ = visits_of(folder / "DXSUM.csv", join=[folder / f"{name}.csv" for name in JOINED])
    old, _ = visits_of(merged.drop(columns="Years_bl"))
    assert set(new) - set(old) == {"pT217_F", "NfL_Q"}
    pd.testing.assert_frame_equal(new[old.columns], old, atol=0.2)  # a birthday has no day


def test_a_download_goes_through_modules_and_progression(download, command, monkeypatch):
    monkeypatch.chdir(download[0])
    line = (
        "modules --view mri=UCSFFSX7.csv --view tau=TAU_PET.csv --pick VISCODE=bl --samples "
        "DXSUM.csv,PTDEMOG.csv,APOERES.csv --adjust AGE,PTGENDER,ST10CV -o found"
    )
    assert command(*line.split())[0] == 0
    found = alois.load("found")
    members = found.members.groupby("module")["feature"].agg(set)
    thinning = {f"ST{code + side}TA" for code in TEMPORAL for side in (0, 59)}
    assert any(thinning | {"CTX_LH_ENTORHINAL_SUVR"} <= features for features in members)
    assert any("brain" in name for name in found.figures)
    views = {"mri": "UCSFFSX7.csv", "tau": "TAU_PET.csv"}
    again = alois.apply(found, views=views, samples="PTDEMOG.csv", pick="VISCODE=bl")
    assert again.scores["M1"].corr(found.scores["M1"]) > 0.99
    line = (
        f"progression DXSUM.csv --join {'.csv,'.join(JOINED)}.csv --baseline "
        "modules=found/tables/scores.tsv --repeats 1 --folds 2 --no-ablations --no-report -o risk"
    )
    assert command(*line.split())[0] == 0
    used = alois.load("risk").summary["modalities"]
    assert set(used) == {"cognition", "csf", "mri", "plasma", "demographics", "modules"}


@pytest.mark.parametrize("dated", ["EXAMDATE", "VISDATE", "SCANDATE"])
@pytest.mark.parametrize(("clock", "late"), [({}, 14.9), (BY_DATE, 485)])
def test_a_late_test_stays_after_the_landmark(write, dated, clock, late):
    test = f"RID,VISCODE2,{dated},MOCA\n1,sc,11/20/2014,25\n1,m12,03/30/2016,11\n2,m24,,-4\n"
    table, _ = visits_of(write(DXSUM), join=write(test), modality={"c": "MOCA"}, **clock)
    seen = table["MOCA"].dropna()
    assert list(seen) == [25, 11]
    assert seen.index[1][1] == pytest.approx(late, abs=0.1)


def test_a_join_fills_gaps_and_counts_what_it_did_not_use(write):
    csf = "RID,VISCODE2,ABETA42,TAU,PTAU,COMMENT\n1,bl,2400,210,20,\n2,bl,800,300,,PTau<8\n"
    table, ledger = visits_of(write(DXSUM), join=write(csf + "2,m36,1,1,1,\n"))
    found = table.dropna()[["ABETA", "TAU", "PTAU"]].to_numpy().tolist()
    assert found == [[1700, 200, 20], [800, 300, 8]]
    assert any("not used" in note and "TAU 1" in note for note in ledger.notes)
    assert reasons(ledger, "row") == {"2": "its visit is not in the table"}


def test_first_scans_with_their_ratings_and_regions(write):
    with pytest.raises(InputError, match="--pick VISCODE=bl"):
        read(write(SCANS))
    cohort, ledger = read(write(SCANS), pick="VISCODE=bl")
    view = cohort.views["v"]
    expected = [[3100, 2.2, 3.1], [3200, 2.3, 3.2], [3300, np.nan, 3.4], [3400, np.nan, np.nan]]
    np.testing.assert_allclose(view.values[["ST29SV", "ST40TA", "ST130TA"]], expected, rtol=1e-6)
    assert view.values.shape == (4, 3)
    assert reasons(ledger, "row") == {"1": "its scan failed quality control"}
    assert list(cohort.samples["ST10CV"]) == [1400000, 1300000, 1600000, 1700000]
    placed = place_features(cohort.views, built_in_regions()).set_index("feature")["region"]
    assert dict(placed) == {
        "ST130TA": "rh_insula",
        "ST29SV": "Left-Hippocampus",
        "ST40TA": "lh_middletemporal",
    }


def test_every_code_is_missing_except_in_a_signed_score(write):
    path = write("RID,VISCODE,NfL_Q,CENTILOIDS\n1,bl,-4,-4\n2,bl,-5,9\n3,bl,20,-1\n4,bl,30,50\n")
    np.testing.assert_equal(
        values_of(path).to_numpy().T, [[-4, 9, -1, 50], [np.nan, np.nan, 20, 30]]
    )
    assert list(values_of(path, missing_codes="NfL_Q=none")["NfL_Q"]) == [-4, -5, 20, 30]


def test_naccs_codes_differ_by_variable(write):
    text = "NACCID,NACCMMSE,NACCAGE,TRAILB,NACCNE4S\n" + "".join(
        f"N{n},{row}\n"
        for n, row in enumerate(["88,88,96,9", "-4,96,996,1", "25,70,88,0", "30,9,-4,2"])
    )
    expected = [
        [88, 96, 70, 9],
        [np.nan, np.nan, 25, 30],
        [np.nan, 1, 0, 2],
        [96, np.nan, 88, np.nan],
    ]
    np.testing.assert_equal(values_of(write(text)).to_numpy().T, expected)
