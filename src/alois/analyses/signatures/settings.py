"""The settings of one run, resolved from the options, the preset and the size of the data."""

from dataclasses import dataclass
from typing import Self

from alois.analyses.signatures.ica.estimator import MAX_COMPONENTS
from alois.analyses.signatures.options import SignaturesOptions
from alois.core.errors import InputError
from alois.core.ledger import Ledger

PAPER_FEATURES = 6398  # as Kong et al. (2011) kept


@dataclass(frozen=True)
class FitSettings:
    """What the factorisations need of the options. A rank is a number or "auto"."""

    methods: tuple[str, ...]
    paper: bool
    ica_rank: int | str
    nmf_rank: int | str
    ica_runs: int
    nmf_runs: int
    theta: float
    z_cut: float
    seed: int

    @classmethod
    def of(cls, options: SignaturesOptions, shape: tuple[int, int], ledger: Ledger) -> Self:
        """The settings for data of this `shape` (people, features). Too high a rank is refused."""
        paper = options.preset == "paper"
        methods = ("ica", "nsnmf") if options.method == "both" else (options.method,)
        people, features = shape
        # Centring each feature uses up one degree of freedom. The paper does not centre.
        max_rank = {"ica": min(people - (not paper), features - 1), "nsnmf": min(shape) - 1}
        ica_rank = options.rank or (min(max_rank["ica"], MAX_COMPONENTS) if paper else "auto")
        nmf_rank = options.nmf_rank or options.rank or (2 if paper else "auto")
        for method, rank in (("ica", ica_rank), ("nsnmf", nmf_rank)):
            if method in methods and isinstance(rank, int) and rank > max_rank[method]:
                flag = "--nmf-rank" if method == "nsnmf" and options.nmf_rank else "--rank"
                raise InputError(
                    f"{flag} {rank} is too high for --method {method}: {people:,} samples of "
                    f"{features:,} features allow a rank of {max_rank[method]:,} at most."
                )
        if paper and "ica" in methods and not options.rank and ica_rank != max_rank["ica"]:
            ledger.note(
                f"The paper fits one ICA component a sample. Here {ica_rank} were fitted; "
                "--rank asks for more."
            )
        runs = options.restarts or 100, options.restarts or (40 if paper else 30)
        ranks = ica_rank, nmf_rank
        return cls(methods, paper, *ranks, *runs, options.theta, options.z_cut, options.seed)
