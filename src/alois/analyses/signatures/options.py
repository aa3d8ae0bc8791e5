"""Options of `alois signatures`."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any

from alois.core import parsers
from alois.core.options import REQUIRED, ApplyOptions, RunOptions, Source, file_option, option
from alois.design.options import InferenceOptions, adjust_option
from alois.interpret.options import InterpretationOptions, pool_option
from alois.io.options import EVERY_VIEW, PreparationOptions, ReadingOptions

KINDS = {"linear": "intensity", "log": "log", "counts": "counts"}  # of view, by --scale
SCALES = ("auto", *KINDS)
_RANK = parsers.auto_or(parsers.whole(2, 200))


def parse_contrast(value: Any) -> str:
    """A contrast as the text `CASE:CONTROL`. It is split later, since a name may hold a colon."""
    text = ":".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if ":" not in text.strip(": "):
        raise ValueError("two groups, as CASE:CONTROL")
    return text


def with_scale(options: Any) -> Any:
    """The options, with `--scale` translated into the kind of view that it means."""
    if options.scale not in KINDS:
        return options
    chosen = copy(options)
    chosen.view_kind = {EVERY_VIEW: KINDS[options.scale]}
    return chosen


@dataclass
class SignaturesOptions(RunOptions, ReadingOptions, PreparationOptions, InterpretationOptions):
    """Find gene signatures by stabilised ICA and non-smooth NMF, and test them against a group."""

    MAIN_OPTIONS = "samples group output contrast gene_map gene_sets adjust batch subject"
    PAPER_OPTIONS = "preset theta z_cut features"

    data: Source = file_option(REQUIRED, "Expression: linear, logged or counts.", positional=True)
    _: KW_ONLY
    samples: Source | None = file_option(None, "Table with one row a sample.")
    group: str | None = option(
        None, "Column of the sample table to test the components against.", metavar="COL"
    )
    contrast: str | Sequence[str] | None = option(
        None,
        "Keep these two groups only. Commas pool groups: Severe,Moderate:Control.",
        parse_contrast,
        metavar="CASE:CONTROL",
        names_levels=True,
    )
    adjust: Sequence[str] | str = adjust_option()
    method: str = option("both", "Which factorisation to run.", choices=("both", "ica", "nsnmf"))
    rank: int | str | None = option(
        None, "Components of each method. By default each chooses its own.", _RANK, metavar="N|auto"
    )
    nmf_rank: int | str | None = option(
        None, "Metagenes of nsNMF, if not the same as --rank.", _RANK, metavar="N|auto"
    )
    preset: str | None = option(
        None,
        "The published settings: 6,398 features, ICA of full rank, nsNMF of rank 2.",
        choices=("paper",),
    )
    scale: str = option("auto", "What the values are. Logs are taken as base 2.", choices=SCALES)
    features: int | None = option(
        None,
        "Keep this many of the most expressed features. By default half, and at least 10,000.",
        parsers.whole(10, 10**7),
        metavar="N",
    )
    restarts: int | None = option(
        None,
        "Runs of each method. By default 100 of ICA and 30 of nsNMF.",
        parsers.whole(2, 1000),
        metavar="N",
    )
    theta: float = option(
        0.5,
        "Smoothing of nsNMF: more gives sparser metagenes.",
        parsers.number(0, 0.99),
        metavar="X",
    )
    z_cut: float = option(
        2.5, "A member of an ICA component has |z| above this.", parsers.number(0), metavar="Z"
    )
    permutations: int = option(
        20_000,
        "Shuffles of the groups. If there are fewer ways to shuffle them, all are tried.",
        parsers.whole(99, 200_000),
        metavar="N",
    )


@dataclass
class SignaturesApplyOptions(ApplyOptions, InferenceOptions, ReadingOptions):
    """Score a second study on saved signatures, and test them against its groups."""

    USAGE = "Give the new study's expression: alois apply DIR EXPRESSION -o DIR2."

    data: Source = file_option(REQUIRED, "The new study's expression.", positional=True)
    _: KW_ONLY
    samples: Source | None = file_option(None, "Table with one row a sample.")
    gene_map: Source | None = file_option(None, "Genes of the new study's probes.")
    group: str | None = option(
        None, "Column of the new study's groups, if not the fit's.", metavar="COL"
    )
    contrast: str | Sequence[str] | None = option(
        None,
        "The two groups to compare, if not the fit's.",
        parse_contrast,
        metavar="CASE:CONTROL",
        names_levels=True,
    )
    scale: str = option("auto", "What the new study's values are.", choices=SCALES)
    pool: Mapping[str, Source] = pool_option()
