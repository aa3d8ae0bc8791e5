"""What a figure is drawn for: a width, and the colours of its result."""

from dataclasses import dataclass

from alois.report.drawing.colors import Colors

PAGE_WIDTH = 9.0  # inches, of the page's column
# For print a sheet is shrunk by this, which sets its text in 5 to 7 points, as journals ask.
PRINT_SCALE = 0.85


@dataclass(frozen=True)
class Layout:
    """The colours and greatest width of a figure. For print, charts stretch to that width."""

    colors: Colors
    width: float = PAGE_WIDTH
    for_print: bool = False

    def wide(self, wanted: float) -> float:
        """The width in inches of a chart that would like this much."""
        return self.width if self.for_print else min(wanted, self.width)

    def across(self, count: int, least: float, most: int = 4) -> int:
        """How many of these panels share a row. The rows are made about equally full."""
        fitting = max(1, min(count, most, int(self.width / least)))
        return -(-count // -(-count // fitting))
