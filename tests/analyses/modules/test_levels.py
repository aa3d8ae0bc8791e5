import numpy as np
import pandas as pd
import pytest

from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.paper.study_design import fitted_cohort
from alois.core.data.levels import fold_levels
from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.design.covariate_design import Covariate
from alois.design.study_design import Design

GENOTYPES = pd.Series(["AA", "Aa", "aa"] * 4, name="geno")


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["F", "f ", "Late  MCI", 1.0, "1", -1.0], ["f", "f", "late mci", "1", "1", "-1"]),
        (["AA", "Aa", "aa", "Unknown"], ["AA", "Aa", "aa", "unknown"]),
        (["A/A", "A/a", "a/a"], ["A/A", "A/a", "a/a"]),
        (["AA", "aa"], ["AA", "aa"]),
        (["AA", "aa", "AG"], ["aa", "aa", "ag"]),
    ],
)
def test_case_counts_only_in_genotypes(cells, levels):
    assert fold_levels(pd.Series(cells)).tolist() == levels


@pytest.mark.parametrize("wanted", ["AA", "Aa", "aa"])
def test_a_subset_takes_one_genotype(wanted):
    view = View.of(pd.DataFrame(np.eye(12)))
    options = ModulesOptions({}, subset={"geno": wanted})
    samples = GENOTYPES.to_frame()
    kept, _ = fitted_cohort(Cohort({"v": view}, samples), Design(samples), options, Ledger())
    assert kept.samples["geno"].tolist() == [wanted] * 4


def test_a_second_cohort_with_one_genotype_is_coded_as_in_the_fit():
    covariate = Covariate.learn(GENOTYPES, Ledger())
    whole = covariate.columns(GENOTYPES, Ledger())
    assert np.linalg.matrix_rank(whole) == 2
    np.testing.assert_array_equal(covariate.columns(GENOTYPES[::3], Ledger()), whole[::3])
