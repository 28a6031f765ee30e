"""Labels each point, clear of the other points and labels. Lengths here are in points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from misstep.analysis.table import Floats
from misstep.reporting.colours import MUTED
from misstep.reporting.figures.layout import text_width

_SIZE = 6.5  # the font size
_HALO = {"facecolor": "white", "linewidth": 0, "pad": 0.3, "alpha": 0.85}  # hides a line that passes under a label
_MARKER = 3
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DISTANCES = np.array([4.5, 10, 16, 23, 31])
_COST_OF_OVERLAP = 20  # per unit of overlapping area; each unit of distance from the point costs 1
_COST_OF_CROSSING = 8  # for each sample of a leader line that lies on a label
_MOST_FOR_A_NAME = 12  # at a higher cost, a reader could not tell which point a name belongs to
_CLEARANCE = 11, 4.5  # between a name and the other points, sideways and upright


class _Label(NamedTuple):
    """A placed label. `box` is (left, bottom, right, top), and `leader` has points on the line that leads to it."""

    text: str
    box: Floats
    leader: Floats
    cost: float


def label_points(
    axes: Axes, points: Sequence[tuple[float, float]], names: Sequence[str], numbers: Sequence[int]
) -> set[int]:
    """Labels each point with its name where there is room, or else with its number. Returns the numbers that it used.

    Call it once the figure is arranged and the axes have their limits.
    """
    spots = axes.transData.transform(points)
    panel = np.array(axes.bbox.extents)
    labels: dict[int, _Label] = {}

    def place(point: int, text: str, clearance: tuple[float, float]) -> _Label:
        reach = np.where(np.arange(len(spots))[:, None] == point, _MARKER, clearance)
        others = [label for other, label in labels.items() if other != point]
        return _best_place(text, spots[point], np.hstack([spots - reach, spots + reach]), others, panel)

    crowding = (np.abs(spots[:, None] - spots).max(axis=2) < 3 * _SIZE).sum(axis=1)
    order = np.argsort(-crowding, kind="stable").tolist()
    for point in order:
        labels[point] = place(point, str(numbers[point]), (_MARKER, _MARKER))
    numbered = set(numbers)
    for point in reversed(order):
        if (named := place(point, names[point], _CLEARANCE)).cost <= _MOST_FOR_A_NAME:
            labels[point] = named
            numbered.remove(numbers[point])
    to_data = axes.transData.inverted().transform
    for point, (text, box, leader, _) in sorted(labels.items()):
        x, y = to_data((box[:2] + box[2:]) / 2)
        axes.text(x, y, text, size=_SIZE, ha="center", va="center", zorder=2.5, bbox=_HALO, in_layout=False)
        if np.hypot(*(leader[-1] - spots[point])) > _DISTANCES[0] + 1:
            axes.plot(*to_data([spots[point], leader[-1]]).T, color=MUTED, linewidth=0.4)
    return numbered


def _best_place(text: str, spot: Floats, markers: Floats, others: Sequence[_Label], panel: Floats) -> _Label:
    is_name = not text.isdigit()
    size = np.array([text_width(text, _SIZE) + (2 if is_name else 4), _SIZE + 1])
    distances = np.repeat(_DISTANCES, len(_ANGLES))
    ways = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_DISTANCES), 1))
    reaches = ways * distances[:, None]
    middles = spot + reaches + np.clip(3 * ways, -1, 1) * size / 2
    boxes = np.hstack([middles - size / 2, middles + size / 2])
    leaders = spot + reaches[:, None] * np.linspace(0.1, 1, 10)[:, None]
    taken = np.array([label.box for label in others]).reshape(-1, 4)
    lines = np.array([label.leader for label in others]).reshape(-1, 2)
    overlap = size.prod() - _overlap(boxes, panel[None]) + _overlap(boxes, np.vstack([markers, taken]))
    crossings = _holds(taken, leaders).sum(axis=(0, 2)) + _holds(boxes, lines).sum(axis=1)
    # A name reads best beside its point. A number reads best above it, since crowded points lie in a row.
    sideways = np.abs(ways[:, 1]) if is_name else 3 * np.abs(ways[:, 0]) - ways[:, 1]
    costs = distances + sideways + _COST_OF_OVERLAP * overlap + _COST_OF_CROSSING * crossings
    best = costs.argmin()
    return _Label(text, boxes[best], leaders[best], float(costs[best]))


def _overlap(boxes: Floats, others: Floats) -> Floats:
    """The area that each box shares with the others."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    return np.asarray(sides.clip(0).prod(axis=2).sum(axis=1))


def _holds(boxes: Floats, points: Floats) -> Floats:
    """For each box and each point, whether the point lies in the box."""
    left, bottom, right, top = boxes.T.reshape(4, -1, *[1] * (points.ndim - 1))
    x, y = points[..., 0], points[..., 1]
    return np.asarray((left < x) & (x < right) & (bottom < y) & (y < top))
