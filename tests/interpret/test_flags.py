import numpy as np
import pandas as pd

from alois.core.data.headings import names_nuisance
from alois.interpret.flags import Flag, Flagged, is_finding, read_flags, write_flags
from tests.reports import shared_outline


def test_flags_are_read_as_they_were_written():
    flags = [Flagged(Flag.COVARIATE, "dose: mg; daily"), Flagged(Flag.UNSTABLE)]
    assert read_flags(write_flags(flags)) == flags
    assert [flagged.label for flagged in flags] == ["Follows dose: mg; daily", "Unstable"]
    assert read_flags("") == []


def test_a_finding_is_significant_and_has_no_flag():
    modules = pd.DataFrame({"q": [0.01, 0.01, 0.05, np.nan], "flag": ["", "unstable", "", ""]})
    assert list(is_finding(modules)) == [True, False, False, False]
    assert list(is_finding(modules[["q"]])) == [True, True, False, False]


def test_a_flag_keeps_a_module_out_of_the_clustering_unless_it_is_one_view(study):
    flags = ["few people", "one view: unstable angina", ""]
    modules = study.result.tables["modules"].assign(flag=flags)
    result = study.with_tables(modules=modules).interpreted(network=None)
    assert result.summary["subtypes"]["modules"] == ["M2", "M3"]
    labels = [card.label for card in shared_outline(result).cards]
    assert labels == ["M2", "M3", "M1"]  # to lie in one view does not hide a link to the outcome


def test_only_a_known_nuisance_is_one():
    nuisance = ["age_at_death", "PTGENDER", "eTIV", "RIN", "pmi", "seq_batch", "EXAMDATE", "study"]
    clinical = ["PACC", "age_at_onset", "study_group", "quality_of_life", "brain_age_gap", "score"]
    assert [name for name in nuisance + clinical if names_nuisance(name)] == nuisance
