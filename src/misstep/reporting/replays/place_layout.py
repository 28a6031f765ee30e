"""Lays out a graph of places: a cell for each place, so that most exits are short, and a label that fits its box."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from math import ceil, sqrt
from os.path import commonprefix
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import depth_first_order, shortest_path
from scipy.spatial.distance import cdist

from misstep.io.text import printable

Spot = tuple[int, int]  # a column and a row
Exit = tuple[str, str, str]  # from, action, to
Array = NDArray[Any]

_MOST_ARRANGED = 400  # the time to arrange places grows with the cube of their number
_DENSE = 8  # a graph is dense if its places have more exits than this, on average
_COMPASS = {"north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}
_COMPASS |= {f"{ns}{ew}": (_COMPASS[ew][0], _COMPASS[ns][1]) for ns in ("north", "south") for ew in ("east", "west")}


def is_dense(exits: Sequence[Exit]) -> bool:
    """Whether lines for all the exits would hide the places."""
    return len({(start, far) for start, _, far in exits}) > _DENSE * len({start for start, _, _ in exits})


def lay_out(places: Sequence[str], exits: Sequence[Exit]) -> dict[str, Spot]:
    """A column and a row for each of the `places`, which are given in the order in which they were first named."""
    names = sorted(places, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name))
    columns = ceil(sqrt(len(places)))
    if is_dense(exits):
        return {name: (number % columns, number // columns) for number, name in enumerate(names)}
    if len(spots := _by_compass(places, exits)) < len(places):
        if len(places) > _MOST_ARRANGED:
            return dict(zip(places, _winding(columns, columns), strict=False))
        numbers = {name: number for number, name in enumerate(names)}
        pairs = frozenset((numbers[start], numbers[far]) for start, _, far in exits)
        spots = dict(zip(names, _arranged(len(names), pairs), strict=True))
    columns_used, rows_used = (_ranks({spot[axis] for spot in spots.values()}) for axis in (0, 1))
    return {name: (columns_used[x], rows_used[y]) for name, (x, y) in spots.items()}


def _ranks(values: set[int]) -> Mapping[int, int]:
    return {value: rank for rank, value in enumerate(sorted(values))}


def _by_compass(places: Sequence[str], exits: Sequence[Exit]) -> dict[str, Spot]:
    """The places that actions such as "go north" put on a cell of their own."""
    beside: dict[str, list[tuple[str, int, int]]] = {}
    for start, action, far in exits:
        if shift := _COMPASS.get(action.lower().rpartition(" ")[2]):
            beside.setdefault(start, []).append((far, *shift))
            beside.setdefault(far, []).append((start, -shift[0], -shift[1]))
    spots, taken, queue = {places[0]: (0, 0)}, {(0, 0)}, [places[0]]
    for place in queue:
        for far, dx, dy in beside.get(place, ()):
            spot = spots[place][0] + dx, spots[place][1] + dy
            if far not in spots and spot not in taken:
                spots[far] = spot
                taken.add(spot)
                queue.append(far)
    return spots


def _winding(columns: int, rows: int) -> Iterator[Spot]:
    return ((columns - 1 - x if y % 2 else x, y) for y in range(rows) for x in range(columns))


@lru_cache(maxsize=256)
def _arranged(count: int, pairs: frozenset[tuple[int, int]]) -> list[Spot]:
    """Cells for the places, so that linked `pairs` are close. It improves two layouts, and keeps the better."""
    linked = np.zeros((count, count))
    for one, other in pairs:
        linked[one, other] = linked[other, one] = one != other
    side = ceil(sqrt(count * (1.5 if count <= 40 else 1.1)))
    cells = np.array(list(_winding(side, side)))
    costs = cdist(cells, cells) ** 1.5
    steps = shortest_path(linked, unweighted=True)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    shaped = linear_sum_assignment(cdist(_spread(steps, linked, side), cells, "sqeuclidean"))[1]
    walk = depth_first_order(linked, int(steps.sum(1).argmax()), return_predecessors=False)
    folded = np.argsort(list(dict.fromkeys([*walk, *range(count)])))
    results = [_shortened(start, linked, costs) for start in (shaped, folded)]
    best = min(results, key=lambda at: (linked * costs[np.ix_(at, at)]).sum())
    return [(int(x), int(y)) for x, y in cells[best]]


def _spread(steps: Array, linked: Array, side: int) -> Array:
    """Positions with about the same distances as in the graph, by classical scaling, turned to align with the axes."""
    squares = steps**2 - (steps**2).mean(0)
    values, vectors = np.linalg.eigh(squares.mean(1, keepdims=True) - squares)
    points = (vectors[:, -2:] * np.sqrt(np.abs(values[-2:]))) @ np.array([1j, 1])
    one, other = linked.nonzero()
    points *= np.exp(-0.25j * np.angle(np.exp(4j * np.angle(points[one] - points[other])).sum()))
    flat = np.stack([points.real, points.imag], axis=1)
    extent = np.ptp(flat, axis=0) + 1e-9
    width = np.minimum(side - 1, extent * max(1e-9, sqrt(len(flat) / (extent + 1).prod())))
    return np.asarray((flat - flat.min(0)) / extent * width + (side - 1 - width) // 2)


def _shortened(at: Array, linked: Array, costs: Array) -> Array:
    """Moves a place to another cell, or swaps two, for as long as that shortens the exits."""
    at, everyone = at.copy(), np.arange(len(at))
    pull = linked @ costs[at]  # what each place's exits would cost on each cell
    moved = True
    while moved:
        moved = False
        for place in everyone:
            cell = at[place]
            change = pull[place] - pull[place, cell]
            change[at] += pull[:, cell] - pull[everyone, at] + 2 * linked[place] * costs[cell, at]
            if change[best := change.argmin()] < -1e-6:
                at[at == best], at[place], moved = cell, best, True
                pull = linked @ costs[at]
    return at


_LINE_LENGTHS = (6, 9, 12, 16)  # letters
_LEAD_IN = 4  # letters shown before the first that differs


def line_length(places: Sequence[str]) -> int:
    return next((n for n in _LINE_LENGTHS if all(_fits(place, n) for place in places)), _LINE_LENGTHS[-1])


def labels(places: Sequence[str], letters: int) -> dict[str, str]:
    """Each place's name in two lines of this many letters. Long names that would look alike show where they differ."""
    names = {place: " ".join(printable(place).split()) for place in places}
    lines = {place: _lines(name, letters) for place, name in names.items()}
    for kept in (0, -1):
        alike: dict[tuple[str, ...], list[str]] = {}
        for place, label in lines.items():
            alike.setdefault(label, []).append(place)
        for label, group in alike.items():
            if len(different := list({names[place] for place in group})) > 1:
                start = max(0, len(commonprefix(different)) - _LEAD_IN)  # noqa: RUF071, since these are no paths
                lines |= {place: (label[kept], _excerpt(names[place], start, letters)) for place in group}
    return {place: "\n".join(label) for place, label in lines.items()}


def _fits(name: str, letters: int) -> bool:
    lines = textwrap.wrap(name[:100], letters, break_long_words=False)
    return len(lines) <= 2 and all(len(line) <= letters for line in lines)


def _lines(name: str, letters: int) -> tuple[str, ...]:
    lines = textwrap.wrap(name[:100], letters)
    return tuple(lines) if len(lines) <= 2 else (name[:letters], f"…{name[1 - letters :]}")


def _excerpt(name: str, start: int, letters: int) -> str:
    rest = name[start:]
    return f"…{rest}" if len(rest) < letters else f"…{rest[: letters - 2]}…"
