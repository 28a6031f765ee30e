"""Grid worlds as JSON records: misstep's own, and those of (EXPLO)²-Bench."""

import re
from collections.abc import Mapping
from typing import Any

from misstep.core import fields
from misstep.envs.grid.grid import BLOCKED, OPEN, Cell, Grid
from misstep.envs.grid.world import Task, World
from misstep.errors import InputError, unknown
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.limits import MAX_TASKS, check_grid_size, check_limit

FORMAT = "misstep-world/1"
_OPTIONAL = ("seed", "default_budget", "split", "canary")
_LEVELS = {"exploration_level": "generation.exploration_profile", "task_level": "generation.dag_profile"}
_PLACE = re.compile(r"\s*(-?[0-9]{1,9})\s*,\s*(-?[0-9]{1,9})\s*")


def world_to_json(world: World) -> dict[str, Any]:
    """Gives the record that run files store. The bottom row comes first, and a task is [name, [x, y], needs]."""
    return {
        "format": FORMAT,
        "id": world.id,
        "rows": list(world.grid.rows),
        "start": list(world.start),
        "tasks": [[name, list(cell), [list(group) for group in needs]] for name, cell, needs in world.tasks],
        "goal": world.goal,
        "setting": dict(world.setting),
        **{key: value for key in _OPTIONAL if (value := getattr(world, key)) is not None},
    }


def world_from_json(record: Mapping[str, Any]) -> World:
    """Makes a world from a record without checking its shape. A user's record goes through `checked_record` first."""
    return World(
        record["id"],
        Grid(tuple(record["rows"])),
        (record["start"][0], record["start"][1]),
        tuple(Task(name, (x, y), tuple(map(tuple, needs))) for name, (x, y), needs in record["tasks"]),
        record["goal"],
        dict(record.get("setting", {})),
        **{key: record[key] for key in _OPTIONAL if key in record},
    )


def checked_record(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """Checks that a record from a user's file has the shape that `world_from_json` expects."""
    if record["format"] != FORMAT:
        raise InputError(f"{fields.wrong('format', repr(FORMAT), record['format'])} Upgrade misstep if it is newer.")
    fields.label(fields.required(record, "id", str), "id")
    rows = [fields.of_kind(row, str, "each of rows") for row in fields.required(record, "rows", list)]
    check_grid_size(max(map(len, rows), default=0), len(rows))
    for y, row in enumerate(rows):
        if len(row) != len(rows[0]) or row.strip(OPEN + BLOCKED):
            raise fields.wrong(f"rows[{y}]", f"{len(rows[0])} of {OPEN} and {BLOCKED}", row)
    fields.cell(fields.required(record, "start", list), "start")
    check_limit("tasks", len(tasks := fields.required(record, "tasks", list)), MAX_TASKS)
    for index, task in enumerate(tasks):
        if type(task) is not list or len(task) != 3:
            raise fields.wrong(f"tasks[{index}]", "[name, [x, y], prerequisites]", task)
        fields.of_kind(task[0], str, f"the name of tasks[{index}]")
        fields.cell(task[1], f"the place of tasks[{index}]")
        fields.needs(task[2], f"the prerequisites of tasks[{index}]")
    fields.required(record, "goal", str)
    fields.optional(record, "seed", int)
    fields.split(record)
    fields.budget(fields.optional(record, "default_budget", int), "default_budget")
    return {**record, "setting": fields.setting(fields.optional(record, "setting", dict))}


def bench_world(record: Mapping[str, Any]) -> World:
    """Reads an (EXPLO)²-Bench record. Only the visible task names are kept, since node ids would reveal the goal."""
    map_id = fields.label(fields.required(record, "map_id", str), "map_id")
    with at(f"world {map_id!r}"):
        _check_checksum(record)
        grid = _grid(record)
        start = fields.cell(fields.required(record, "episode.grid.start", list), "episode.grid.start")
        tasks = _tasks(record)
        goal = fields.required(record, "episode.task_graph.goal_id", str)
        if goal not in tasks:
            raise unknown("goal_id", goal, tasks)
        levels = {key: fields.optional(record, path, str) for key, path in _LEVELS.items()}
        setting = fields.setting({key: level for key, level in levels.items() if level})
        seed = fields.optional(record, "generation.seed", int)
        budget = fields.budget(fields.optional(record, "episode.hidden_budget", int), "episode.hidden_budget")
        split = fields.split(record)
    canary = record.get("canary")
    return World(map_id, grid, start, tuple(tasks.values()), tasks[goal].name, setting, seed, budget, split, canary)


def _check_checksum(record: Mapping[str, Any]) -> None:
    stated = fields.optional(record, "episode_sha256", str)
    actual = digest(fields.required(record, "episode", dict))
    if stated is not None and stated.lower() != actual:
        raise InputError(
            f"wrong checksum: episode_sha256 is {stated[:12]}..., but the episode gives {actual[:12]}... "
            "Copy the file again or, if you changed the world on purpose, remove episode_sha256."
        )


def _grid(record: Mapping[str, Any]) -> Grid:
    width, height = (fields.required(record, f"episode.grid.{side}", int) for side in ("width", "height"))
    if min(width, height) < 1:
        raise InputError(f"episode.grid is {width} by {height}. Each side must be at least 1.")
    check_grid_size(width, height)
    rows = [[OPEN] * width for _ in range(height)]
    for blocked in fields.required(record, "episode.grid.blocked", list):
        x, y = fields.cell(blocked, "each of episode.grid.blocked")
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"the blocked cell {(x, y)} is outside the {width} by {height} grid. Remove it.")
        rows[y][x] = BLOCKED
    return Grid(tuple(map("".join, rows)))


def _tasks(record: Mapping[str, Any]) -> dict[str, Task]:
    """Reads the record's tasks, by their node ids."""
    nodes = fields.required(record, "episode.task_graph.nodes", dict)
    check_limit("tasks", len(nodes), MAX_TASKS)
    places = _places(record, nodes)
    names = {
        key: fields.of_kind(fields.of_kind(node, dict, f"node {key}").get("visible_name"), str, f"{key}.visible_name")
        for key, node in nodes.items()
    }
    tasks = {}
    for key, node in sorted(nodes.items()):
        if key not in places:
            raise InputError(f"node {key!r} has no place. Add it to episode.discovery_map.")
        groups = fields.needs(node.get("prerequisites"), f"{key}.prerequisites")
        try:
            tasks[key] = Task(names[key], places[key], tuple(tuple(names[n] for n in group) for group in groups))
        except KeyError as error:
            raise InputError(f"node {key!r} has an {unknown('prerequisite', error.args[0], nodes)}") from None
    return tasks


def _places(record: Mapping[str, Any], nodes: Mapping[str, Any]) -> dict[str, Cell]:
    places: dict[str, Cell] = {}
    for place, keys in fields.required(record, "episode.discovery_map", dict).items():
        if not (match := _PLACE.fullmatch(place)):
            raise fields.wrong("each key of episode.discovery_map", '"x,y"', place)
        for key in fields.of_kind(keys, list, f"episode.discovery_map[{place!r}]"):
            if fields.of_kind(key, str, "a node id in episode.discovery_map") not in nodes:
                raise InputError(f"episode.discovery_map has an {unknown('node', key, nodes)}")
            if key in places:
                raise InputError(f"node {key!r} has two places in episode.discovery_map. Remove one.")
            places[key] = int(match[1]), int(match[2])
    return places
