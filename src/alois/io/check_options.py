"""The inputs of `alois check`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

from alois.core import parsers
from alois.core.options import Options, Source, file_option
from alois.io.options import ReadingOptions

AnalysisOptions = TypeVar("AnalysisOptions", bound=Options)


@dataclass
class CheckedInputs(ReadingOptions):
    """The options that `check` has of its own. The command adds those of every analysis."""

    data: Sequence[Source] = file_option(
        (),
        "Views, expression, spectra or visits.",
        parsers.sources,
        metavar="INPUTS",
        positional=True,
        repeat=True,
    )
    _: KW_ONLY
    view: Mapping[str, Source] = file_option(
        {},
        "One kind of measurement, with a name of your choice.",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
        plural="views",
    )
    samples: Source | None = file_option(None, "Table with one row a sample.")

    @property
    def keeps_categories(self) -> bool:
        """Whether columns of text become features, as they do when a label is predicted."""
        return bool(self.label)

    @property
    def only_input(self) -> Source | None:
        """The positional input, if it is the only input."""
        return self.data[0] if len(self.data) == 1 and not self.view else None

    def for_analysis(self, analysis: type[AnalysisOptions], **inputs: Any) -> AnalysisOptions:
        """The analysis's own options, from the flags that were given."""
        accepted = {entry.name for entry in fields(analysis)}
        return analysis(**{k: v for k, v in self.given().items() if k in accepted} | inputs)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
