"""Geometry and distances. A cell is a number, and a set of cells is an integer with a bit for each."""

from collections.abc import Iterator
from copy import copy
from functools import cache
from itertools import tee
from typing import NamedTuple

SIDE = 64
RADIUS = SIDE // 2 - 1  # no cell that is seen may lie further from the start, along either axis
FACINGS = ("east", "south", "west", "north")  # in the order of Minigrid's numbers, each to the right of the last
STEPS = (1, SIDE, -1, -SIDE)


def cell_at(x: int, y: int) -> int:
    """Gives the number of a cell. The start is (0, 0), and y grows to the south."""
    return (y + RADIUS) * SIDE + x + RADIUS


def point_of(cell: int) -> tuple[int, int]:
    y, x = divmod(cell, SIDE)
    return x - RADIUS, y - RADIUS


class Pose(NamedTuple):
    cell: int
    facing: int

    @property
    def front(self) -> int:
        return self.cell + STEPS[self.facing]

    def turned(self, to_the_right: int) -> "Pose":
        return Pose(self.cell, (self.facing + to_the_right) % 4)


def each(cells: int) -> Iterator[int]:
    while cells:
        cell = cells.bit_length() - 1
        cells ^= 1 << cell
        yield cell


def shifted(cells: int, step: int) -> int:
    return cells << step if step > 0 else cells >> -step


def beside(cells: int) -> int:
    return cells << 1 | cells >> 1 | cells << SIDE | cells >> SIDE


def flood(cells: int, through: int) -> int:
    while (wider := cells | (beside(cells) & through)) != cells:
        cells = wider
    return cells


def bottlenecks(passable: int) -> int:
    """Gives the cells where a thing may block a path, because their passable neighbours are not joined around them."""
    one = two = 0
    for facing, step in enumerate(STEPS):
        left = STEPS[facing - 1]
        begins_a_side = shifted(passable, -step) & ~(shifted(passable, -left) & shifted(passable, -step - left))
        two |= one & begins_a_side
        one |= begins_a_side
    return two


@cache
def view_offsets(size: int, facing: int) -> tuple[int, ...]:
    """Gives the offset from the agent to each cell in its view, nearest row first and each row from left to right."""
    ahead, right = STEPS[facing], STEPS[(facing + 1) % 4]
    return tuple(row * ahead + (column - size // 2) * right for row in range(size) for column in range(size))


@cache
def _window_at_start(size: int, facing: int) -> int:
    return sum(1 << cell_at(0, 0) + offset for offset in view_offsets(size, facing))


def window(pose: Pose, size: int) -> int:
    """Gives the cells that would be in view if nothing hid them."""
    return shifted(_window_at_start(size, pose.facing), pose.cell - cell_at(0, 0))


def sees_any(pose: Pose, size: int, clear: int, cells: int) -> bool:
    """Tells whether any of the cells is visible. Sight passes from a clear cell to its sides and the three ahead."""
    in_window = window(pose, size)
    if not (cells := cells & in_window):
        return False
    ahead, side = STEPS[pose.facing], abs(STEPS[pose.facing - 1])
    clear &= in_window
    lit, before = 1 << pose.cell, 0
    while lit != before:
        row = lit | lit << side | lit >> side
        seen = row | shifted(row, ahead)
        if seen & cells:
            return True
        before, lit = lit, lit | (seen & clear)
    return False


class PoseDistances:
    """Measures distances in actions: a turn or a step takes one, and a step through a closed door takes two."""

    def __init__(self, passable: int, closed: int) -> None:
        self._open, self._closed = passable & ~closed, closed
        self._searches: dict[Pose, Iterator[int]] = {}

    def __reduce__(self) -> tuple[type["PoseDistances"], tuple[int, int]]:
        """Leaves the cached searches out of a copy, since they are generators and cannot be copied."""
        return PoseDistances, (self._open | self._closed, self._closed)

    def faced(self, start: Pose) -> Iterator[int]:
        """Yields the cells that can be faced within 0, 1, 2 and more actions. Each search is lazy, and is cached."""
        if start not in self._searches:
            self._searches[start] = tee((layer[4] for layer in self._search(start)), 1)[0]
        return copy(self._searches[start])

    def to_face(self, start: Pose, cells: int) -> int | None:
        """Gives the number of actions needed to face the nearest of the cells, or None if none can be faced."""
        return next((steps for steps, faced in enumerate(self.faced(start)) if faced & cells), None)

    def between(self, start: Pose, end: Pose) -> int | None:
        layers = enumerate(self._search(start))
        return next((steps for steps, layer in layers if layer[end.facing] >> end.cell & 1), None)

    def _search(self, start: Pose) -> Iterator[tuple[int, int, int, int, int]]:
        """Yields, for each number of actions, the cells reachable with each facing, and the cells faced."""
        free, closed = self._open, self._closed
        east, south, west, north = (1 << start.cell if facing == start.facing else 0 for facing in range(4))
        door_e = door_s = door_w = door_n = 0
        before = earlier = None
        while (east, south, west, north) != earlier:
            earlier, before = before, (east, south, west, north)
            e, s, w, n = east << 1, south << SIDE, west >> 1, north >> SIDE
            yield east, south, west, north, e | s | w | n
            across, along = east | west, south | north
            east, south = east | along | (e & free) | door_e, south | across | (s & free) | door_s
            west, north = west | along | (w & free) | door_w, north | across | (n & free) | door_n
            if closed:
                door_e, door_s, door_w, door_n = e & closed, s & closed, w & closed, n & closed


def is_closer(before: Iterator[int], after: Iterator[int], targets: int) -> bool:
    """Tells whether some target can be faced sooner after a move than before it. Both inputs come from `faced`."""
    for faced_before, faced_after in zip(before, after, strict=False):
        if not (targets := targets & ~faced_before):
            return False
        if targets & faced_after:
            return True
    return False


def most_gained(before: Iterator[int], after: Iterator[int], targets: int) -> int:
    """Gives the largest number of actions by which a move shortens the way to facing any one target."""
    earlier, later = _first_faced(before, targets), _first_faced(after, targets)
    return max([0, *(far - near for far, cells in earlier for near, others in later if cells & others)])


def _first_faced(layers: Iterator[int], targets: int) -> list[tuple[int, int]]:
    found = []
    for steps, faced in enumerate(layers):
        if cells := faced & targets:
            found.append((steps, cells))
            targets ^= cells
        if not targets:
            break
    return found
