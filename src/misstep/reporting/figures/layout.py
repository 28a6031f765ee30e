"""Places a figure's panels, and rearranges its SVG into one column of panels for a phone.

This is several times faster than Matplotlib's own layout and a second drawing for phones. Lengths are in points.
"""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

POINTS = 72  # in an inch
PHONE_WIDTH = 3.6 * POINTS  # on a phone, the text in a wider figure would be too small
_LEAST_PHONE_WIDTH = 3 * POINTS
_PAD = 4
_HANDLE = 2.5  # the width of a legend's symbol with its gap, in units of the font's size


class _Crop(NamedTuple):
    """A part of the figure, and how far from the left it stands on a phone."""

    box: Bbox
    left: float


@cache
def _measurer() -> RendererBase:
    """The renderer that measures texts. All figures share it, since Matplotlib caches sizes for each renderer."""
    return RendererSVG(1, 1, io.StringIO())  # type: ignore[no-untyped-call]


def text_width(text: str, size: float) -> float:
    return _measurer().get_text_width_height_descent(text, FontProperties(size=size), False)[0]


class PanelFigure(Figure):
    """A grid of panels of one size, above a legend. A panel without y ticks shares those of the first in its row."""

    def __init__(self, width: float, height: float, rows: int, columns: int) -> None:
        super().__init__(figsize=(width, height), dpi=POINTS)
        self._shape = rows, columns
        self.subplots(rows, columns)
        self.legend_height = 0.0
        self._margins: np.ndarray | None = None

    def arrange(self) -> None:
        """Makes the panels as large as their labels allow. The labels are measured once, at the first call."""
        if self._margins is None:
            self._margins = np.array([_margins(axes) for axes in self.axes]).reshape(*self._shape, 4)
        (left, right), (bottom, top) = self._margins.max(axis=0).T[::2], self._margins.max(axis=1).T[1::2]
        whole = self.bbox.size
        width = (whole[0] - (left + right).sum()) / len(left)
        height = (whole[1] - self.legend_height - (top + bottom).sum()) / len(top)
        xs = np.cumsum(left + width + right) - right - width
        ys = whole[1] - np.cumsum(top + height + bottom) + bottom
        for axes, (row, column) in zip(self.axes, np.ndindex(self._shape), strict=True):
            axes.set_position(
                Bbox.from_bounds(xs[column], ys[row], width, height).transformed(self.transFigure.inverted())
            )

    def shrink_for_phone(self) -> bool:
        """Narrows the panels until each fits a phone with its labels. Returns whether they had to change."""
        excess = max(crop.left + crop.box.width for line in self._panel_lines() for crop in line) - PHONE_WIDTH
        if excess > _PAD:
            self.set_figwidth(self.get_figwidth() - self._shape[1] * excess / POINTS)
            self.arrange()
        return bool(excess > _PAD)

    def stacked(self, svg: str) -> tuple[str, float, float]:
        """This figure's SVG with the panels in one column and the legend reflowed, and its width and height."""
        lines = list(self._panel_lines())
        width = max(_LEAST_PHONE_WIDTH, *(crop.left + crop.box.width for line in lines for crop in line))
        lines += self._legend_lines(width)
        width, height, views = max(width, *(line[-1].box.width for line in lines)), 0.0, []
        for number, line in enumerate(lines):
            # A panel stays level with its row names. The legend's entries are simply aligned at their tops.
            top = max(crop.box.y1 for crop in line) if number < len(self.axes) else None
            for box, left in line:
                place = f'x="{left:.1f}" y="{height + (top or box.y1) - box.y1:.1f}"'
                size = f'width="{box.width:.1f}" height="{box.height:.1f}"'
                view = f"{box.x0:.1f} {self.bbox.height - box.y1:.1f} {box.width:.1f} {box.height:.1f}"
                views.append(f'<svg {place} {size} viewBox="{view}"><use xlink:href="#figure_1"/></svg>')
            height += max(crop.box.height for crop in line) + _PAD
        content = re.split(r"<svg[^>]*>", svg, maxsplit=1)[1].rpartition("</svg>")[0]
        opening = (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'width="{width:.1f}pt" height="{height:.1f}pt" viewBox="0 0 {width:.1f} {height:.1f}">'
        )
        paper = '<rect width="100%" height="100%" fill="white"/>'
        return f"{opening}<defs>{content}</defs>{paper}{''.join(views)}</svg>", width, height

    def _panel_lines(self) -> Iterator[list[_Crop]]:
        assert self._margins is not None
        for axes, margins in zip(self.axes, self._margins.reshape(-1, 4), strict=True):
            box = Bbox.from_extents(*(axes.bbox.extents + margins * (-1, -1, 1, 1)))
            if len(axes.get_yticks()):
                first = axes
                yield [_Crop(box, 0)]
            else:
                x0, y0, _, y1 = first.bbox.extents
                names = Bbox.from_extents(0, y0, x0 - cast(float, first.yaxis.majorTicks[0].get_pad()) + 1, y1)
                yield [_Crop(box, x0 - margins[0]), _Crop(names, 0)]

    def _legend_lines(self, width: float) -> list[list[_Crop]]:
        """The legend's entries, wrapped into lines of this width. The figure must have been rendered."""
        lines: list[list[_Crop]] = []
        left = width
        for text in (text for legend in self.legends for text in legend.get_texts()):
            x0, y0, x1, y1 = text.get_window_extent(_measurer()).extents
            box = Bbox.from_extents(x0 - _HANDLE * float(text.get_fontsize()) - 1, y0 - 1, x1 + _PAD, y1 + 1)
            if left + box.width > width:
                lines.append([])
                left = 0
            lines[-1].append(_Crop(box, left))
            left += box.width + _PAD
        return lines


def _margins(axes: Axes) -> np.ndarray:
    """How far the labels reach beyond the left, bottom, right and top of a panel."""
    for axis in (axes.xaxis, axes.yaxis):
        if not axis.get_label_text():
            axis.set_label_coords(0, 0)  # otherwise Matplotlib measures every tick again, only to place an empty label
    whole = axes.get_tightbbox(
        _measurer(), bbox_extra_artists=[*filter(Artist.get_in_layout, axes.texts)], for_layout_only=True
    )
    assert whole is not None
    reach: np.ndarray = np.subtract(whole.extents, axes.bbox.extents) * (-1, -1, 1, 1)
    return np.asarray(np.maximum(reach, (0, 0, 2 * _PAD, 0)) + _PAD)
