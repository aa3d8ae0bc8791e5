"""The exports of MaxQuant, Olink and SomaScan."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from io import StringIO
from itertools import zip_longest

import numpy as np
import pandas as pd

from alois.core.data.kinds import MAX_LOG_VALUE, ViewKind
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.formats import Hints
from alois.io.tables.dialects import Unwrapped
from alois.io.tables.headings import find_column
from alois.io.tables.layout import Layout, split_line
from alois.io.tables.reading import Table, numbers

# The best normalised comes first.
_QUANTITIES = ("LFQ.intensity", "Reporter.intensity.corrected", "Reporter.intensity", "Intensity")
_MAXQUANT_FLAGS = {
    "a decoy": ("reverse",),
    "a contaminant": ("potentialcontaminant", "contaminant"),
    "only identified by site": ("onlyidentifiedbysite",),
}
_OLINK_CONTROL = (
    r"(?i)(sample|neg(ative)?|plate|pos(itive)?)?[-_ ]?(control|ctrl)[-_ ]sample.*"
    r"|(sample|neg(ative)?|plate)[-_ ]?(control|ctrl).*|ipc([-_ ]?\d+)?"
)
_OLINK_SUMMARY = r"(?i)(plate |max )?lod|missing data freq.*|normali[sz]ation|[lu]loq|assay warning"
_CONTROL = "a control of the assay"


def tidy_maxquant(table: Table, label: str, ledger: Ledger) -> Table:
    """Take one quantity for each sample from `proteinGroups.txt`, with zero as missing."""
    frame = table.frame.rename(columns=lambda name: re.sub("^[TNC]: ", "", name))  # from Perseus
    ids = frame[find_column(frame, ["proteinids", "majorityproteinids"])].astype(object)
    for quantity in _QUANTITIES:
        heading = re.compile(rf"{quantity}[ .](?!count|corrected)(.+)")
        if samples := {match[1]: match[0] for match in map(heading.fullmatch, frame) if match}:
            break
    values = pd.DataFrame({name: numbers(frame, column, label) for name, column in samples.items()})
    leading = ids.fillna("").map(str)
    flagged = {"a decoy": leading.str.match("REV_"), "a contaminant": leading.str.match("CON_")}
    left_out, kept = [], np.ones(len(frame), bool)
    for reason, names in _MAXQUANT_FLAGS.items():
        column = find_column(frame, names)
        marked = flagged.get(reason, False) | (frame[column] == "+" if column else ~kept)
        left_out.append(("feature", list(ids[marked & kept]), reason))
        kept &= ~np.asarray(marked)
    genes = frame.get(find_column(frame, ["genenames"]), pd.Series(np.nan, frame.index))
    first = genes.astype(object).map(lambda cell: cell.split(";")[0], na_action="ignore")
    described = pd.DataFrame({"protein": ids, "gene": first}, dtype=object)
    described = described.dropna(axis=1, how="all")
    ledger.note(
        f"Of MaxQuant's columns, those of {quantity.replace('.', ' ')} were read, with zero as "
        "not measured."
    )
    kind = ViewKind.INTENSITY if values.max(axis=None) > MAX_LOG_VALUE else ViewKind.LOG
    frame = pd.concat([described, values.where(values != 0)], axis=1)[kept]
    return Table(frame, "MaxQuant", described.shape[1], hints=Hints(kind, left_out=tuple(left_out)))  # type: ignore[arg-type]


def unwrap_olink(data: bytes, label: str) -> Unwrapped:
    """Find the samples in Olink's wide export, between the assays and the detection limits."""
    text = data.decode()
    delimiter = re.findall(r'(?:^|[\r\n])"?Assay"?([,;\t])', text)[0]
    rows = [cells for line in text.splitlines() if any(cells := split_line(line, delimiter))]
    firsts = [row[0].replace(" ", "") for row in rows]
    assays, codes = (rows[firsts.index(name)][1:] for name in ("Assay", "OlinkID"))
    pairs = list(zip_longest(assays, codes, fillvalue=""))
    body = rows[max(firsts.index("Assay"), firsts.index("OlinkID")) + 1 :]
    body = [row for row in body if not re.fullmatch("(?i)uniprot.*|panel.*|units?", row[0])]
    suffixes = [code or str(n) for n, (_, code) in enumerate(pairs)]
    names = _distinct([assay for assay, _ in pairs], suffixes)
    controls = [n for n, (assay, _) in zip(names, pairs, strict=True) if _is_control_assay(assay)]
    covariates = [n for n, (assay, code) in zip(names, pairs, strict=True) if assay and not code]
    left_out = [
        ("row", [row[0] for row in body if re.fullmatch(pattern, row[0])], reason)
        for pattern, reason in ((_OLINK_SUMMARY, "not a person"), (_OLINK_CONTROL, _CONTROL))
    ]
    body = [row for row in body if not any(row[0] in names for _, names, _ in left_out)]
    body = [["" if cell == "No Data" else cell for cell in row] for row in body]
    hints = Hints(
        ViewKind.LOG,
        True,
        {name: assay for name, (assay, code) in zip(names, pairs, strict=True) if code},
        tuple(name for name in covariates if name not in controls),
        tuple(controls),
        tuple(left_out),  # type: ignore[arg-type]
    )
    return _as_table("Olink", ["SampleID", *names], body, delimiter, hints)


