"""The table `visits`, which every analysis with `--time` makes."""

import pandas as pd

from alois.core.data.headings import names_covariate
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.core.schema import Column, Role, TableSchema
from alois.design.study_design import Design

VISITS = TableSchema(
    "visits",
    "Whose each sample is, and when it was taken. It is made with `--time`.",
    (
        Column("sample", Role.ID, "The sample."),
        Column("subject", Role.ID, "The person."),
        Column(
            "time",
            Role.MEASUREMENT,
            "In the file's unit. Visit codes give months, and dates years since the person's "
            "first.",
        ),
        Column(
            "age_at_visit",
            Role.MEASUREMENT,
            "The age, if it rises from visit to visit. A forecast checks the origin of time by it.",
        ),
    ),
    Column("TIME", Role.PRIVATE, "The time or date under the file's own heading."),
)


def add_visits(result: ResultData, design: Design, ledger: Ledger) -> None:
    """Add the table and record the step, if the design has visits."""
    if not (timeline := design.timeline):
        return
    written = timeline.table[timeline.time]
    table = pd.DataFrame({"subject": timeline.subjects, "time": timeline.times})
    for name in (name for name in timeline.table if names_covariate(name, "age")):
        ages = pd.to_numeric(timeline.table[name].astype(object), errors="coerce")
        if name != timeline.time and (ages.groupby(timeline.subjects).diff() > 0).any():
            table["age_at_visit"] = ages
    table[timeline.time] = (
        written.astype(str).astype(object) if written.dtype.kind == "M" else written
    )
    table = table[table.index.isin(design.samples.index)]
    result[VISITS] = table.rename_axis("sample").reset_index()
    spans = table.groupby("subject")["time"].agg(lambda times: times.max() - times.min())
    result.summary["visits"] = facts = {
        "people": len(spans),
        "samples": len(table),
        "followed": int((spans > 0).sum()),
        "follow_up": float(f"{spans[spans > 0].median():.2g}") if spans.any() else 0.0,
        "unit": timeline.unit,
    }
    ledger.step("visits", **facts)
