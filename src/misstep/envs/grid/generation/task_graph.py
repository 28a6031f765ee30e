"""Draws a task graph: layers, prerequisites, the goal, and decoys."""

import math
from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from misstep.core.tasks import NO_NEEDS, Needs
from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.generation.names import symbols
from misstep.envs.grid.generation.settings import GraphSettings
from misstep.errors import InputError

_TRIES_FOR_A_SECOND_GROUP = 16


class TaskGraph(NamedTuple):
    needs: dict[str, Needs]  # each task comes after its prerequisites
    goal: str


def layers_of(needs: Mapping[str, Needs]) -> dict[str, int]:
    """Gives each task's layer, which is the length of its longest chain of prerequisites."""
    parents = {name: [parent for group in groups for parent in group] for name, groups in needs.items()}
    layers = dict.fromkeys(needs, 0)
    for name in TopologicalSorter(parents).static_order():
        layers[name] = max((layers[parent] + 1 for parent in parents[name]), default=0)
    return layers


def leading_to(goal: str, needs: Mapping[str, Needs]) -> set[str]:
    """Gives the goal and every task that it depends on, through any of the alternatives."""
    found, waiting = {goal}, [goal]
    while waiting:
        waiting += (new := {parent for group in needs[waiting.pop()] for parent in group} - found)
        found |= new
    return found


def draw_graph(settings: GraphSettings, draws: Draws) -> TaskGraph:
    names = iter(symbols(settings.tasks, draws))
    decoys = min(int(settings.decoys * settings.tasks + 0.5), settings.tasks - 1)
    layers = [[next(names) for _ in range(size)] for size in _layer_sizes(settings.tasks - decoys, settings, draws)]
    needs: dict[str, Needs] = {}
    needed: set[str] = set()
    for depth, layer in enumerate(layers):
        for name in layer:
            needs[name] = _draw_needs(layers[:depth], needed, settings, draws)

    goal = next(names)
    if layers:
        needed.update(last := draws.shuffled(layers[-1])[: draws.between(1, settings.largest_group)])
        needs[goal] = (tuple(sorted([*last, *(name for name in needs if name not in needed)])),)
    else:
        needs[goal] = NO_NEEDS

    # Decoys come last, so nothing on the way to the goal needs them. Later decoys can, which hides them.
    layers = layers or [[]]
    for depth in sorted(draws.between(0, len(layers) - 1) for _ in range(decoys)):
        name = next(names)
        needs[name] = _draw_needs(layers[:depth], needed, settings, draws)
        layers[depth].append(name)
    return TaskGraph(needs, goal)


def _layer_sizes(tasks: int, settings: GraphSettings, draws: Draws) -> list[int]:
    """Draws the number of tasks in each layer before the goal's."""
    cap = settings.layer_cap
    roots = min(cap, tasks - 1)
    rest = tasks - 1 - roots
    outer = 2 if roots else 1
    depths = range(outer + math.ceil(rest / cap), outer + rest + 1)
    depth = settings.depth or depths[draws.weighted(k**-settings.depth_bias for k in range(1, len(depths) + 1))]
    if depth not in depths:
        raise InputError(
            f"with {tasks} tasks that lead to the goal and a layer_cap of {cap}, depth must be from {depths[0]} to "
            f"{depths[-1]}, not {depth}. Change one of tasks, decoys, layer_cap and depth."
        )
    sizes = [1] * (depth - outer)
    for _ in range(rest - len(sizes)):
        sizes[draws.pick([index for index, size in enumerate(sizes) if size < cap])] += 1
    return [roots, *sizes] if roots else []


def _draw_needs(shallower: list[list[str]], needed: set[str], settings: GraphSettings, draws: Draws) -> Needs:
    """Draws one or two alternative groups of prerequisites, and adds their tasks to `needed`."""
    if not shallower:
        return NO_NEEDS
    groups = [first := _draw_group(shallower, needed, settings, draws)]
    needed |= first
    for _ in range(_TRIES_FOR_A_SECOND_GROUP if draws.chance(settings.alternatives) else 0):
        second = _draw_group(shallower, needed, settings, draws)
        # A group that holds the other is no real choice. The authors' levels allow it, and chains do not.
        if second != first and not (settings.chained and (second < first or first < second)):
            groups.append(second)
            needed |= second
            break
    return tuple(sorted(tuple(sorted(group)) for group in groups))


def _draw_group(shallower: list[list[str]], needed: set[str], settings: GraphSettings, draws: Draws) -> set[str]:
    weights = {
        name: math.exp(-settings.parent_bias * back) for back, layer in enumerate(shallower[::-1]) for name in layer
    }
    size = draws.between(1, min(settings.largest_group, len(weights)))
    group = set()
    if settings.chained:  # prefer tasks that nothing needs yet, or the goal would need them all
        group.add(link := draws.pick([name for name in shallower[-1] if name not in needed] or shallower[-1]))
        del weights[link]
    while len(group) < size:
        group.add(name := list(weights)[draws.weighted(weights.values())])
        del weights[name]
    return group
