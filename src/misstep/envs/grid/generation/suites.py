"""Generates worlds, alone or in the named suites. A suite's worlds never change: changed worlds get a new name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, product
from math import prod
from typing import Any

from misstep.core.tasks import Needs
from misstep.envs.drafts import Draft, made
from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.generation.layouts import draw_rooms, draw_tour, finding_order
from misstep.envs.grid.generation.settings import (
    EVALUATION,
    EXPLORATION_LEVELS,
    LayoutSettings,
    Levels,
    checked,
    resolve,
    setting_of,
    world_id,
)
from misstep.envs.grid.generation.task_graph import draw_graph
from misstep.envs.grid.grid import Cell
from misstep.envs.grid.world import Task, World
from misstep.errors import InputError, check_choice, check_whole
from misstep.limits import MAX_SEED, MAX_WORLDS, check_limit

# The chores of the `semantic` suite. Each has a few areas, such as the pantry, that map tasks to prerequisites, where
# & is "and" and | is "or". The last task is the goal.
STORIES: Mapping[str, tuple[Mapping[str, str], ...]] = {
    "pasta": (
        {"get spaghetti": "", "get tomatoes": "", "get pesto": ""},
        {
            "boil water": "",
            "cook spaghetti": "boil water & get spaghetti",
            "simmer tomato sauce": "get tomatoes",
        },
        {"get plate": "", "serve pasta": "cook spaghetti & get plate & simmer tomato sauce | "
                                         "cook spaghetti & get plate & get pesto"},
    ),
    "tea": (
        {"fill kettle": "", "boil kettle": "fill kettle"},
        {"get mug": "", "get tea bag": "", "get loose tea": ""},
        {
            "brew tea": "boil kettle & get mug & get tea bag | boil kettle & get mug & get loose tea",
            "get milk": "",
            "drink tea with milk": "brew tea & get milk",
        },
    ),
    "laundry": (
        {"collect dirty shirts": "", "get detergent": "", "wash shirts": "collect dirty shirts & get detergent"},
        {"get clothes pegs": "", "hang shirts to dry": "wash shirts & get clothes pegs"},
        {"heat iron": "", "iron shirts": "heat iron & hang shirts to dry", "put shirts away": "iron shirts"},
    ),
    "letter": (
        {"get paper": "", "get pen": "", "get pencil": ""},
        {
            "write letter": "get paper & get pen | get paper & get pencil",
            "get envelope": "",
            "seal envelope": "write letter & get envelope",
        },
        {"buy stamp": "", "post letter": "seal envelope & buy stamp"},
    ),
    "garden": (
        {"get spade": "", "get seeds": "", "get watering can": ""},
        {"fill can at tap": "get watering can", "fill can at pond": "get watering can"},
        {
            "dig soil": "get spade",
            "sow seeds": "dig soil & get seeds",
            "water seeds": "sow seeds & fill can at tap | sow seeds & fill can at pond",
        },
    ),
    "campfire": (
        {"get matches": "", "get lighter": "", "get fishing rod": ""},
        {"dig up worms": "", "catch fish": "get fishing rod & dig up worms"},
        {
            "gather firewood": "",
            "light fire": "gather firewood & get matches | gather firewood & get lighter",
            "grill fish": "catch fish & light fire",
        },
    ),
    "cake": (
        {"get flour": "", "get sugar": "", "get eggs": ""},
        {"mix batter": "get flour & get sugar & get eggs", "make icing": "get sugar"},
        {"heat oven": "", "bake cake": "mix batter & heat oven", "ice cake": "bake cake & make icing"},
    ),
    "puncture": (
        {"get wrench": "", "get patch kit": "", "get spare tube": "", "get pump": ""},
        {
            "remove wheel": "get wrench",
            "repair flat tyre": "remove wheel & get patch kit | remove wheel & get spare tube",
            "inflate tyre": "repair flat tyre & get pump",
            "ride bicycle": "inflate tyre",
        },
    ),
}  # fmt: skip
_LAYOUT_SETTINGS = ("exploration_level", "density", "corridor_width", "spacing")
_TRIES = 8


def _story_drafts(family: str, story: str, chosen: Mapping[str, Any], seeds: range) -> list[Draft[World]]:
    check_choice("story", story, STORIES)
    if fixed := [key for key in chosen if key not in _LAYOUT_SETTINGS]:
        raise InputError(f"{fixed[0]} cannot be set for the {family} suite, only {', '.join(_LAYOUT_SETTINGS)}.")
    _, settings = resolve(chosen)
    layout = {key: value for key, value in setting_of(chosen).items() if key != "task_level"}
    setting, names = {"story": story, **layout}, {seed: world_id(f"{family}-{story}", layout, seed) for seed in seeds}
    return [Draft(name, setting, partial(_story_world, name, setting, settings, seed)) for seed, name in names.items()]


def _story_world(name: str, setting: Mapping[str, Any], settings: LayoutSettings, seed: int) -> World:
    story = setting["story"]
    needs = {name: _needs(text) for area in STORIES[story] for name, text in area.items()}
    draws = Draws(EVALUATION, "story", story, settings.density, seed)
    grid, start, places = draw_tour(len(needs), settings, draws)
    related = [pair for area in STORIES[story] for pair in combinations(area, 2)]
    cells = _gathered(list(needs), related, {place: grid.distances(place) for place in places}, draws)
    tasks = tuple(Task(name, cells[name], needs[name]) for name in needs)
    return World(name, grid, start, tasks, tasks[-1].name, dict(setting), seed)


def _needs(text: str) -> Needs:
    return tuple(tuple(sorted(name for name in group.split(" & ") if name)) for group in text.split(" | "))


def _gathered(
    names: list[str], related: list[tuple[str, str]], distances: Mapping[Cell, Mapping[Cell, int]], draws: Draws
) -> dict[str, Cell]:
    """Gives each task a place, swapping pairs for as long as that shortens the walks between related tasks."""

    def walks(cells: Mapping[str, Cell]) -> int:
        return sum(distances[cells[one]][cells[other]] for one, other in related)

    def improved(cells: dict[str, Cell]) -> dict[str, Cell]:
        swaps = (cells | {one: cells[other], other: cells[one]} for one, other in combinations(names, 2))
        best = min(swaps, key=walks)
        return improved(best) if walks(best) < walks(cells) else cells

    starts = (dict(zip(names, draws.shuffled(distances), strict=True)) for _ in range(_TRIES))
    return min(map(improved, starts), key=walks)


@dataclass(frozen=True)
class Suite:
    about: str
    settings: Mapping[str, Any]  # lists are crossed
    seeds: int
    own_levels: Levels = field(default_factory=dict)  # exploration levels, in place of the usual ones
    stories: Sequence[str] = ()

    @property
    def size(self) -> int:
        return len(crossed(self.settings)) * self.seeds * (len(self.stories) or 1)


SUITES: Mapping[str, Suite] = {
    "paper": Suite(
        "The paper's design: 3 exploration levels x 4, 6 or 8 tasks",
        {"exploration_level": ["low", "medium", "high"], "task_level": ["easy", "medium", "hard"]},
        seeds=3,
        own_levels={
            "low": {"density": 0.4, "corridor_width": "1"},
            "medium": {"density": 0.25, "corridor_width": "1-2"},
            "high": {"density": 0.1, "corridor_width": "2-3"},
        },
    ),
    "wide": Suite(
        "5 exploration levels x 5 task levels",
        {"exploration_level": list(EXPLORATION_LEVELS), "task_level": ["easier", "easy", "medium", "hard", "harder"]},
        seeds=10,
    ),
    "small": Suite(
        "Short episodes, each on a task graph of its own",
        {"exploration_level": "low", "task_level": ["easy", "medium"]},
        seeds=30,
    ),
    "layout": Suite(
        "3 densities x 3 corridor widths",
        {"density": [0.05, 0.1, 0.2], "corridor_width": [1, 2, 3], "spacing": 2},
        seeds=10,
    ),
    "semantic": Suite("Everyday tasks with meaningful names", {}, seeds=3, stories=tuple(STORIES)),
    "large": Suite(
        "16 to 128 tasks in deep chains, with decoys",
        {"exploration_level": "higher", "task_level": ["deep-16", "deep-32", "deep-64", "deep-128"]},
        seeds=10,
    ),
}
_CUSTOM = Suite("", {}, seeds=10)


def suite_worlds(
    name: str | None,
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
) -> list[World]:
    """Makes a suite's worlds, with `settings` overriding its own. With no suite, the settings alone are used."""
    return made(suite_drafts(name, settings, seeds, first_seed))


