"""The sections that every report has: what was left out, the cohort and the settings."""

from typing import Any

import pandas as pd

from alois.core.ledger import DROPPED, KEPT
from alois.design.cohort_table import COHORT
from alois.report.blocks import Section, Table
from alois.report.privacy import MIN_SUMMARISED, SMALL_COUNT, PublicResult
from alois.report.style import shorten
from alois.report.wording import list_text


def data_sections(result: PublicResult) -> list[Section]:
    """The sections on what was kept and dropped, and on the cohort."""
    kept = Section("Kept and dropped", _kept_and_dropped(result))
    if (cohort := result.get(COHORT)).empty:
        return [kept]
    caption = (
        "The cohort. Percentages are of those with a value. So that no one is singled out, a group "
        f"of under {MIN_SUMMARISED} is not described, and a count of one or two reads "
        f"{SMALL_COUNT}."
    )
    return [kept, Section("Cohort", [Table(cohort, caption, COHORT.name)])]


def settings_section(result: PublicResult) -> Section:
    """The folded section of settings, hashes of the inputs, and versions."""
    settings = [(name, _setting_text(value)) for name, value in result.settings.items()]
    settings = [(name, shorten(text, 400)) for name, text in settings if text]
    tables = [
        (settings, ["option", "value"], "Settings of this run."),
        (list(result.inputs.items()), ["input", "SHA-256"], "Fingerprints of the inputs."),
        (list(result.versions.items()), ["software", "version"], "Software versions."),
    ]
    blocks = [
        Table(pd.DataFrame(rows, columns=names), text) for rows, names, text in tables if rows
    ]
    return Section("Settings", blocks, folded=True)


def _kept_and_dropped(result: PublicResult) -> list[str | Table]:
    blocks: list[str | Table] = []
    if KEPT in result:
        blocks.append(Table(result[KEPT], "What entered the analysis.", KEPT.name))
    if (dropped := result.get(DROPPED)).empty:
        return [*blocks, "Nothing was dropped."]
    rows = [
        (kind, source, len(names), reason, list_text(list(filter(None, names)), 5))
        for (kind, source, reason), names in dropped.groupby(["kind", "source", "reason"])["name"]
    ]
    counts = pd.DataFrame(rows, columns=["kind", "source", "dropped", "reason", "names"])
    if not counts["names"].any():
        counts = counts.drop(columns="names")
    return [*blocks, Table(counts, "What was left out, and why.", DROPPED.name)]


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} = {_setting_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(_setting_text, value)))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
