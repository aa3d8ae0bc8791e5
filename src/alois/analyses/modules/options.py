"""Options of `alois modules`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from alois.core import parsers
from alois.core.errors import InputError
from alois.core.options import REQUIRED, ApplyOptions, RunOptions, Source, file_option, option
from alois.design.options import InferenceOptions, adjust_option, ancestry_option
from alois.interpret.options import InterpretationOptions, pool_option
from alois.io.options import PreparationOptions, ReadingOptions

EXPERIMENTS = ("restarts", "noise", "ablation")
DEFAULT_METHOD = "sparse-fa"
KEPT_PENALTIES = {
    "osjnmf-c": ("link", "graphnet", "orthogonality", "ridge", "sparsity"),
    "jsnmnmf": ("link", "ridge", "sparsity"),
    "jnmf": (),
}


def _groups(value: Any) -> dict[str, tuple[str, ...]]:
    return parsers.named(parsers.several(str))(value)


def _experiments(value: Any) -> tuple[str, ...]:
    chosen = parsers.names(value)
    if not set(chosen) <= {*EXPERIMENTS, "all"}:
        raise ValueError(f"'all', or some of {', '.join(EXPERIMENTS)}")
    return tuple(name for name in EXPERIMENTS if name in chosen or "all" in chosen)


def _penalty(text: str) -> Any:
    return option(
        None, f"{text} The preset gives the default.", parsers.number(0, 1e6), metavar="X"
    )


def _impute() -> Any:
    return option(False, "Also write each view with its missing cells and people filled in.")


def _keep_outliers() -> Any:
    return option(False, "Use every row as it is, though it lies far from everyone else's.")


@dataclass
class ModulesOptions(RunOptions, InterpretationOptions, ReadingOptions, PreparationOptions):
    """Find modules that tie brain regions, SNPs, genes or any other views together."""

    MAIN_OPTIONS = "view samples output outcome adjust batch subject time gene_sets rank"
    PAPER_OPTIONS = (
        "preset link graphnet orthogonality ridge sparsity search experiments screen screen_p "
        "screen_views"
    )

    view: Mapping[str, Source] = file_option(
        REQUIRED,
        "One kind of measurement, with a name of your choice.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
        plural="views",
    )
    _: KW_ONLY
    samples: Source | None = file_option(None, "Table of covariates, with one row a person.")
    rank: int | str = option(
        "auto", "Number of modules.", parsers.auto_or(parsers.whole(1, 500)), metavar="N|auto"
    )
    adjust: Sequence[str] = adjust_option()
    subset: Mapping[str, Sequence[str]] = option(
        {}, "Fit only these groups.", _groups, metavar="COL=A,B", repeat=True, names_levels=True
    )
    screen: Mapping[str, Sequence[str]] = option(
        {},
        "Keep only the features that differ from these controls, who are not fitted.",
        _groups,
        metavar="COL=CONTROL",
        names_levels=True,
    )
    screen_p: float = option(0.01, "The screen's p-value.", parsers.number(0, 1), metavar="P")
    screen_views: Sequence[str] = option(
        (), "Screen only these views.", parsers.names, metavar="NAME,NAME"
    )
    graph: Mapping[str, Source] = file_option(
        {},
        "Your own graph within a view, or as VIEW:VIEW between two: a list of edges or a matrix.",
        parsers.named_sources,
        metavar="VIEW=FILE",
        repeat=True,
        plural="graphs",
        private=False,
    )
    ancestry: int | str = ancestry_option()
    summary_statistics: Path | str | None = option(
        None,
        "Write every SNP's test against each module to this new folder, as GWAS-SSF.",
        parsers.source,
        metavar="DIR",
        shapes_result=False,
    )
    impute: bool = _impute()
    keep_outliers: bool = _keep_outliers()
    method: str | None = option(
        None,
        "sparse-fa, the default, is sparse factor analysis. osjnmf-c is the paper's joint NMF, and "
        "is meant by a penalty, a search, an experiment on your data or --preset paper. jsnmnmf "
        "keeps its links and sparsity only; jnmf has no penalty.",
        choices=(DEFAULT_METHOD, *KEPT_PENALTIES),
    )
    preset: str = option(
        "default",
        "paper gives the paper's scaling, dense priors, penalties and z-score members.",
        choices=("default", "paper"),
    )
    link: float | None = _penalty("Weight of the links between views (lambda).")
    graphnet: float | None = _penalty("Weight of the graphs within views (beta).")
    orthogonality: float | None = _penalty("Weight of orthogonality (alpha).")
    ridge: float | None = _penalty("Weight on the size of the scores (gamma 1).")
    sparsity: float | None = _penalty("Weight on the sum of the loadings (gamma 2).")
    search: str = option(
        "none",
        "Choose penalties by held-out error: one at a time, or on the paper's grid of 3,125.",
        choices=("none", "quick", "grid"),
    )
    restarts: int = option(
        7,
        "Starts beyond the first. They give the consensus and the stability.",
        parsers.whole(1, 1000),
        metavar="N",
    )
    permutations: int = option(
        19_999, "Rounds of the test across views.", parsers.whole(19, 100_000), metavar="N"
    )
    experiments: Sequence[str] = option(
        (),
        "The paper's experiments to add: restarts, noise, ablation or all.",
        _experiments,
        metavar="NAME,NAME",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [name for name in KEPT_PENALTIES["osjnmf-c"] if getattr(self, name) is not None]
        nmf_flags = [f"--{name}" for name in given]
        nmf_flags += ["--preset paper"] * (self.preset == "paper")
        nmf_flags += ["--search"] * (self.search != "none")
        nmf_flags += [f"--experiments {name}" for name in self.experiments if name != "noise"]
        self.method = self.method or ("osjnmf-c" if nmf_flags else DEFAULT_METHOD)
        if self.method != DEFAULT_METHOD:
            kept = KEPT_PENALTIES[self.method]
            nmf_flags = [f"--{name}" for name in given if getattr(self, name) and name not in kept]
        if nmf_flags:
            raise InputError(
                f"--method {self.method} has no {nmf_flags[0]}. Use osjnmf-c, or leave it out."
            )
        if self.impute and self.preset == "paper":
            raise InputError("--preset paper cannot impute. Leave out one of the two.")

    @property
    def given_rank(self) -> int | None:
        """The rank that was asked for, or None for `auto`."""
        return self.rank if isinstance(self.rank, int) else None


@dataclass(kw_only=True)
class ModulesApplyOptions(ApplyOptions, InferenceOptions, ReadingOptions):
    """Score new people on saved modules."""

    USAGE = "Give each new view as --view NAME=FILE, under the name that it had in the fit."

    view: Mapping[str, Source] = file_option(
        REQUIRED,
        "A view, under the name that it had in the fit.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
        plural="views",
    )
    samples: Source | None = file_option(None, "Table with one row a sample.")
    impute: bool = _impute()
    keep_outliers: bool = _keep_outliers()
    gene_map: Source | None = file_option(
        None, "Table that gives each feature's gene, on another platform.", private=False
    )
    pool: Mapping[str, Source] = pool_option()
