"""Makes the worlds of the `semantic` suite: everyday chores, on grids where related tasks lie near each other."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any

from misstep.core.tasks import Needs
from misstep.envs.drafts import Draft
from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.generation.layouts import draw_tour
from misstep.envs.grid.generation.settings import EVALUATION, LayoutSettings, resolve, setting_of, world_id
from misstep.envs.grid.grid import Cell
from misstep.envs.grid.world import Task, World
from misstep.errors import InputError, check_choice

# Each story is a few areas, such as the pantry and the stove. Each area maps its tasks to their prerequisites, where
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


def story_drafts(family: str, story: str, chosen: Mapping[str, Any], seeds: range) -> list[Draft[World]]:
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
