import numpy as np

import alois
from benchmarks.progression_cohorts import mortal


def test_the_planted_driver_leads_and_noise_does_not(competing):
    table = competing["importance"].query("metric == 'auc'")
    inputs = table.query("kind == 'input'").set_index("name")
    assert inputs.index[0] == "memory" and inputs.loc["memory", "low"] > 0.05
    assert (inputs.loc[["noise_1", "noise_2", "noise_3", "sex"], "value"] < 0.01).all()
    assert table.query("kind == 'modality'")["name"].iloc[0] == "cognition"


def test_only_the_modality_with_the_driver_adds_to_the_others(competing):
    added = competing["added_value"].query("metric == 'auc' and horizon == 6").set_index("modality")
    assert added.loc["cognition", "low"] > 0.05 and added.loc["blood", "low"] < 0
    assert any(line.startswith("The modality cognition adds") for line in competing.findings)


def test_the_leading_reason_is_a_persons_own_decline(competing):
    table = mortal(300, seed=1).query("years <= 2 and end > 2")
    ends = table.groupby("id")["memory"].agg(["first", "last"])
    change = (ends["last"] - ends["first"]).sort_values()
    reasons = alois.apply(competing, table)["reasons"].query("landmark == 2 and rank == 1")
    for people, sign in ((change.index[:10], 1), (change.index[-10:], -1)):
        own = reasons.set_index("subject").loc[people]
        assert (own["input"] == "memory").all() and (np.sign(own["effect"]) == sign).all()
