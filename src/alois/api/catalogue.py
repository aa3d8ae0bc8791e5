"""Every analysis, declared once. The commands, `apply`, `check`, `demo` and reports follow it.

Code is named here and imported on first use, so that `alois --help` loads nothing heavy.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from alois.options.apply import ApplyOptions
from alois.options.base import RunOptions
from alois.options.modules import ModulesApplyOptions, ModulesOptions
from alois.options.predict import PredictApplyOptions, PredictOptions
from alois.options.progression import ProgressionApplyOptions, ProgressionOptions
from alois.options.signatures import SignaturesApplyOptions, SignaturesOptions
from alois.options.staging import StagingApplyOptions, StagingOptions

if TYPE_CHECKING:  # so that type checkers know `alois.modules` and the others
    from alois.api.modules import modules as modules
    from alois.api.predict import predict as predict
    from alois.api.progression import progression as progression
    from alois.api.signatures import signatures as signatures
    from alois.api.staging import staging as staging


@dataclass(frozen=True)
class Lazy:
    """A function, by its `module:name`."""

    name: str

    def load(self) -> Any:
        return resolve_name(self.name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.load()(*arguments, **keywords)


@dataclass(frozen=True)
class Analysis:
    options: type[RunOptions]
    apply_options: type[ApplyOptions]
    function: Lazy  # what `alois.NAME` is
    fit: Lazy  # (options, ledger, runner) to a result
    apply: Lazy  # (saved result, apply options, ledger, runner) to a result
    demo: Lazy  # (folder, seed): writes inputs, and returns the options that analyse them
    report: Lazy  # a result to its outline
    # (check's options, ledger) to an inspection, or to None if the inputs are not of its sort.
    # Inputs that no analysis claims are read as views.
    check: Lazy | None = None
    checked: str = ""  # its own options that change what `check` reads


ANALYSES = {
    "modules": Analysis(
        ModulesOptions,
        ModulesApplyOptions,
        function=Lazy("alois.api.modules:modules"),
        fit=Lazy("alois.api.modules:analyse"),
        apply=Lazy("alois.api.modules:apply_saved"),
        demo=Lazy("alois.simulate.views:write_demo"),
        report=Lazy("alois.report.modules:outline"),
        checked="adjust",
    ),
    "signatures": Analysis(
        SignaturesOptions,
        SignaturesApplyOptions,
        function=Lazy("alois.api.signatures:signatures"),
        fit=Lazy("alois.api.signatures:analyse"),
        apply=Lazy("alois.api.signatures:apply_saved"),
        demo=Lazy("alois.simulate.expression:write_demo"),
        report=Lazy("alois.report.signatures:outline"),
        checked="group scale",
    ),
    "predict": Analysis(
        PredictOptions,
        PredictApplyOptions,
        function=Lazy("alois.api.predict:predict"),
        fit=Lazy("alois.api.predict:analyse"),
        apply=Lazy("alois.api.predict:apply_saved"),
        demo=Lazy("alois.simulate.diagnoses:write_demo"),
        report=Lazy("alois.report.predict:outline"),
        checked="predictors yardstick",
    ),
    "staging": Analysis(
        StagingOptions,
        StagingApplyOptions,
        function=Lazy("alois.api.staging:staging"),
        fit=Lazy("alois.api.staging:analyse"),
        apply=Lazy("alois.api.staging:apply_saved"),
        demo=Lazy("alois.simulate.spectra:write_demo"),
        report=Lazy("alois.report.staging:outline"),
        check=Lazy("alois.api.check_spectra:inspect_spectra"),
        checked="label subject stages batch",
    ),
    "progression": Analysis(
        ProgressionOptions,
        ProgressionApplyOptions,
        function=Lazy("alois.api.progression:progression"),
        fit=Lazy("alois.api.progression:analyse"),
        apply=Lazy("alois.api.progression:apply_saved"),
        demo=Lazy("alois.simulate.visits:write_demo"),
        report=Lazy("alois.report.progression:outline"),
        check=Lazy("alois.api.check_visits:inspect_visits"),
        checked="time origin diagnosis target at_risk controls event event_time modality static "
        "baseline join landmark horizons competing competing_time last_well",
    ),
}
