"""The sections that every report has: what was left out, the cohort and the settings."""

from typing import Any

import pandas as pd

from alois.core.result import ResultData
from alois.report.blocks import Section, Table
from alois.report.privacy import MIN_SUMMARISED, SMALL_COUNT
from alois.report.style import shorten
from alois.report.wording import list_text


def data_sections(result: ResultData) -> list[Section]:
    kept = Section("Kept and dropped", _kept_and_dropped(result))
    cohort = result.tables.get("cohort")
    if cohort is None or cohort.empty:
        return [kept]
    caption = (
        "The cohort. Percentages are of those with a value. So that no one is singled out, a group "
        f"of under {MIN_SUMMARISED} is not described, and a count of one or two reads "
        f"{SMALL_COUNT}."
    )
    return [kept, Section("Cohort", [Table(cohort, caption, "cohort")])]


def settings_section(result: ResultData) -> Section:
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


def _kept_and_dropped(result: ResultData) -> list[str | Table]:
    blocks: list[str | Table] = []
    if "kept" in result.tables:
        blocks.append(Table(result.tables["kept"], "What entered the analysis.", "kept"))
    dropped = result.tables.get("dropped")
    if dropped is None or dropped.empty:
        return [*blocks, "Nothing was dropped."]
    rows = [
        (kind, source, len(names), reason, list_text(list(filter(None, names)), 5))
        for (kind, source, reason), names in dropped.groupby(["kind", "source", "reason"])["name"]
    ]
    counts = pd.DataFrame(rows, columns=["kind", "source", "dropped", "reason", "names"])
    if not counts["names"].any():
        counts = counts.drop(columns="names")
    return [*blocks, Table(counts, "What was left out, and why.", "dropped")]


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} = {_setting_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(_setting_text, value)))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
