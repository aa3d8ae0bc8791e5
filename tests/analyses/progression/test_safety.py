import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import alois
from alois import InputError
from tests.analyses.progression.conftest import QUICK

ONCE = QUICK | {"folds": 2, "no_ablations": True}
_FIT = """
import alois, numpy as np
def fit(_=None):
    X = np.random.default_rng(0).normal(size=(3000, 40))
    return alois.MultimodalGRU(n_members=1).fit(X, X[:, 0] > 0).predict_risk(X[:3]).tolist()
"""


@pytest.mark.parametrize("as_number", [False, True])
def test_a_fixed_label_that_nearly_tells_the_outcome_is_refused(trajectories, as_number):
    table = trajectories
    mislabelled = table["subject"].str.endswith("00") | table["subject"].str.endswith("50")
    group = np.where((table["event"] == 1) != mislabelled, 2, table["end"] < 1.5)
    words = np.array(["Nondemented", "Demented", "Converted"])[group]
    table = table.assign(Group=group if as_number else words)
    with pytest.raises(InputError, match=r"'Group' is a copy of the outcome.*--known Group"):
        alois.progression(table, **ONCE | {"static": "age,Group"})
    if as_number:
        result = alois.progression(table, **ONCE | {"static": "age,Group"}, known="Group")
        assert result["importance"]["name"][0] == "Group"


def test_a_give_away_is_refused_at_a_landmark_that_few_converters_reach():
    person, visit = np.indices((90, 4)).reshape(2, -1)
    onset = np.select([person < 7, person < 13], [1, 2], 9)
    table = pd.DataFrame(
        {
            "id": person,
            "years": visit,
            "CDR": 0.5 * (visit >= onset),
            "Group": np.where(person < 14, "Converted", "Nondemented"),
            "MMSE": np.random.default_rng(0).integers(25, 31, 360),
        }
    )
    options = {"subject": "id", "time": "years", "diagnosis": "CDR", "target": "0.5"}
    with pytest.raises(InputError, match="'Group' is a copy of the outcome"):
        alois.progression(table, **options, modalities={"m": "MMSE,Group"}, landmark=1, horizons=2)


def test_a_constant_column_is_dropped_listed_and_not_called_an_input(trajectories, tmp_path):
    result = alois.progression(trajectories.assign(volume=1.0, sex="male"), **ONCE)
    assert set(result["dropped"].query("kind == 'column'")["name"]) == {"volume", "sex"}
    assert result.summary["modalities"] == {"cognition": ["memory", "fluency"], "static": ["age"]}
    notes = alois.apply(result, trajectories.drop(columns="volume").head(200)).notes
    assert not any("volume" in note for note in notes)
    with pytest.raises(InputError, match="No input differs"):
        blank = dict.fromkeys(["memory", "fluency", "volume", "age", "sex"], 1.0)
        alois.progression(trajectories.assign(**blank), **ONCE)


def test_one_long_history_does_not_inflate_memory(trajectories, fitted):
    one = trajectories.query("end > 5").head(1)
    daily = one.loc[one.index.repeat(730)].assign(subject="daily", years=np.arange(730) / 365)

    def peak(table):
        tracemalloc.start()
        alois.apply(alois.progression(table, **ONCE), table)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    longer = pd.concat([trajectories, daily])
    alois.progression(longer, **ONCE)  # so that compiling the network is not counted
    limit = 1.3 * peak(trajectories)
    # One run may also pay for the growth of one of Python's own tables. Ours would recur.
    assert any(peak(longer) < limit for _ in range(2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_fork_of_a_process_that_has_trained_trains_too():
    code = "import multiprocessing\nfirst = fit()\n"
    code += "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
    code += "    assert pool.apply_async(fit).get(120) == first"
    subprocess.run([sys.executable, "-W", "ignore", "-c", _FIT + code], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the names of threads from /proc")
def test_jax_computes_on_one_thread_a_fit():
    code = "import glob\nfit()\n"
    code += "print(*(open(name).read() for name in glob.glob('/proc/self/task/*/comm')))"
    printed = subprocess.run([sys.executable, "-c", _FIT + code], check=True, capture_output=True)
    assert printed.stdout.count(b"XLAEigen") == 1
