"""Each rule that the methods state is applied to the tables, and must give the result."""

import re

import numpy as np
import pytest
from scipy.stats import false_discovery_control

import alois
from alois.analyses.modules.demo import write_demo
from alois.report.render import plots
from tests.reports import methods_of, outline_of


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    inputs = write_demo(tmp_path_factory.mktemp("inputs"), 3)
    return alois.modules(**inputs, restarts=2, permutations=999, jobs=1)


@pytest.fixture(scope="module")
def mice(data):
    views = {"traits": data / "mice/traits.csv", "snp": data / "mice/genotypes.bed"}
    return alois.modules(views, restarts=1, jobs=1)


def stated(result, pattern):
    return [float(x.replace(",", "")) for x in re.search(pattern, methods_of(result)).groups()]


def test_the_people_features_and_modules_are_counted_as_in_the_tables(result):
    assert stated(result, r"included (\d+) people") == [len(result.scores)]
    assert stated(result, r"([\d,]+) in expr") == [(result.loadings["view"] == "expr").sum()]
    listed, least = stated(result, r"(\d+) had members and a stability of at least (0\.\d+)")
    fitted = result.modules.dropna(subset="stability")
    assert len(fitted) == listed and (fitted["stability"] >= least).all()


def test_members_have_the_stated_probability_and_size(result):
    (least,) = stated(result, r"with its sign was at least (0\.\d+)")
    shares = np.divide(stated(result, r"exceed (\d+)% of the mean .*? and (\d+)% of the"), 100)
    for module, members in result.members.query("view != 'snp'").groupby("module"):
        sizes = result.loadings[module].abs().groupby(result.loadings["view"])
        leading = sizes.apply(lambda size: size.nlargest(3).mean())
        bound = np.maximum(shares[0] * members["view"].map(leading), shares[1] * leading.max())
        assert (members["probability"] >= least).all()
        assert (members["loading"].abs() > 0.99 * bound).all()


def test_false_discovery_rates_are_over_the_stated_families(result):
    assert stated(result, r"over all (\d+) tests") == [len(result.associations)]
    assert "controlled separately for diagnosis and for the others" in methods_of(result)
    families = [
        result.modules,
        result.associations,
        *(rows for _, rows in result.models.groupby(result.models["outcome"] == "diagnosis")),
        *(rows for _, rows in result.differences.groupby(["view", "contrast"])),
    ]
    for rows in (rows.dropna(subset="p") for rows in families):
        assert rows["q"].to_numpy() == pytest.approx(false_discovery_control(rows["p"]), rel=1e-4)
    (pairs,) = stated(result, r"all ([\d,]+) pairs of features")
    corrected = np.minimum(1, result.pairs["p"] * pairs)
    assert list(result.pairs["p_corrected"]) == pytest.approx(list(corrected), rel=1e-4)


def test_replication_and_subtypes_meet_the_stated_criteria(result):
    q, share = stated(result, r"correlated \(q < (0\.\d+)\).*?members holding (\d+)%")
    replicated = result.replication.query("verdict == 'replicated'")
    assert len(replicated) and (replicated["q"] < q).all()
    assert (replicated["directions_kept"] >= share / 100).all()
    (jaccard,) = stated(result, r"Jaccard index of at least (0\.\d+)")
    counts = result.subtype_counts
    assert not (counts["chosen"] & (counts["stability"] < jaccard)).any()
    assert ("simulated unimodal" in methods_of(result)) == counts["p"].notna().any()


def test_the_first_screen_has_a_picture_and_the_clearest_link_to_the_diagnosis(result):
    outline, models = outline_of(result), result.models.query("outcome == 'diagnosis'")
    assert outline.lead and outline.card_order.startswith("Links to diagnosis come first")
    assert outline.cards[0].label == models["module"][models["p"].idxmin()]


def test_no_card_doubts_a_link_that_it_does_not_have(result):
    for card in outline_of(result).cards:
        badges, outcome = " ".join(badge.text for badge in card.badges), dict(card.facts)["Outcome"]
        assert not ("link to" in badges and outcome.startswith("No link"))


def test_a_scan_alone_claims_no_test_across_views_and_no_threshold_for_snps(mice):
    text, (threshold,) = methods_of(mice), stated(mice, r"at p < ([\d.]+e-\d+)\.")
    assert "across views" not in text.replace("features across views", "")
    assert "does not apply to them" in text
    leads = mice.variants.query("role == 'lead'")
    assert (leads["p_by_ranks"] < 1.05 * threshold).all()
    # The families' means would show far weaker pairs than the scan does.
    assert not [line for line in mice.findings if "strongest pair" in line]


def test_a_manhattan_plot_names_its_module_and_lead_and_shows_the_tables_p(mice):
    lead = mice.variants.query("role == 'lead'").nsmallest(1, "p").iloc[0]
    named = plots(outline_of(mice)).values()
    plot = next(p for p in named if p.caption.startswith(f"{lead['module']} against the SNPs"))
    texts = [text.get_text() for axes in mice.figure(plot.name).axes for text in axes.texts]
    assert any(f"{lead['module']}, led by {lead['feature']}" in text for text in texts)
    points = mice.manhattan[mice.manhattan["module"] == lead["module"]]
    assert np.log10(points["p"].min()) == pytest.approx(np.log10(lead["p_by_ranks"]), rel=0.01)


def test_every_module_of_a_real_study_that_is_linked_to_the_diagnosis_says_so_on_a_card(data):
    folder = data / "ms_dti"
    views, visits = {"callosum": folder / "callosum.csv.gz"}, {"subject": "subject", "time": "day"}
    result = alois.modules(views, samples=folder / "samples.csv", restarts=2, **visits)
    linked = result.models.query("outcome == 'diagnosis' and q < 0.05")["module"]
    outcomes = {card.label: dict(card.facts)["Outcome"] for card in outline_of(result).cards}
    assert len(linked) and all(outcomes[module].startswith("diagnosis") for module in linked)
    assert result.associations.iloc[0]["covariate"] == "diagnosis"