def suite_drafts(
    name: str | None, settings: Mapping[str, Any] | None, seeds: int | None, first_seed: int | None
) -> list[Draft[World]]:
    if name is not None:
        check_choice("suite", name, SUITES)
    suite = _CUSTOM if name is None else SUITES[name]
    count = check_whole("seeds", suite.seeds if seeds is None else seeds, 1, MAX_WORLDS)
    first = check_whole("the first seed", 0 if first_seed is None else first_seed, 0, MAX_SEED - count + 1)
    designs = crossed(suite.settings, settings or {})
    check_limit("worlds", len(designs) * count * (len(suite.stories) or 1), MAX_WORLDS)
    family, numbers = name or "custom", range(first, first + count)
    if suite.stories:
        choices = product(suite.stories, designs)
        return [one for story, design in choices for one in _story_drafts(family, story, design, numbers)]
    return [one for design in designs for one in _drafts(family, suite, design, numbers)]


def _drafts(family: str, suite: Suite, design: Mapping[str, Any], seeds: range) -> list[Draft[World]]:
    levels = suite.own_levels or EXPLORATION_LEVELS
    resolve(design, levels)  # a mistake shows also if none of these worlds is made
    setting = named_by = setting_of(design)
    if suite.own_levels:
        # Its levels share their names with the usual ones, so the density keeps the two apart in a table.
        setting = setting | {"target_density": design.get("density", levels[design["exploration_level"]]["density"])}

    def make(seed: int) -> World:
        world = generate_world(family, design, seed, levels)
        return replace(world, setting=dict(setting)) if suite.own_levels else world

    return [Draft(world_id(family, named_by, seed), setting, partial(make, seed)) for seed in seeds]


