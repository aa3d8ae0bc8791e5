import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.view_association import ViewTest
from alois.core.ledger import Ledger
from alois.design.subjects import find_clusters
from alois.io.column_types import type_columns
from alois.stats.clusters import cluster_means, draw_rows


def clusters_of(subject=None, **columns):
    samples = pd.DataFrame(columns).rename(index="row {} x".format)
    return find_clusters(type_columns(samples, Ledger()), subject, Ledger())


def test_people_and_families_are_found_by_their_headings():
    donors = [f"D{i // 2}" for i in range(48)]
    assert clusters_of(donor_id=donors).tolist() == [i // 2 for i in range(48)]
    assert clusters_of(donor_id=donors, FamID=np.arange(48) // 4 + 1).max() == 11
    assert clusters_of("who", who=[*donors[:46], None, None]).max() == 24
    assert clusters_of("none", donor_id=donors) is None
    assert clusters_of(patient=["yes", "no"] * 24, FID=["CEU", "YRI", "CHB"] * 16) is None
    assert clusters_of(FID=[0] * 30 + list(range(1, 19))) is None


def test_clusters_are_summarised_and_drawn_whole():
    clusters, values = np.array([7, 2, 7, 5, 7, 2]), np.array([1, 2, 4, 8, np.nan, 32])
    assert cluster_means(values, clusters).tolist() == [17, 8, 2.5]
    for seed in range(10):
        rows = draw_rows(6, clusters, 3, np.random.default_rng(seed))
        assert 3 <= len(rows) < 6
        assert not np.isin(np.delete(clusters, rows), clusters[rows]).any()


def test_the_test_across_views_counts_people_and_still_sees_within_them():
    rng, clusters = np.random.default_rng(0), np.arange(150) // 5

    def drawn(width):
        return rng.normal(size=(30, width))[clusters] + 0.5 * rng.normal(size=(150, width))

    scores, view, design = drawn(100).T, drawn(20), np.ones((150, 1))
    view -= view.mean(axis=0)
    naive = ViewTest(view, design, None, 999, rng).p(scores.T)
    assert np.mean(naive < 0.05) > 0.5
    p = ViewTest(view, design, clusters, 999, rng).p(scores.T)
    assert np.mean(p < 0.05) < 0.08
    shared = rng.normal(size=150)
    shared -= cluster_means(shared, clusters)[clusters]
    scores, view = scores[:1] + shared, view + shared[:, None]
    assert ViewTest(view, design, clusters, 999, rng).p(scores.T).max() < 0.01


@pytest.mark.parametrize("column", ["donor_id", "brain"])
def test_repeated_samples_make_no_finding_and_no_donor_is_shown(column, tmp_path):
    rng, donor = np.random.default_rng(1), np.arange(100) // 5
    ids = [f"S{i}" for i in range(100)]
    views = {
        name: pd.DataFrame(
            rng.normal(size=(20, 12))[donor] + 0.4 * rng.normal(size=(100, 12)), ids
        ).add_prefix(name)
        for name in "ab"
    }
    samples = pd.DataFrame({column: [f"KX{d}z" for d in donor]}, ids)
    named = {"subject": column} if column == "brain" else {}
    result = alois.modules(views, samples=samples, restarts=2, rank=2, **named)
    assert not (result.modules["q"] < 0.05).any()
    assert any("100 samples come from 20 people" in note for note in result.notes)
    assert "KX" not in result.tables["cohort"].to_csv() + result.associations.to_csv()
