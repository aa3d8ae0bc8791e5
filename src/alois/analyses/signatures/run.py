"""`alois.signatures`: gene signatures by stabilised ICA and non-smooth NMF."""

import pandas as pd

from alois.analyses.signatures.apply import apply_signatures
from alois.analyses.signatures.fit import find_signatures
from alois.analyses.signatures.options import (
    KINDS,
    SignaturesApplyOptions,
    SignaturesOptions,
    with_scale,
)
from alois.analyses.signatures.preparation import VIEW
from alois.core.data.annotations import Annotations
from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.interpret.annotations import read_annotations
from alois.interpret.genes import map_features
from alois.interpret.interpreter import Interpreter
from alois.io.annotations.genes import read_gene_map
from alois.io.views.cohort import Fitted, read_cohort


def analyse(options: SignaturesOptions, ledger: Ledger, runner: Runner) -> ResultData:
    """Read the inputs, and find their signatures."""
    cohort = _one_view(runner.read(lambda: _read(options, ledger)))
    interpreter = Interpreter(cohort, read_annotations(options, ledger), options, ledger)
    return find_signatures(cohort, interpreter, options, ledger, runner)


def apply_saved(
    saved: ResultData, options: SignaturesApplyOptions, ledger: Ledger, runner: Runner
) -> ResultData:
    """Read a second study, and score it on the saved signatures."""
    with runner.step("Reading"):
        features = pd.DataFrame(index=saved.arrays["features"].tolist())
        fitted = Fitted({VIEW: features}, {}, saved.model.get("types", {}), saved.settings)
        cohort = _one_view(_read(options, ledger, fitted))
        gene_map = None if options.gene_map is None else read_gene_map(options.gene_map, ledger)
        genes = map_features(cohort.views, Annotations(gene_map=gene_map), 0, ledger)[VIEW]
    return apply_signatures(saved, cohort, genes, options, ledger, runner)


def _read(
    options: SignaturesOptions | SignaturesApplyOptions,
    ledger: Ledger,
    fitted: Fitted | None = None,
) -> Cohort:
    sources, reading = {VIEW: options.data}, with_scale(options)
    return read_cohort(sources, options.samples, reading, ledger, fitted=fitted, expression=True)


def _one_view(cohort: Cohort) -> Cohort:
    if len(cohort.views) > 1:
        raise InputError(
            f"Signatures take one table, and the input gave several: {a_few(cohort.views)}. "
            "Choose one (--pick COL=VALUE keeps one kind of row), or use `alois modules`."
        )
    (view,) = cohort.views.values()
    if (kind := view.kind) not in KINDS.values():
        raise InputError(
            f"Signatures take counts, intensities or logs, not a view of the kind '{kind}'."
        )
    return Cohort({VIEW: view}, cohort.samples, cohort.timeline)
