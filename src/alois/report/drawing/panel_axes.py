"""Matplotlib axes for a panel that alois drew, which obey new labels, titles and limits."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

from alois.report.drawing.marks import Frame
from alois.report.style import FONT_SIZE, MUTED, SMALL


class PanelAxes(Axes):
    """Its own axes stay hidden behind those that alois drew, until their limits change."""

    def adopt(self, frame: Frame, artists: Mapping[str, list[Artist]], inches: Any) -> None:
        """Take over the `artists` of the frame's parts. `inches` maps the sheet to data."""
        self._frame, self._artists, self._inches = frame, artists, inches
        self.patch.set_visible(False)
        self.spines[:].set(visible=False, color=MUTED)
        self.tick_params(bottom=False, left=False, labelbottom=False, labelleft=False, which="both")
        self.callbacks.connect("xlim_changed", lambda axes: axes._rescaled("x"))
        self.callbacks.connect("ylim_changed", lambda axes: axes._rescaled("y"))

    def set_xlabel(self, xlabel: str, *arguments: Any, **keywords: Any) -> Text:
        """Replace the label of the x axis."""
        return self._replaced("x label", xlabel, keywords) or super().set_xlabel(
            xlabel, *arguments, **keywords
        )

    def set_ylabel(self, ylabel: str, *arguments: Any, **keywords: Any) -> Text:
        """Replace the label of the y axis."""
        return self._replaced("y label", ylabel, keywords) or super().set_ylabel(
            ylabel, *arguments, **keywords
        )

    def set_title(self, label: str, *arguments: Any, **keywords: Any) -> Text:
        """Replace the title."""
        return self._replaced("title", label, keywords) or super().set_title(
            label, *arguments, **keywords
        )

    def _replaced(self, part: str, text: str, look: dict[str, Any]) -> Text | None:
        lines = [
            one for one in getattr(self, "_artists", {}).get(part, ()) if isinstance(one, Text)
        ]
        if not lines:
            look.setdefault("fontsize", FONT_SIZE)
            return None
        for line in lines[1:]:
            line.set_text("")
        lines[0].set(
            text=text,
            parse_math=True,
            **{k: v for k, v in look.items() if hasattr(Text, f"set_{k}")},
        )
        return lines[0]

    def _rescaled(self, name: str) -> None:
        for artist in self._artists["data"]:
            artist.set(transform=self._inches + self.transData, clip_box=self.bbox, clip_on=True)
        for artist in self._artists[f"{name} axis"]:
            artist.set_visible(False)
        side = "bottom" if name == "x" else "left"
        self.spines[side].set_visible(True)
        self.tick_params(name, labelsize=SMALL, color=MUTED, **{side: True, f"label{side}": True})  # type: ignore[arg-type]
        if ticks := self._frame.named_ticks[name]:
            axis = self.xaxis if name == "x" else self.yaxis
            low, high = sorted(axis.get_view_interval())
            shown = {at: text for at, text in ticks.items() if low <= at <= high}
            axis.set_ticks(list(shown), list(shown.values()), parse_math=False)
