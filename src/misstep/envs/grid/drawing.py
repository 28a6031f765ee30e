"""Draws a world, or what an agent knows of it, as lines of text."""

from collections.abc import Iterator, Mapping
from itertools import chain, product
from string import ascii_lowercase
from typing import NamedTuple

from misstep.core.tasks import Needs
from misstep.envs.grid.generation.task_graph import layers_of, leading_to
from misstep.envs.grid.grid import BLOCKED, OPEN, Cell
from misstep.envs.grid.knowledge import Knowledge
from misstep.envs.grid.world import World
from misstep.io.text import count

START = "@"


class Piece(NamedTuple):
    text: str
    role: str = "plain"  # or wall, faint, start, task, decoy, goal


def plain(lines: list[list[Piece]]) -> str:
    return "\n".join("".join(piece.text for piece in line).rstrip() for line in lines)


def marks_of(world: World) -> dict[str, str]:
    """Gives each task a short mark for the map: a, b and so on, or its own name if all names are one character."""
    layers = layers_of({task.name: task.needs for task in world.tasks})
    names = sorted(layers, key=lambda name: (name == world.goal and layers[name] == max(layers.values()), layers[name]))
    if all(len(name) == 1 and name.isascii() and name.isalnum() for name in names):
        return {name: name for name in names}
    letters = chain.from_iterable(product(ascii_lowercase, repeat=length) for length in (1, 2, 3))
    return dict(zip(names, map("".join, letters), strict=False))


def needs_text(needs: Needs) -> str:
    groups = [" and ".join(group) or "nothing" for group in needs]
    return " or ".join(
        f"({text})" if len(needs) > 1 < len(group) else text for text, group in zip(groups, needs, strict=True)
    )


def draw_world(world: World) -> list[list[Piece]]:
    """Draws a heading, the map and the task graph."""
    facts = f"{count(len(world.tasks), 'task')}, {count(world.grid.open_count, 'open cell')}, "
    heading = [Piece(world.id), Piece(f": {facts}a budget of {count(world.budget(), 'step')}", "faint")]
    legend = [Piece(f"{START} start  {OPEN} open  {BLOCKED} blocked", "faint")]
    return [heading, [], *draw_map(world), legend, [], *draw_task_graph(world)]


def draw_map(world: World) -> list[list[Piece]]:
    """Draws the map with its top row first, y down the side and x along the bottom."""
    marks, roles = marks_of(world), _roles(world)
    shown = {cell: Piece(marks[name], roles[name]) for name, cell, _ in world.tasks}
    shown[world.start] = Piece(START + shown.get(world.start, Piece("")).text, "start")
    size = max(2, *(len(piece.text) for piece in shown.values()))
    margin = len(str(world.grid.height - 1))

    def piece(cell: Cell) -> Piece:
        if not world.grid.is_open(cell):
            return Piece(BLOCKED.rjust(size), "wall")
        text, role = shown.get(cell, (OPEN, "faint"))
        return Piece(text.rjust(size), role)

    width = world.grid.width
    lines = [
        [Piece(f"{y:>{margin}} ", "faint"), *(piece((x, y)) for x in range(width))]
        for y in reversed(range(world.grid.height))
    ]
    every = 1 if width <= 10 else 5
    ticks = "".join(str(x).ljust(size * every) for x in range(0, width, every))
    return [*lines, [Piece(" " * (margin + size) + ticks, "faint")]]


def draw_task_graph(world: World) -> list[list[Piece]]:
    """Lists the tasks with prerequisites first, and draws a line from each task down to the tasks that need it."""
    marks, roles = marks_of(world), _roles(world)
    tasks = {task.name: task for task in world.tasks}
    wires = list(_wires({name: {parent for group in tasks[name].needs for parent in group} for name in marks}))
    wires_width, mark_width, name_width = (max(map(len, texts)) for texts in (wires, marks.values(), marks))
    lines = []
    for wire, (name, mark) in zip(wires, marks.items(), strict=True):
        needs, role = tasks[name].needs, roles[name]
        label = mark if list(marks) == list(marks.values()) else f"{mark:<{mark_width}}  {name:<{name_width}}"
        lines.append(
            [
                Piece(wire.ljust(wires_width, wire[-1:] or " ") + " ", "faint"),
                Piece(label, role),
                Piece(f"  needs {needs_text(needs)}" if any(needs) else ""),
                Piece(f"  [{role}]" if role != "task" else "", role),
            ]
        )
    return lines


