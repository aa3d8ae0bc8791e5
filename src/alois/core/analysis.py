"""How an analysis declares itself. The commands, `apply`, `check`, `demo` and reports follow it.

Code is named in the declaration and imported on first use, so that `alois --help` loads nothing
heavy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from alois.core.options import ApplyOptions, RunOptions


@dataclass(frozen=True)
class Lazy:
    """A function or another object, by its `module:name`."""

    name: str

    def load(self) -> Any:
        """Import the object."""
        return resolve_name(self.name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Import the function, and call it."""
        return self.load()(*arguments, **keywords)


@dataclass(frozen=True)
class Analysis:
    """The parts of one analysis. Its package holds this as `ANALYSIS`.

    Attributes
    ----------
    options, apply_options
        The options of its command, and those that `apply` takes for its results.
    fit
        `(options, ledger, runner)` to a `ResultData`.
    apply
        `(saved result, apply options, ledger, runner)` to a `ResultData`.
    schema
        Its `ResultSchema`.
    report
        A `PublicResult` to an `Outline`.
    demo
        `(folder, seed)`. It writes simulated inputs, and returns the options that analyse them.
    migrate
        `(result, format version)`. It brings a result of an earlier format up to date, in place.
    check
        `(options of check, ledger)` to an `Inspection`, or to None if the inputs are not of its
        sort. Inputs that no analysis claims are read as views.
    checked
        Those of its options that change what `check` reads, between spaces.
    further_demos
        Others like `demo`, by the names of their folders.
    estimators
        Its scikit-learn estimators, by their names in `alois`.
    """

    options: type[RunOptions]
    apply_options: type[ApplyOptions]
    fit: Lazy
    apply: Lazy
    schema: Lazy
    report: Lazy
    demo: Lazy
    migrate: Lazy | None = None
    check: Lazy | None = None
    checked: str = ""
    further_demos: Mapping[str, Lazy] = field(default_factory=dict)
    estimators: Mapping[str, Lazy] = field(default_factory=dict)
