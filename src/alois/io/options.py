"""Options that say how tables and genotypes are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from alois.core import parsers
from alois.core.options import Options, Source, file_option, option

PEOPLE_IN_ROWS, FEATURES_IN_ROWS = "people-in-rows", "features-in-rows"
USUAL_FEATURES = 50_000  # the default of --max-features; about the probes of one array
EVERY_VIEW = "*"
COLUMN_TYPES = ("id", "number", "category", "date", "event")
VIEW_KINDS = ("continuous", "log", "intensity", "counts", "proportions", "binary", "genotype")


def _by_view(parse_value: parsers.Parser) -> parsers.Parser:
    """`NAME=VALUE` for one view, or a bare `VALUE` for all of them."""

    def parse(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            items = [value] if isinstance(value, str) else value
            value = [item if "=" in str(item) else f"{EVERY_VIEW}={item}" for item in items]
        parsed: dict[str, Any] = parsers.named(parse_value)(value)
        return parsed

    return parse


def _orientation(value: Any) -> str:
    if value not in (PEOPLE_IN_ROWS, FEATURES_IN_ROWS):
        raise ValueError(f"{PEOPLE_IN_ROWS} or {FEATURES_IN_ROWS}, after NAME= for a single view")
    return str(value)


def _listed(value: Any) -> str:
    """`"A,B"` or `["A", "B"]`. It is split later, since a single value may hold a comma."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _codes(value: Any) -> dict[str, tuple[float, ...]]:
    """`-999,-4` for every column, or `COL=88,99` for one."""
    if not isinstance(value, dict):
        value = value if isinstance(value, list | tuple) else [value]
        items = list(map(str, value))
        everywhere = ",".join(item for item in items if "=" not in item)
        value = [item for item in items if "=" in item] + [everywhere] * bool(everywhere)
    return _by_view(lambda codes: () if codes == "none" else _numbers(codes))(value)


_numbers = parsers.several(parsers.number())


@dataclass(kw_only=True)
class TableOptions(Options):
    """Options for any table, which goes by its view's name, its role or its file's name."""

    sheet: Mapping[str, str] | str = option(
        {},
        "Sheets of a workbook. NAME is a view, samples, visits, or a file's name without ending.",
        _by_view(_listed),
        metavar="[NAME=]SHEET,SHEET",
        repeat=True,
    )
    pick: Mapping[str, str] | Sequence[str] | str = option(
        {},
        "Keep only the rows with one of these values, in any table with the column or in one.",
        parsers.named(_listed),
        metavar="[NAME:]COL=A,B",
        repeat=True,
        reads=True,
        private=True,
        withheld=True,
    )
    missing_codes: Mapping[str, Sequence[float]] | Sequence[str] | str = option(
        {},
        "Numbers that mean missing, in every column or in one; none says that there are none.",
        _codes,
        metavar="[COL=]N,N",
        repeat=True,
    )
    column_type: Mapping[str, str] | Sequence[str] | str = option(
        {},
        f"What a column holds, if not as `check` shows: {', '.join(COLUMN_TYPES)}.",
        parsers.named(parsers.one_of(COLUMN_TYPES)),
        metavar="COL=TYPE",
        repeat=True,
        plural="column_types",
        reads=True,
    )


@dataclass(kw_only=True)
class ReadingOptions(TableOptions):
    """Options for reading views, including the quality control of genotypes."""

    time: str | None = option(
        None,
        "With --subject, the column of each visit's time: a number, a date or ADNI's visit code.",
        metavar="COL",
    )
    window: float | None = option(
        None,
        "How near in time two tables' rows must be to count as one visit; for dates, in days. By "
        "default a quarter of the usual gap between visits.",
        parsers.number(0, 1e9),
        metavar="X",
    )
    orientation: Mapping[str, str] | str = option(
        {},
        f"{PEOPLE_IN_ROWS} or {FEATURES_IN_ROWS}, where the ids do not show it.",
        _by_view(_orientation),
        metavar="[NAME=]HOW",
        repeat=True,
    )
    view_kind: Mapping[str, str] | str = option(
        {},
        f"What a view's values are, if not as `check` shows: {', '.join(VIEW_KINDS)}.",
        _by_view(parsers.one_of(VIEW_KINDS)),
        metavar="[NAME=]KIND",
        repeat=True,
        plural="view_kinds",
    )
    measure: Mapping[str, str] | str = option(
        {},
        "Which of several quantities to read: the text that starts or ends its columns' headings, "
        "its column in a long table, or a layer of an AnnData.",
        _by_view(str),
        metavar="[NAME=]TEXT",
        repeat=True,
    )
    id_column: Sequence[str] = option(
        (), "Column of ids, in any table that has it.", parsers.names, metavar="COL,COL", reads=True
    )
    split: Sequence[str] = option(
        (),
        "Make one view for each value of this column, such as a brain region.",
        parsers.names,
        metavar="COL",
        reads=True,
    )
    ignore_columns: Sequence[str] = option(
        (),
        "Columns of a view that are not measurements.",
        parsers.names,
        metavar="COL,COL",
        reads=True,
        private=True,
        withheld=True,
    )
    max_features: int | None = option(
        None,
        f"Most features in a view; by default {USUAL_FEATURES:,}, and of a genome's SNPs no more "
        "than make 200 million calls. The most variable stay; SNPs are thinned evenly.",
        parsers.whole(2, 10**8),
        metavar="N",
    )
    keep_features: Sequence[str] = option(
        (),
        "Features that stay, despite the checks of SNPs, --max-features or a name such as eTIV.",
        parsers.names,
        metavar="A,B",
    )
    polygenic_score: Mapping[str, Source] = file_option(
        {},
        "Weights of variants, as from the PGS Catalog. They add the columns NAME and NAME_no_APOE "
        "to the sample table.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
        plural="polygenic_scores",
        private=False,
    )
    min_call_rate: float = option(
        0.95, "Least share of people called at a SNP.", parsers.number(0, 1), metavar="SHARE"
    )
    min_maf: float = option(
        0.05, "Least minor allele frequency.", parsers.number(0, 0.5), metavar="SHARE"
    )
    min_imputation_r2: float = option(
        0.3,
        "Least quality of an imputed SNP, where the file gives it.",
        parsers.number(0, 1),
        metavar="R2",
    )
    hwe_p: float = option(
        1e-6,
        "Drop SNPs whose exact Hardy-Weinberg p is below this.",
        parsers.number(0, 1),
        metavar="P",
    )
    ld_r2: float = option(
        0.5,
        "Drop a SNP whose r-squared with a kept neighbour is above this; 1 keeps all.",
        parsers.number(0, 1),
        metavar="R2",
    )
    ld_window: int = option(
        50, "Earlier SNPs that count as neighbours.", parsers.whole(1, 1000), metavar="N"
    )

    def measure_of(self, view: str) -> str | None:
        """The `--measure` of this view, if any."""
        chosen = dict(self.measure)  # type: ignore[arg-type]
        return chosen.get(view, chosen.get(EVERY_VIEW))

    @property
    def keeps_categories(self) -> bool:
        """Whether a view's columns of text become features, one a level."""
        return False


@dataclass(kw_only=True)
class PreparationOptions(Options):
    """Options for normalising views."""

    rank_normal: Sequence[str] | str = option(
        (),
        "Views whose features are made normal by their ranks, or all.",
        parsers.names,
        metavar="NAME,NAME",
    )
