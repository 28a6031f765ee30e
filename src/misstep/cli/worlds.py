"""The commands that look at worlds and environments: worlds and check."""

import logging
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import misstep
from misstep.cli.options import WorldOptions, take_back_one
from misstep.cli.output import print_json_lines, print_table
from misstep.errors import InputError
from misstep.io.text import count, printable

if TYPE_CHECKING:
    from misstep.envs.grid.world import World

_STYLES = {
    "wall": "bright_black on bright_black",
    "faint": "dim",
    "start": "bold green",
    "task": "bold cyan",
    "decoy": "magenta",
    "goal": "bold yellow",
}
_log = logging.getLogger("misstep")


def worlds(
    *,
    options: WorldOptions = WorldOptions(),
    out: str | None = None,
    draw: bool = False,
    json: bool = False,
) -> None:
    """Generate, write or draw worlds. With no flags, list the suites.

    $ misstep worlds --suite small --draw
    $ misstep worlds --set tasks=12 density=0.05,0.1 --seeds 5 --out worlds.jsonl

    Parameters
    ----------
    draw
        Draw the first world with its task graph, or each one that --world names.
    json
        Print the worlds as JSON Lines, which --worlds reads.
    """
    from misstep.envs.selection import only_grids
    from misstep.envs.world_files import world_record

    if out == "-":
        out, json = None, True
    if draw and json:
        raise InputError("--draw and --json both use standard output. Leave one out.")
    if not (options.keywords() or out or draw or json):
        _print_suites()
        return
    found = misstep.worlds(**options.keywords(), out=out)
    if out is not None:
        _log.info("Wrote %s to %s", count(len(found), "world"), out)
    if json:
        print_json_lines(map(world_record, found))
    elif draw:
        for index, world in enumerate(only_grids(found if options.ids else found[:1], "--draw")):
            _draw(world, gap=index > 0)
        if len(found) > 1 and not options.ids:
            _log.info("This is the first of %s. Choose another with --world ID.", count(len(found), "world"))
    elif out is None and all(world.env == "grid" for world in found):
        _print_worlds(found)
    elif out is None:
        rows = [(world.id, world.env, str(world.budget())) for world in found]
        print_table(["world", "environment", "budget"], rows, f"{count(len(found), 'world')}.", left=2)


def _print_suites() -> None:
    from misstep.envs.grid.generation.settings import SETTING_NAMES
    from misstep.envs.grid.generation.suites import SUITES

    rows = [(name, suite.about, str(suite.size)) for name, suite in SUITES.items()]
    caption = f"List one with --suite NAME. Settings for --set: {', '.join(SETTING_NAMES)}."
    print_table(["suite", "content", "worlds"], rows, caption, left=2)


def _print_worlds(found: Sequence["World"]) -> None:
    rows = [
        (w.id, w.graph_id, f"{w.grid.width}x{w.grid.height}", *map(str, (w.grid.open_count, len(w.tasks), w.budget())))
        for w in found
    ]
    graphs = count(len({world.graph_id for world in found}), "task graph")
    caption = f"{count(len(found), 'world')} on {graphs}. See one with --draw --world ID."
    print_table(["world", "graph", "grid", "open cells", "tasks", "budget"], rows, caption, left=2)


def _draw(world: "World", gap: bool) -> None:
    from rich.console import Console
    from rich.text import Text

    from misstep.envs.grid.drawing import Piece, draw_world

    lines = [[Piece("")]] * gap + draw_world(world)
    console = Console(soft_wrap=True, file=sys.stdout)
    for line in lines:
        text = Text.assemble(*((printable(piece.text), _STYLES.get(piece.role, "")) for piece in line))
        text.rstrip()
        console.print(text)


def check(env: str | None = None, /, *, worlds: WorldOptions = WorldOptions()) -> int:
    """Play an environment with scripted moves, and list the usual mistakes. Exits 1 if it finds one.

    $ misstep check my.module:MyEnv

    Parameters
    ----------
    env
        Your class, as my.module:MyEnv.
    """
    from misstep.envs.checker import check_worlds
    from misstep.envs.selection import select_worlds

    env = take_back_one(env, lambda word: ":" in word.partition("=")[0], worlds.settings)
    selection = worlds.keywords()
    if env:
        selection["env"] = env
    if selection.keys().isdisjoint({"env", "worlds"}):
        raise InputError("name the environment, as in: misstep check my.module:MyEnv")
    if "env" in selection:
        selection.setdefault("seeds", 3)
    found = select_worlds(**selection)
    mistakes = check_worlds(found)
    for mistake in mistakes:
        print(f"- {printable(mistake)}")
    print(f"{count(len(mistakes), 'mistake') if mistakes else 'No mistakes'} found in {count(len(found), 'world')}.")
    return 1 if mistakes else 0
