"""Every format: how it is known, what it holds, and its reader. The first row that fits decides.

Readers are named here and imported on first use, since most of them read tables in turn.
"""

import os
import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from alois.core.data.kinds import ViewKind
from alois.core.ledger import Kind
from alois.core.options import Source
from alois.io.profiles import Profile
from alois.io.tables.text import read_start, read_stored_start


class Holds(Enum):
    """What a format holds, and what its reader takes and gives."""

    TABLE = auto()  # in lines of its own: (text, label) to `Unwrapped`
    BINARY = auto()  # a table that a library reads, by the function that is named as its reader
    WORKBOOK = auto()
    GENOTYPES = auto()  # (path) to `Genotypes`
    GENOTYPE_TABLE = auto()  # (frame, label) to `Genotypes`
    ANNOTATED = auto()
    LABELS = auto()
    SPECTRA = auto()
    NOTHING = auto()  # that can be read


class Format(NamedTuple):
    """A file format: how it is recognised, what it holds, and which function reads it."""

    name: str
    holds: Holds
    reader: str = ""
    ending: str = ""  # of the file's name
    start: bytes = b""  # of its unpacked content
    columns: tuple[str, ...] = ()  # each must match a heading
    advice: str = ""  # for one who gave it as a table

    def read(self, *arguments: Any) -> Any:
        """Import the format's reader and call it."""
        return resolve_name(f"alois.io.{self.reader}")(*arguments)


class Hints(NamedTuple):
    """What a format says of a table, besides its cells."""

    kind: ViewKind | None = None
    profile: Profile | None = None  # the first that fits
    people: str = ""  # "rows" or "columns"
    ids: str | None = None  # the column that names the rows
    is_long: bool = False  # as it was written
    genes: Mapping[str, str] = {}  # by feature
    covariates: tuple[str, ...] = ()  # columns that describe people or their samples
    bookkeeping: tuple[str, ...] = ()  # columns that describe the record
    categories: tuple[str, ...] = ()  # columns whose numbers name groups
    doubtful_zeros: tuple[str, ...] = ()  # columns in which 0 may mean missing
    left_out: tuple[tuple[Kind, list[str], str], ...] = ()  # names, with the reason


_RAW = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")
_TRAW = ("CHR", "SNP", "POS", "COUNTED", "ALT")

# fmt: off
FORMATS = (
    Format("AnnData or MuData", Holds.ANNOTATED, ending=r"\.h5(ad|mu)"),
    Format("workbook", Holds.WORKBOOK),  # by `_is_workbook`, as its content must stay packed
    Format("Parquet", Holds.BINARY, "Parquet", r"\.(parquet|pq)", rb"PAR1\x15"),
    Format("SPSS", Holds.BINARY, "read_sav", r"\.z?sav", rb"\$FL[23]@"),
    Format("Stata", Holds.BINARY, "read_dta", r"\.dta", rb"<stata_dta>"),
    Format("SAS", Holds.BINARY, "read_sas7bdat", r"\.sas7bdat"),
    Format("SAS transport", Holds.BINARY, "read_xport", r"\.xpt", rb"HEADER RECORD\*{7}LIB"),
    Format("PLINK binary set", Holds.GENOTYPES, "genotypes.plink:read_bed", r"\.(bed|bim|fam)"),
    Format("PLINK 2 set", Holds.GENOTYPES, "genotypes.pgen:read_pgen", r"\.(pgen|pvar|psam)"),
    Format("genotypes in a form that is not read", Holds.NOTHING, ending=r"\.(ped|bgen)",
           advice="Convert it: plink --make-bed"),
    Format("a VCF of genotypes", Holds.GENOTYPES, "genotypes.vcf:read_vcf", r"\.vcf(\.\w+)?",
           rb"##fileformat=VCF|BCF\x02", advice="Give it with --view"),
    Format("PLINK .raw", Holds.GENOTYPES, "genotypes.plink:read_raw",
           start=r"[ \t]+".join(_RAW).encode() + rb"[ \t][^\"]*\Z"),
    Format("a CLS file of labels", Holds.LABELS, ending=r"\.cls(\.gz)?",
           start=rb"\d+[ \t]+\d+[ \t]+1\s+#|#numeric\s", advice="Give it with --samples"),
    Format("XML", Holds.SPECTRA, ending=r"\.mzx?ml(\.(gz|bz2|xz|zip))?",
           start=rb"\s*<\?xml|\s*<(indexed)?mzX?ML", advice="Spectra go to `alois staging`"),
    Format("a web page", Holds.NOTHING, start=rb"(?i)\s*<(!doctype|html)",
           advice="Download the file itself"),
    Format("a Git LFS pointer", Holds.NOTHING, start=rb"version https://git-lfs",
           advice="Fetch the file itself"),
    Format("a PDF or R data file", Holds.NOTHING, start=rb"RD[AX][23]\n|%PDF",
           advice="Save the table as CSV"),
    Format("GEO", Holds.TABLE, "views.geo:unwrap",
           start=rb'\s*"?(!Series_|!Sample_|!series_matrix|\^(DATABASE|DATASET|Annotation|PLATFORM))'),
    Format("GCT", Holds.TABLE, "tables.dialects:unwrap_gct", start=rb'"?#1\.[23]\b'),
    Format("FreeSurfer statistics of one person", Holds.TABLE, "views.freesurfer:unwrap",
           start=rb"(?s)(.*\n)?# ColHeaders "),
    Format("PLINK .raw", Holds.GENOTYPE_TABLE, "genotypes.plink:from_raw_table", columns=_RAW),
    Format("PLINK .traw", Holds.GENOTYPE_TABLE, "genotypes.plink:from_traw_table", columns=_TRAW),
)
# fmt: on


def holds(source: Source) -> Holds:
    """What a source holds. One of no known format is taken for a table."""
    format = format_of(source)
    return format.holds if format else Holds.TABLE


def format_of(source: Source) -> Format | None:
    """The format by name and first bytes. A plain table, data frame or folder has none."""
    if not isinstance(source, str | os.PathLike):
        return FORMATS[0] if hasattr(type(source), "obs_names") else None
    path = Path(source)
    for suffix in ".bed", ".pgen":  # PLINK names a set by its prefix
        if not path.exists() and Path(f"{path}{suffix}").is_file():
            path = Path(f"{path}{suffix}")
    if path.is_file() and _is_workbook(path):
        return FORMATS[1]
    if path.is_dir():
        return None
    named = (f for f in FORMATS if f.ending and re.search(f"(?i)({f.ending})$", path.name))
    return next(named, None) or format_of_text(read_start(path, 4000))


def format_of_text(text: bytes) -> Format | None:
    """The format that the start of a text shows, if any."""
    start = text[:500_000]
    return next((f for f in FORMATS if f.start and re.match(f.start, start)), None)


def format_of_columns(columns: Iterable[str]) -> Format | None:
    """The format that a table's headings show, if any."""
    lines = "\n".join(columns)
    fitting = (f for f in FORMATS if all(re.search(f"(?m)^({c})$", lines) for c in f.columns))
    return next((format for format in fitting if format.columns), None)


def _is_workbook(path: Path) -> bool:
    """By content: many a `.xls` is really tab-separated text."""
    start = read_stored_start(path, 2000)
    inside = re.search(rb"\[Content_Types\]|xl/|_rels/|docProps/|opendocument", start)
    named = path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".ods")
    zipped = start.startswith(b"PK\x03\x04") and bool(inside or named)
    return zipped or start.startswith(b"\xd0\xcf\x11\xe0")