def _roles(world: World) -> dict[str, str]:
    useful = leading_to(world.goal, {task.name: task.needs for task in world.tasks})
    return {name: "goal" if name == world.goal else "task" if name in useful else "decoy" for name, _, _ in world.tasks}


def _wires(parents: Mapping[str, set[str]]) -> Iterator[str]:
    """Yields the connecting lines beside each task. A task keeps a column until the last task that needs it."""
    last_use = {parent: name for name, needed in parents.items() for parent in needed}
    lanes: list[str | None] = []
    for name, needed in parents.items():
        if name in last_use:
            if None not in lanes:
                lanes.append(None)
            lanes[lanes.index(None)] = name
        wire, joined = "", False
        for index, lane in enumerate(lanes):
            if lane == name:
                corners = "╭┬"
            elif lane not in needed:
                corners = "││" if lane else " ─"
            elif last_use[lane] == name:
                corners, lanes[index] = "╰┴", None
            else:
                corners = "├┼"
            wire += corners[joined]
            joined = joined or lane == name or lane in needed
            wire += "─" if joined else " "
        yield wire


LEGEND = "@ you  . visited  ? not yet visited  # wall  1 task  * goal"
_SYMBOLS = {"visited": ".", "frontier": "?", "wall": "#", "unknown": ""}
_STATES = ("ready", "waiting", "achieved")


def task_state(knowledge: Knowledge, name: str) -> str:
    return "achieved" if name in knowledge.achieved else "ready" if name in knowledge.pending else "waiting"


def known_cells(knowledge: Knowledge) -> dict[Cell, str]:
    """Gives the kind of each known cell: wall, frontier or visited."""
    kinds = {"wall": knowledge.walls, "frontier": knowledge.unobserved, "visited": knowledge.observed}
    return {cell: kind for kind, cells in kinds.items() for cell in cells}


def viewport(cells: dict[Cell, str], position: Cell, width: int, height: int) -> tuple[range, range]:
    """Gives the columns and rows to draw: all the known ones, or as many as fit around the position."""

    def span(axis: int, most: int) -> range:
        low, high = min(cell[axis] for cell in cells), max(cell[axis] for cell in cells) + 1
        first = max(low, min(position[axis] - most // 2, high - most))
        return range(first, min(high, first + most))

    return span(0, max(1, width)), span(1, max(1, height))


def map_lines(knowledge: Knowledge, columns: int = 200, lines: int = 100) -> list[list[Piece]]:
    """Draws the known map with its top row first, in at most this many columns and lines of text."""
    cells, marks = known_cells(knowledge), _marks(knowledge)
    shown = {task.cell: Piece(marks[name], task_state(knowledge, name)) for name, task in knowledge.tasks.items()}
    shown[knowledge.position] = Piece("@", "you")
    size = max(2, len(str(len(marks))) + 1)

    def piece(cell: Cell) -> Piece:
        kind = cells.get(cell, "unknown")
        text, role = shown.get(cell, (_SYMBOLS[kind], kind))
        return Piece(text.rjust(size), role)

    xs, ys = viewport(cells, knowledge.position, columns // size, lines)
    return [[piece((x, y)) for x in xs] for y in reversed(ys)]


def task_lines(knowledge: Knowledge) -> list[list[Piece]]:
    """Lists the discovered tasks. Achieved ones come last, so that a small screen cuts those off first."""
    marks = _marks(knowledge)
    lines = []
    for name in sorted(marks, key=lambda name: _STATES.index(task_state(knowledge, name))):
        task, state = knowledge.tasks[name], task_state(knowledge, name)
        links = f"; needs {needs_text(task.needs)}" if state == "waiting" else ""
        if task.unlocks and state != "achieved":
            links += f"; needed by {', '.join(task.unlocks)}"
        lines.append([Piece(f"{marks[name]} {name}", state), Piece(f" at {task.cell}: {state}{links}")])
    return lines


def _marks(knowledge: Knowledge) -> dict[str, str]:
    others = [name for name in knowledge.tasks if name != knowledge.goal]
    marks = {name: str(number) for number, name in enumerate(others, 1)}
    return {knowledge.goal: "*", **marks} if knowledge.goal in knowledge.tasks else marks