def crossed(*layers: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Checks the settings, and gives every combination of their values. A later mapping overrides an earlier one."""
    axes: dict[str, list[Any]] = {}
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise InputError(f"generator settings must map names to values, as in {{'tasks': 8}}, not {layer!r}.")
        for name, given in layer.items():
            pairs = [checked(name, value) for value in (given if isinstance(given, list | tuple | range) else [given])]
            if not pairs:
                raise InputError(f"the generator setting {name} has no values. Give one, or leave it out.")
            axes[pairs[0][0]] = list(dict.fromkeys(value for _, value in pairs))
    check_limit("combinations of generator settings", prod(map(len, axes.values())), MAX_WORLDS)
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def generate_world(
    family: str,
    chosen: Mapping[str, Any],
    seed: int,
    exploration_levels: Levels = EXPLORATION_LEVELS,
    namespace: str = EVALUATION,
) -> World:
    """Generates one world from checked settings and a seed. `family` starts its id, and does not affect its content."""
    graph_settings, layout_settings = resolve(chosen, exploration_levels)
    count, early = graph_settings.tasks, layout_settings.early
    # Separate streams: the graph does not depend on the layout's settings, nor the grid on the graph's shape.
    draws = Draws(namespace, "layout", count, layout_settings.density, seed)
    if early is None:
        grid, start, places = draw_tour(count, layout_settings, draws)
    else:
        grid, start, places = draw_rooms(count, layout_settings.density, draws)
    graph = draw_graph(graph_settings, Draws(namespace, "graph", count, seed))
    order = list(graph.needs) if early is None else finding_order(graph, early, draws)
    tasks = tuple(Task(name, cell, graph.needs[name]) for name, cell in zip(order, places, strict=True))
    setting = setting_of(chosen)
    return World(world_id(family, setting, seed), grid, start, tasks, graph.goal, setting, seed)


def training_world(index: int, **settings: Any) -> World:
    """Generates a grid world to train on.

    Parameters
    ----------
    index
        The world's number, from 0. The same number and settings always give the same world.
    settings
        Generator settings. Successive numbers cycle through any lists. The default is the `wide` suite's settings.

    Returns
    -------
    World
        A grid world in the split "train". No suite, seed or generator setting draws the same random numbers.

    Examples
    --------
    >>> len(misstep.training_world(7, tasks=5).tasks)
    5
    """
    index = check_whole("the number of a training world", index, 0, MAX_SEED)
    designs = crossed(settings or SUITES["wide"].settings)
    world = generate_world("training", designs[index % len(designs)], index, namespace="training")
    return replace(world, split="train")
