"""Renames a world's tasks with symbolic, meaningful or misleading names. The grid and the graph stay the same."""

from dataclasses import replace

from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.world import ALPHABET, Task, World, naming_of
from misstep.errors import InputError, check_choice

NAMINGS = ("symbolic", "meaningful", "misleading")
_SHUFFLES = 32


def symbols(count: int, draws: Draws) -> list[str]:
    """Draws distinct names that give no hint of a task's depth or order."""
    names: dict[str, None] = {}
    while len(names) < count:
        names["".join(draws.pick(ALPHABET) for _ in range(4))] = None
    return list(names)


def renamed(world: World, naming: str) -> World:
    """Gives the same world under another naming. Worlds that share a task graph get the same new names."""
    check_choice("naming", naming, NAMINGS)
    own = naming_of(world)
    if naming == own:
        return world
    if own == "symbolic":
        raise InputError(
            f"world {world.id!r} has symbols for names, so it has no {naming} ones. "
            "Use the 'semantic' suite, or a world file whose tasks are named with words."
        )
    names = sorted(task.name for task in world.tasks)
    draws = Draws("names", naming, world.graph_id)
    if naming == "symbolic":
        new = dict(zip(names, symbols(len(names), draws), strict=True))
    else:
        new = _misleading(world, names, draws)
    tasks = tuple(
        Task(new[name], cell, tuple(tuple(new[parent] for parent in group) for group in needs))
        for name, cell, needs in world.tasks
    )
    return replace(world, tasks=tasks, goal=new[world.goal])


def _misleading(world: World, names: list[str], draws: Draws) -> dict[str, str]:
    """Shuffles the names so that no task keeps its own, and as few real prerequisites as possible stay true."""
    if len(names) < 2:
        raise InputError(f"world {world.id!r} has one task, so its names cannot be shuffled. Add a task.")
    links = {(parent, name) for name, _, needs in world.tasks for group in needs for parent in group}
    orders = (draws.shuffled(names) for _ in range(_SHUFFLES))
    shuffles = (dict(zip(order, order[1:] + order[:1], strict=True)) for order in orders)
    return min(shuffles, key=lambda new: sum((new[parent], new[name]) in links for parent, name in links))