def tidy_olink(table: Table, label: str, ledger: Ledger) -> Table:
    """Pivot Olink's long export, which has a row for each sample and assay."""
    frame = table.frame.assign(NPX=numbers(table.frame, "NPX", label))
    sample = find_column(frame, ["sampleid"])
    control = frame[sample].map(str).str.fullmatch(_OLINK_CONTROL)
    if column := find_column(frame, ["sampletype"]):
        control = frame[column].map(str).str.upper() != "SAMPLE"
    control_assay = frame["Assay"].map(str).map(_is_control_assay)
    left_out = (
        ("row", list(frame[sample][control].unique()), _CONTROL),
        ("feature", list(frame["Assay"][control_assay].unique()), _CONTROL),
    )
    frame = frame[~control & ~control_assay]
    if len(twice := frame[sample][frame.duplicated([sample, "OlinkID"])].unique()):
        raise InputError(
            f"In {label}, {a_few(twice, 3)} have two values of one assay, as bridging samples do. "
            "Keep one of each."
        )
    assays = frame.drop_duplicates("OlinkID").set_index("OlinkID")["Assay"].map(str)
    names = pd.Series(_distinct(list(assays), list(assays.index)), assays.index)
    wide = frame.pivot(index=sample, columns="OlinkID", values="NPX").rename(columns=names)
    if plate := find_column(frame, ["plateid"]):
        plates = frame.dropna(subset=plate).groupby(sample)[plate]
        joined = plates.agg(lambda cells: "+".join(sorted(set(map(str, cells)))))
        wide[plate] = joined.astype(object)
    genes = dict(zip(names, assays, strict=True))
    hints = Hints(ViewKind.LOG, True, genes, (plate,) if plate else (), (), left_out)  # type: ignore[arg-type]
    wide = wide.rename_axis(columns=None).reset_index().astype({sample: object})
    return Table(wide, "Olink", hints=hints)


def unwrap_somascan(data: bytes, label: str) -> Unwrapped:
    """Find the table of an ADAT file, which has reagents above it and samples to its left."""
    table = data.decode().partition("^TABLE_BEGIN")[2].splitlines()[1:]
    rows = [line.split("\t") for line in table if line.strip()]
    above = next((n for n, row in enumerate(rows) if row[0]), 0)
    corner = next((n for n, cell in enumerate(rows[0]) if cell), 0) if rows else 0
    reagents = {row[corner]: row[corner + 1 :] for row in rows[:above] if len(row) > corner}
    if "SeqId" not in reagents or "SampleId" not in rows[above]:
        raise InputError(f"{label} starts as an ADAT file, but lacks SeqId or SampleId.")
    names, fields = reagents["SeqId"], rows[above][:corner]
    genes = reagents.get("EntrezGeneSymbol") or reagents.get("Target", [])
    types = dict(zip(names, reagents.get("Type", []), strict=False))
    controls = tuple(name for name, kind in types.items() if name and kind != "Protein")
    key, body, left_out = fields.index("SampleId"), [], []
    for row in rows[above + 1 :]:
        if len(row) < len(rows[0]):
            raise InputError(f"The last rows of {label} lack values. The file is cut off.")
        if dict(zip(fields, row, strict=False)).get("SampleType", "Sample") == "Sample":
            body.append([row[key], *row[:key], *row[key + 1 : corner], *row[corner + 1 :]])
        else:
            left_out.append(row[key])
    del fields[key]
    covariates = tuple(name for name in fields if name in ("PlateId", "RowCheck", "SampleGroup"))
    hints = Hints(
        ViewKind.INTENSITY,
        True,
        {n: re.split(r"[|\s]", g)[0] for n, g in zip(names, genes, strict=False) if g},
        covariates,
        (*(name for name in fields if name not in covariates), *controls),
        (("row", left_out, _CONTROL),),
    )
    return _as_table("SomaScan", ["SampleId", *fields, *names], body, "\t", hints)


def _is_control_assay(name: str) -> bool:
    return re.search(r"(?i)\b(ctrl|control)\b", name) is not None


def _distinct(names: Sequence[str], codes: Sequence[str]) -> list[str]:
    """A protein may be on two panels."""
    uses = Counter(names)
    return [f"{n} {code}" if n and uses[n] > 1 else n for n, code in zip(names, codes, strict=True)]


def _as_table(
    format: str, names: list[str], rows: list[list[str]], delimiter: str, hints: Hints
) -> Unwrapped:
    text = StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    layout = Layout(delimiter, names, 0, rows[:80])
    return Unwrapped(format, text.getvalue().encode(), layout, hints=hints)
