"""Reads and writes the grid worlds that people type: a drawn map and a list of tasks, in YAML or TOML."""

import re
from collections.abc import Mapping
from textwrap import dedent
from typing import Any

from misstep.core import fields
from misstep.core.tasks import NO_NEEDS
from misstep.envs.grid.drawing import START, marks_of, needs_text
from misstep.envs.grid.grid import BLOCKED, OPEN, Cell, Grid
from misstep.envs.grid.world import Task, World
from misstep.envs.typed_parts import at_line, checked_keys, given_as, label_of, read_extras, read_tasks, whole
from misstep.errors import InputError
from misstep.io.lines import at
from misstep.limits import MAX_GRID_SIDE, check_grid_size, check_limit

_KEYS = ("id", "map", "tasks", "goal", "start", "budget_steps", "setting", "seed", "split", "canary")
_MAP_FIX = "Draw it on the lines below `map: |`, indented: . is open, # is blocked and @ is the start."


def typed_world(document: Mapping[str, Any], place: str, default_id: str) -> World:
    """Reads a typed grid world. `place` names the document in error messages."""
    keys = checked_keys(document, place, _KEYS, "map", _MAP_FIX)
    grid, marks = _read_map(document["map"], place)
    with at_line(place, keys.get("start", keys["map"])):
        start = _find(given_as(document, "start") or START, marks, "the start")
    tasks = []
    for key, details, needs in read_tasks(document["tasks"], place, ("at", "needs")):
        with at_line(place, key):
            tasks.append(Task(str(key), _find(given_as(details, "at") or str(key), marks, f"task {str(key)!r}"), needs))
    used = {start, *(task.cell for task in tasks)}
    for mark, cell in marks.items():
        if cell not in used:
            with at_line(place, document["map"], rows_down=grid.height - cell[1]):
                raise InputError(f"the map has {mark!r} at {cell}, but no task is there. Add the task, or write {OPEN}")

    with at(place):
        name, goal = label_of(document.get("id") or default_id, "id"), label_of(document["goal"], "goal")
        return World(name, grid, start, tuple(tasks), goal, **read_extras(document))


def _read_map(picture: object, place: str) -> tuple[Grid, dict[str, Cell]]:
    """Reads a drawn map into a grid and its marks. A cell is one character, or one word if the rows have spaces."""
    with at_line(place, picture):
        if not isinstance(picture, str) or getattr(picture, "folded", False):
            raise InputError(f"the map must be one block of text that keeps its line breaks. {_MAP_FIX}")
        check_limit("lines in the map", picture.count("\n"), 2 * MAX_GRID_SIDE)
        lines = {number: line for number, raw in enumerate(picture.split("\n"), 1) if (line := raw.strip())}
        spaced = any(len(line.split(maxsplit=1)) > 1 for line in lines.values())
        rows = {n: line.split(maxsplit=MAX_GRID_SIDE) if spaced else line for n, line in lines.items()}
        width, height = len(next(iter(rows.values()), "")), len(rows)
        check_grid_size(width, height)
    _check_no_empty_cell(picture, place)
    marks: dict[str, Cell] = {}
    for y, (number, row) in zip(reversed(range(height)), rows.items(), strict=True):
        with at_line(place, picture, rows_down=number):
            if len(row) != width:
                raise InputError(
                    f"row {height - y} of the map has {len(row)} cells, but the first has {width}. "
                    "Write every cell as . or # or a mark, with spaces between all of them or none."
                )
            for x, mark in enumerate(row):
                if mark not in (OPEN, BLOCKED) and (first := marks.setdefault(mark, (x, y))) != (x, y):
                    raise InputError(f"the map has {mark!r} twice, at {first} and {(x, y)}. Only . and # can repeat.")
    drawn = ("".join(BLOCKED if mark == BLOCKED else OPEN for mark in row) for row in reversed(rows.values()))
    return Grid(tuple(drawn)), marks


def _check_no_empty_cell(picture: str, place: str) -> None:
    """Refuses an empty cell in a map pasted from a spreadsheet, since it would shift the rest of its row."""
    lines = {number: line for number, line in enumerate(dedent(picture).split("\n"), 1) if line.strip()}
    if not any("\t" in line.strip() for line in lines.values()):
        return
    width = max(line.rstrip().count("\t") for line in lines.values()) + 1
    for row, (number, line) in enumerate(lines.items(), 1):
        for column, cell in enumerate(line.split("\t", width)[:width], 1):
            if not cell.strip():
                with at_line(place, picture, rows_down=number):
                    raise InputError(f"row {row}, column {column} of the map is empty. Write . or # there.")


def _find(where: object, marks: Mapping[str, Cell], what: str) -> Cell:
    if isinstance(where, list):
        return fields.cell([whole(number) for number in where], f"the place of {what}")
    mark = label_of(where, f"the place of {what}")
    if mark not in marks:
        raise InputError(f"{what} has no place: the map has no {mark!r}. Draw it, or give another mark or [x, y].")
    return marks[mark]


def grid_document(world: World) -> dict[str, Any]:
    """Gives the document that `typed_world` reads back as the same world."""
    marks = marks_of(world)
    shown = {cell: marks[name] for name, cell, _ in world.tasks} | {world.start: START}
    size = max(map(len, shown.values()))
    picture = "".join(
        " ".join(shown.get((x, y), mark).ljust(size) for x, mark in enumerate(row)).rstrip() + "\n"
        for y, row in reversed(list(enumerate(world.grid.rows)))
    )
    in_words = all(re.fullmatch(r"\w+( \w+)*", name) and not re.search(r"(?i)\b(and|or)\b", name) for name in marks)
    tasks: dict[str, Any] = {}
    for name, cell, needs in world.tasks:
        tasks[name] = {"at": shown[cell]}
        if needs != NO_NEEDS:
            tasks[name]["needs"] = needs_text(needs) if in_words and all(needs) else [list(group) for group in needs]
    values = (world.id, picture, tasks, world.goal, None, world.default_budget, dict(world.setting) or None)
    document = dict(zip(_KEYS, (*values, world.seed, world.split, world.canary), strict=True))
    return {key: value for key, value in document.items() if value is not None}
