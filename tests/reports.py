"""Reading a result's report as its reader would."""

import re

import pandas as pd

from alois.api.result import public_result as public
from alois.api.result import report_of
from alois.interpret.report.outline import factor_outline
from alois.report import render


def outline_of(result):
    return report_of(result)[1]


def shared_outline(result):
    """The part of the report that modules and signatures share."""
    return factor_outline(public(result))


def write_shared_report(result, folder):
    render.write_report(result, public(result), shared_outline(result), folder)


def methods_of(result):
    """The methods text, after checking that it cites what is listed and lists what it cites."""
    outline = outline_of(result)
    text = " ".join(outline.methods)
    citations = set(re.findall(r"([A-Z][\w-]+)(?: and \w+| et al\.)? ((?:19|20)\d\d)[;)]", text))
    listed = {re.match(r"(?:van )?([\w-]+).*?\((\d{4})\)", r).groups() for r in outline.references}
    assert citations == listed
    assert f"alois {result.versions['alois']} (seed" in outline.methods[-1]
    return text


def named(result, phrases):
    """The keys of those phrases that the methods hold."""
    text = methods_of(result)
    return {key for key, phrase in phrases.items() if re.search(phrase, text)}


def directions_checked(result, views, samples):
    """Hold what is said of modules against the scores and the raw data. Returns how many held."""
    outline, scores = outline_of(result), result.scores.set_index("sample")
    data, samples = pd.concat(views.values(), axis=1).loc[scores.index], samples.loc[scores.index]
    said = []  # pairs of whether the text says "up", and a number that is then positive

    def gap(values, column, first, second):
        means = values.rank().groupby(samples[column]).mean()
        return means[first] - means[second]

    def patterns(module, column, text):
        for high, low in re.findall(r"high\w+ in '(.+?)'(?: than|, lowest) in '(.+?)'", text):
            said.append((True, gap(scores[module], column, high, low)))
        for verb in re.findall("(rises|falls) with it", text):
            said.append((verb == "rises", scores[module].corr(samples[column], "spearman")))

    for card in outline.cards:
        for member in (member for part in card.members for member in part.leading):
            said.append((member.direction == "up", scores[card.label].corr(data[member.name])))
        for _, text in card.facts:
            patterns(card.label, text.partition(": ")[0], text)
    for text in outline.findings:
        if link := re.match(r"(\w+) is linked to (\w+): (.*?\))\.(.*)", text):
            patterns(*link.groups()[:3])
            for names, pattern in re.findall(r"[:;] ([\w, ]+) \((.*?)\)", link[4]):
                for module in re.findall(r"[A-Z]+\d+", names):
                    patterns(module, link[2], pattern)
        if contrast := re.match(r"(\w+): (\w+) vs (\w+),", text):
            for ratio, module, side, name in re.findall(
                r"([\d.]+) \(95%[^)]*\) for (\w+) \((high|low) (\S+)\)", text
            ):
                said.append((float(ratio) > 1, gap(scores[module], *contrast.groups())))
                said.append((side == "high", scores[module].corr(data[name])))
            for side, names in re.findall(r"(up|down) \(led by (.*?)\)", text):
                for name in re.split(", | and ", names):
                    said.append((side == "up", gap(data[name], *contrast.groups())))
    assert all(up == (number > 0) for up, number in said), said
    return len(said)
