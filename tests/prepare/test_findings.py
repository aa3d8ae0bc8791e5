"""What a view's kind and a column's type mean for the findings."""

import numpy as np
import pandas as pd

import alois
from tests.prepare.drawn import frame, reads


def shared(result):
    return result.modules.query("q < 0.05")["module"].tolist()


def test_depth_of_reads_is_no_module_and_hides_none():
    rng = np.random.default_rng(0)
    depths, activity = rng.lognormal(0, 0.7, 60), rng.normal(size=(60, 1))
    views = {name: frame(reads(rng, depths), name) for name in ("mrna", "lncrna")}
    assert not shared(alois.modules(views=views))
    counts = frame(
        reads(rng, depths, typical=300, effect=0.6 * activity * (np.arange(200) < 20)), "g"
    )
    mri = frame(rng.normal(size=(60, 20)) + 1.5 * activity * (np.arange(20) < 5), "roi")
    result = alois.modules(views={"rna": counts, "mri": mri})
    members = set(result.members[result.members["module"].isin(shared(result))]["feature"])
    assert len(members ^ {*counts.columns[:20], *mri.columns[:5]}) <= 2


def test_a_numbered_site_and_head_size_tie_no_views_together():
    rng = np.random.default_rng(1)
    site, size = rng.integers(0, 6, 180), rng.normal(1.5e6, 1e5, 180)
    views = {
        name: frame(rng.normal(size=(180, 20)) + rng.normal(size=(6, 20))[site], name).assign(
            eTIV=size
        )
        for name in ("lh", "rh")
    }
    samples = pd.DataFrame({"SITE": np.array([2, 11, 27, 41, 99, 137])[site]}, views["lh"].index)
    assert shared(alois.modules(views=views, samples=samples, batch="none"))
    assert not shared(alois.modules(views=views, samples=samples))


def test_the_stablest_modules_of_real_counts_outlast_thinning(data):
    counts = pd.read_csv(data / "lcl_counts" / "counts.csv.gz", index_col=0).iloc[:, ::4]
    rng = np.random.default_rng(0)
    share = pd.Series(rng.uniform(0.5, 1, len(counts)), counts.index)
    thinned = pd.DataFrame(
        rng.binomial(counts.astype(int), share.to_numpy()[:, None]), *counts.axes
    )
    whole, thin = (alois.modules(views={"rna": table}) for table in (counts, thinned))
    after = thin.scores.set_index("sample")
    for module in whole.modules.nlargest(3, "stability")["module"]:
        assert after.corrwith(whole.scores.set_index("sample")[module]).abs().max() > 0.9
    assert after.corrwith(share).abs().max() < 0.3
