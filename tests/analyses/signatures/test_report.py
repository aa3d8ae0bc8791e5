import math
import re

import numpy as np
import pytest

import alois
from alois.analyses.signatures.demo import write_demo
from alois.interpret.report.one_module import members
from alois.report.drawing.layout import Layout
from alois.report.style import DOWN, UP
from tests.reports import methods_of, named, outline_of


def test_the_demo_writes_every_figure_and_no_id(tmp_path):
    (tmp_path / "inputs").mkdir()
    given = write_demo(tmp_path / "inputs", 0) | {"restarts": 5, "jobs": 1}
    result = alois.signatures(**given, output=tmp_path / "out")
    top = result.modules.sort_values("p").iloc[0]
    assert f"{top['module']} separates AD from Control" in result.findings[0]
    first = result.enrichment.query("module == @top.module").iloc[0]
    assert first["gene_set"] == "Simulated pathway 1"
    figures = {path.stem: path.read_text("utf-8") for path in (tmp_path / "out/figures").iterdir()}
    wanted = {"hinton", "stability", "consensus", "nmf_ranks", "sorted_data"}
    assert wanted | {f"{top['module']}_profile"} <= set(figures)
    page = (tmp_path / "out/report.html").read_text("utf-8") + "".join(figures.values())
    assert not [person for person in result.scores["sample"] if f">{person}<" in page]
    assert "treated as linear intensities" in page


def test_a_chance_separation_is_called_one(run, study):
    shuffled = study.samples.assign(group=np.resize(["AD", "Control"], 24)).reset_index()
    text = " ".join(run(samples=shuffled).findings)
    assert "No signature separates AD from Control beyond chance" in text
    assert "only leads" in text


@pytest.mark.parametrize(
    "settings",
    [{"group": None, "samples": None}, {"group": "site", "method": "nsnmf"}, {"method": "ica"}],
)
def test_figures_are_drawn_for_a_fit_and_for_apply(run, study, settings):
    samples = study.samples.assign(site=np.resize(["<b>", "$x$", "_c", None], 24)).reset_index()
    fit = run(**{"samples": samples, "rank": 2} | settings)
    for result in (fit, alois.apply(fit, study.values, samples=samples)):
        own = ("hinton", "profile", "stability", "consensus", "sorted_data")
        drawn = [result.figure(name) for name in result.figures if name.endswith(own)]
        assert len(drawn) >= 2
        assert all(figure.axes for figure in drawn)


PHRASES = {
    "ica": "FastICA|for ICA|ICA used",
    "nsnmf": "Non-smooth|nsNMF",
    "both": "both methods",
    "groups": "Westfall",
    "ranks": "Each feature was transformed",
    "paper": "Samples were standardised",
}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"method": "ica", "preset": "paper"}, {"ica", "groups", "paper"}),
        ({"method": "ica", "group": None, "rank_normal": "all"}, {"ica", "ranks"}),
        ({"method": "nsnmf"}, {"nsnmf", "groups"}),
    ],
)
def test_the_methods_name_only_the_methods_that_ran(run, study, options, expected):
    result = run(**options, restarts=2)
    assert named(result, PHRASES) == expected
    assert named(alois.apply(result, study.values), PHRASES) == expected & {"ica", "nsnmf"}


def test_the_default_methods_name_both(fit):
    assert named(fit, PHRASES) == {"ica", "nsnmf", "both", "groups"}


@pytest.mark.parametrize("contrast", [None, "Control:AD"])
def test_each_direction_is_that_of_the_data(fit, run, study, contrast):
    result = run(contrast=contrast) if contrast else fit
    outline, scores = outline_of(result), result.scores.set_index("sample")
    groups, case = study.samples["group"], "Control" if contrast else "AD"
    higher = scores.rank().groupby(groups).mean().idxmax()
    first = re.match(r"(\w+) separates .*?: it is (higher|lower) in (\w+)", result.findings[0])
    others = re.findall(r"([\w, ]+) \((higher|lower) in (\w+)\)", result.findings[0])
    told = {
        module: (side == "higher") == (higher[module] == group)
        for names, side, group in [first.groups(), *others]
        for module in re.findall(r"(?:IC|NMF)\d+", names)
    }
    assert told == dict.fromkeys(result.modules.query("p < 0.05")["module"], True)
    assert {"higher", "lower"} <= {first[2], *(side for _, side, _ in others)}

    values = study.values if study.values.index.isin(groups.index).all() else study.values.T
    logs = values.map(math.log) if values.max().max() > 100 else values
    logs = logs.sub((logs - logs.mean()).median(axis=1), axis=0)
    higher = logs.groupby(groups).mean().idxmax()
    for card in outline.cards:
        assert f"higher in {case}" in card.key
        probes = result.members.query("module == @card.label").groupby("gene")["feature"].first()
        for member in card.members[0].leading:
            assert (member.direction == "up") == (higher[probes[member.name]] == case)


def test_genes_of_signatures_that_separate_nothing_are_called_leads(run, study):
    mixed = study.samples.assign(group=["AD", "Control", "Control", "AD"] * 6).reset_index()
    result = run(samples=mixed, method="ica", restarts=2)
    outline = outline_of(result)
    [genes] = [section for section in outline.sections if section.title == "Genes"]
    assert result.modules["p"].min() > 0.05
    assert all(card.badges[0].text == "Does not separate" for card in outline.cards)
    assert genes.blocks[-1].caption.startswith("No signature separates")


def test_members_meet_the_stated_cut_and_have_one_direction_on_card_and_figure(fit):
    cut = float(re.search(r"\|z\| above ([\d.]+),", methods_of(fit))[1])
    for name in fit.modules.query("method == 'ica'")["module"]:
        beyond = fit.loadings["feature"][fit.loadings[name].abs() > cut]
        assert set(beyond) == set(fit.members.query("module == @name")["feature"])
    # A metagene's loadings are all positive, also where its genes are lower in the cases.
    rows = fit.members.query("module.str.startswith('NMF')").assign(label="g", log2_change=-1.0)
    colors = {mark.color for mark in members(rows, Layout(outline_of(fit).colors)).marks}
    assert DOWN in colors and UP not in colors
    assert fit.summary["differences"]["logged"] == ["expression"]
