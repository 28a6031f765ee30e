"""Draws a grid, a start and a cell for each task: as a tour of corridors, or as a row of rooms."""

import math
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from misstep.core.tasks import NO_NEEDS
from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.generation.settings import LayoutSettings, width_chances
from misstep.envs.grid.generation.task_graph import TaskGraph, layers_of
from misstep.envs.grid.grid import Cell, Grid
from misstep.errors import InputError
from misstep.limits import check_grid_size

_PLACING_EFFORT = 4_000  # cells tried before the grid grows: many tries on a small grid, one on a large one
_LONGEST_RUN = 3
_MANY_SPOTS = 200  # from here on, the number that fit at random hardly varies


class Layout(NamedTuple):
    grid: Grid
    start: Cell
    places: list[Cell]  # one for each task


def draw_tour(tasks: int, settings: LayoutSettings, draws: Draws) -> Layout:
    """Draws the paper's layout, in which a closed tour of corridors joins the tasks. Corridor widths are drawn last."""
    chances = width_chances(settings.corridor_width)
    widest = max(chances)
    width, height = grid_size(tasks, settings.density, least_side=max(3, 2 * widest - 1))
    while not (spots := _spread(tasks + 1, width, height, settings.spacing or max(2, widest), draws)):
        growth = 1 + width // 32
        width, height = (width + growth, height) if width <= height else (width, height + growth)
    start, *places = spots

    tour = draws.shuffled(places)
    legs: list[list[Cell]] = []
    for here, there in pairwise([start, *tour, tour[0]]):
        legs.append(_staircase(here, there, set(legs[-1] if legs else ()), draws))
    cells: set[Cell] = set()
    for leg in legs:
        cells |= _widened(leg, list(chances)[draws.weighted(chances.values())], draws)
    return Layout(Grid.of(width, height, cells), start, draws.shuffled(places))


def grid_size(tasks: int, density: float, least_side: int) -> tuple[int, int]:
    area = math.ceil(tasks / Fraction(str(density)))
    width = max(least_side, round(math.sqrt(area)))
    return width, max(least_side, math.ceil(area / width))


def _spread(count: int, width: int, height: int, spacing: int, draws: Draws) -> list[Cell] | None:
    """Draws cells that are at least `spacing` apart along x or y, or gives None if they do not fit."""
    try:
        check_grid_size(width, height)
    except InputError as error:
        raise InputError(f"{error} Lower tasks or spacing, or raise density.") from None
    if _room_for(count, width, height, spacing) < count:
        return None
    cells = [(x, y) for y in range(height) for x in range(width)]
    reach = range(1 - spacing, spacing)
    for _ in range(1 + _PLACING_EFFORT // len(cells)):
        spots: list[Cell] = []
        too_near: set[Cell] = set()
        for x, y in draws.shuffled(cells):
            if (x, y) not in too_near:
                spots.append((x, y))
                if len(spots) == count:
                    return draws.shuffled(spots)
                too_near.update((x + dx, y + dy) for dx in reach for dy in reach)
    return None


def _room_for(count: int, width: int, height: int, spacing: int) -> float:
    """Estimates how many spots can fit, so that a grid that is too small is skipped without a costly try."""
    if count < _MANY_SPOTS or spacing == 1:
        return math.ceil(width / spacing) * math.ceil(height / spacing)
    # Squares that are dropped at random jam when they cover this share of a lattice: 0.75 for a side of 2, then less.
    jammed = 0.562 + 0.316 / spacing + 0.114 / spacing**2
    return jammed * (width + spacing / 2) * (height + spacing / 2) / spacing**2


def _staircase(here: Cell, there: Cell, shared: set[Cell], draws: Draws) -> list[Cell]:
    """Draws a shortest path with short straight runs, which follows the `shared` cells where it can."""
    way = [here]
    across, run = draws.chance(0.5), 0
    while way[-1] != there:
        x, y = way[-1]
        if run == 0:
            across, run = not across, draws.between(1, _LONGEST_RUN)
        run -= 1
        steps = [(x + (there[0] > x) - (there[0] < x), y), (x, y + (there[1] > y) - (there[1] < y))]
        options = [cell for cell in (steps if across else steps[::-1]) if cell != (x, y)]
        way.append(next((cell for cell in options if cell in shared), options[0]))
    return way


def _widened(way: list[Cell], width: int, draws: Draws) -> set[Cell]:
    """Gives the cells of a path that is widened to `width`. An even width leans to a random side."""
    left, below = ((width - draws.between(0, 1)) // 2 for _ in "xy")
    return {(x - left + dx, y - below + dy) for x, y in way for dx in range(width) for dy in range(width)}


_LONGEST_LEAD = 3  # the most doorways by which a task is early; more would spend the budget on walking back


def draw_rooms(tasks: int, density: float, draws: Draws) -> Layout:
    """Draws a winding row of rooms with a task in each doorway, so that every agent finds the tasks in one order."""
    step_x, step_y = grid_size(1, density, least_side=2)  # a room with two of its walls
    columns = math.ceil(math.sqrt(tasks + 1))
    width, height = columns * step_x - 1, math.ceil((tasks + 1) / columns) * step_y - 1
    check_grid_size(width, height)
    corners = []
    for index in range(tasks + 1):
        row, column = divmod(index, columns)
        corners.append(((columns - 1 - column if row % 2 else column) * step_x, row * step_y))

    def inside(corner: Cell) -> list[Cell]:
        return [(corner[0] + dx, corner[1] + dy) for dx in range(step_x - 1) for dy in range(step_y - 1)]

    doors = []
    for here, there in pairwise(corners):
        x, y = draws.pick(inside(here))
        doors.append((max(here[0], there[0]) - 1, y) if here[1] == there[1] else (x, there[1] - 1))
    grid = Grid.of(width, height, [*doors, *(cell for corner in corners for cell in inside(corner))])
    # Flip the layout at random, or going up and right would always be the best guess.
    flip_x, flip_y = draws.chance(0.5), draws.chance(0.5)
    start, *doors = (
        (width - 1 - x if flip_x else x, height - 1 - y if flip_y else y)
        for x, y in (draws.pick(inside(corners[0])), *doors)
    )
    rows = tuple(row[::-1] if flip_x else row for row in grid.rows)
    return Layout(Grid(rows[::-1] if flip_y else rows), start, doors)


def finding_order(graph: TaskGraph, early: float, draws: Draws) -> list[str]:
    """Orders the tasks so that the share `early` of those with prerequisites is found before those prerequisites."""
    layers = layers_of(graph.needs)
    in_time = sorted(draws.shuffled(graph.needs), key=lambda name: (name == graph.goal, layers[name]))
    dependents = draws.shuffled(name for name in in_time if graph.needs[name] != NO_NEEDS)
    moved = set(dependents[: int(early * len(dependents) + draws.fraction())])  # rounds without bias
    place: dict[str, float] = {}
    ready_at: dict[str, int] = {}
    for index, name in enumerate(in_time):
        lead = _LONGEST_LEAD * (1 - draws.fraction())
        if name in moved:
            awaited = min(
                (max(group, key=ready_at.__getitem__) for group in graph.needs[name]), key=ready_at.__getitem__
            )
            place[name], ready_at[name] = place[awaited] - lead, ready_at[awaited]
        else:
            place[name] = ready_at[name] = index
    return sorted(place, key=place.__getitem__)
