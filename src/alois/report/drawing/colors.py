"""One colour for each group, view and model, in all the figures of a result."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle

from alois.report.style import CLUSTERS, MUTED, PALETTE, as_hex, as_rgb

# Past the palette's end its colours come round again, darker and then paler.
_GROUPS = [*PALETTE, *as_hex(0.55 * as_rgb(PALETTE)), *as_hex(115 + 0.55 * as_rgb(PALETTE))]
# Paul Tol's muted colours, so that a view is not taken for a group.
_VIEWS = ["#44AA99", "#AA4499", "#999933", "#332288", "#CC6677", "#88CCEE", "#117733", "#DDCC77"]


@dataclass(frozen=True)
class Colors:
    """The colours that an outline gives to its figures, each by name.

    `levels` are those of each column of the sample table, with the reference first. `ordered` are
    the columns whose order the user gave.
    """

    views: Mapping[str, str] = field(default_factory=dict)
    stages: Mapping[str, str] = field(default_factory=dict)
    subtypes: Mapping[str, str] = field(default_factory=dict)
    models: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ordered: Collection[str] = ()

    def model(self, name: str) -> str:
        """A model without a colour of its own is grey."""
        return self.models.get(name, MUTED)

    def groups(self, column: str) -> dict[str, str]:
        """The colour of each level of a column of the sample table."""
        return group_colors(self.levels.get(column, ()))

    def has_order(self, column: str) -> bool:
        """Whether the levels' order means something: it was given, or they are numbers."""
        return column in self.ordered or all(level[0].isdigit() for level in self.groups(column))


def view_colors(names: Iterable[str]) -> dict[str, str]:
    """Views take their colours in the order of their names."""
    return dict(zip(sorted(set(names)), cycle(_VIEWS)))


def group_colors(levels: Iterable[str]) -> dict[str, str]:
    """Groups take their colours in the order given."""
    return dict(zip(levels, cycle(_GROUPS)))


def cluster_colors(names: Iterable[str]) -> dict[str, str]:
    """Clusters that were found have other colours than groups that were given."""
    return dict(zip(names, cycle(CLUSTERS)))
