"""Makes Minigrid's games and their worlds, and refuses levels whose rules misstep does not model."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import count
from typing import Any

from misstep.core import fields
from misstep.core.row import setting_name
from misstep.envs.minigrid.board import RADIUS
from misstep.envs.minigrid.knowledge import instructions_of
from misstep.envs.minigrid.scenes import THINGS
from misstep.envs.minigrid.wording import rules_of
from misstep.envs.scenes.world import SceneWorld
from misstep.errors import InputError, check_choice, missing_extra, unknown
from misstep.io.json_text import digest
from misstep.plugins.specs import import_users_module

FAMILIES = ("Empty", "FourRooms", "DoorKey", "MultiRoom", "KeyCorridor", "ObstructedMaze")
_MODELLED = re.compile(rf"BabyAI-(?!.*Debug).*|MiniGrid-(?:{'|'.join(FAMILIES)}).*")
_UNMODELLED = {
    "Lava|DistShift": "has lava",
    "Dynamic-Obstacles": "has obstacles that move",
    "Debug|Fetch|GoToDoor|GoToObject|Memory|PutNear|RedBlueDoors": "ends at a wrong choice",
}
SETTINGS = ("agent_view_size", "max_steps", "num_cols", "num_dists", "num_rows", "room_size", "size")
_PREFIXES = ("BabyAI-", "MiniGrid-")
_MODELLED_STEPS = (  # the modules whose `step` a user's level may inherit
    "minigrid.minigrid_env",
    "minigrid.envs.babyai.core.roomgrid_level",
    "minigrid.envs.keycorridor",
    "minigrid.envs.obstructedmaze",
)
_MOST_DRAWS = 1_000_000


def import_minigrid() -> None:
    try:
        verifier = import_module("minigrid.envs.babyai.core.verifier")
    except ImportError:
        raise missing_extra("minigrid", "Playing Minigrid or BabyAI") from None
    if "MiniGrid-Empty-5x5-v0" not in import_module("gymnasium").registry:  # importing Minigrid 2 registers nothing
        import_module("minigrid").register_minigrid_envs()
    if verifier.use_done_actions:
        raise InputError("BABYAI_DONE_ACTIONS is set, which makes levels end in a way that is not modelled. Unset it.")


def check_level(level: str) -> None:
    if _MODELLED.fullmatch(level):
        return
    mechanic = next((words for names, words in _UNMODELLED.items() if re.search(names, level)), "has rules of its own")
    raise InputError(
        f"{level} {mechanic}, which misstep does not model, so its steps would be judged wrongly. "
        f"It judges the BabyAI levels but for the Debug ones, and Minigrid's {', '.join(FAMILIES)}."
    )


def new_game(level: str, settings: Mapping[str, Any], seed: int) -> Any:
    """Makes Minigrid's environment, with no wrapper. As in Gymnasium, `my.module:Level-v0` imports the module first.

    Some levels draw their kind of mission when they are made, before `reset`. `seed` decides that draw.
    """
    import_minigrid()
    from gymnasium.envs.registration import load_env_creator, registry
    from gymnasium.utils.seeding import np_random

    module, _, name = level.rpartition(":")
    if not name:
        raise InputError("name a level, as in --env minigrid:BabyAI-GoTo-v0.")
    if module:
        import_users_module(module, level)
    if name not in registry or str(registry[name].entry_point).startswith("gymnasium."):
        raise InputError(
            f"{unknown('Minigrid level', name, filter(_MODELLED.fullmatch, registry))} "
            f"If a module of yours registers it, name that too: --env minigrid:my.module:{name}."
        )
    spec = registry[name]
    creator: Any = spec.entry_point if callable(spec.entry_point) else load_env_creator(str(spec.entry_point))
    is_minigrids_own = getattr(creator, "__module__", "").startswith("minigrid.") and name.startswith(_PREFIXES)
    if is_minigrids_own:
        check_level(name)
    # BabyAI prints each layout that it rejects. Redirecting stdout would swallow other threads' output too.
    vars(import_module("minigrid.envs.babyai.core.roomgrid_level"))["print"] = lambda *words: None
    if isinstance(creator, type):
        game: Any = object.__new__(creator)
        game.np_random = np_random(seed)[0]
        game.__init__(**{**spec.kwargs, **settings})
    else:
        game = creator(**{**spec.kwargs, **settings})
    if not is_minigrids_own and type(game).step.__module__ not in _MODELLED_STEPS:
        raise InputError(f"{name} has a step method with rules that misstep does not model, so it cannot be judged.")
    return game


def started_game(level: str, settings: Mapping[str, Any], seed: int, draw: int) -> Any:
    """Makes a game with the seed `draw`, resets it with `seed`, and checks that misstep can judge it."""
    try:
        game = new_game(level, settings, draw)
        check_size(game)
        _limit_draws(game)
        game.reset(seed=seed)
    except InputError:
        raise
    except Exception as error:
        given = f" and {setting_name(settings)}" if settings else ""
        raise InputError(f"Minigrid cannot make {level} with seed {seed}{given}: {error!r}.") from error
    others = {thing.type for thing in game.grid.grid if thing is not None} - {thing.kind for thing in THINGS.values()}
    if others or getattr(getattr(game, "instrs", None), "strict", False):
        mechanic = f"has {min(others)}" if others else "ends at a wrong choice"
        raise InputError(f"{level} {mechanic}, which misstep does not model, so its steps would be judged wrongly.")
    return game


def hides_things_in_boxes(level: str) -> bool:
    return bool(re.search("ObstructedMaze|KeyInBox", level))


def check_settings(settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        check_choice("setting of a Minigrid level", name, SETTINGS)
        least = 0 if name == "num_dists" else 1
        if type(value) is not int or value < least:
            raise fields.wrong(name, f"a whole number, {least} or more", value)


def minigrid_worlds(level: str, settings: Mapping[str, Any], seeds: Sequence[int]) -> list[SceneWorld]:
    check_settings(settings)
    return [world_of(started_game(level, settings, seed, seed), level, settings, seed) for seed in seeds]


def _limit_draws(game: Any) -> None:
    """Limits the game's random draws, since Minigrid would try for ever if the things do not fit into the rooms."""
    draw, drawn = game._rand_int, count()

    def limited(low: int, high: int) -> Any:
        if next(drawn) > _MOST_DRAWS:
            raise TimeoutError("no layout fits. Give it fewer things, larger rooms or other seeds")
        return draw(low, high)

    game._rand_int = limited


def check_size(game: Any) -> None:
    side, most = max(game.width, game.height), RADIUS + 3 - game.agent_view_size
    if side > most:
        raise InputError(f"this grid is {side} cells across, and with its view misstep judges at most {most}.")


def world_of(game: Any, level: str, settings: Mapping[str, Any], seed: int | None) -> SceneWorld:
    """Gives the world of a game that has just been reset. Seeds that give the same game form one cluster."""
    hidden = [thing.contains.encode() for thing in game.grid.grid if thing is not None and thing.contains]
    layout = digest([game.hash(), hidden, game.mission])[:12]
    stem = "-".join([level.rpartition(":")[2], *(f"{name}={value}" for name, value in sorted(settings.items()))])
    return SceneWorld(
        f"{stem}-{layout if seed is None else f's{seed}'}",
        f"minigrid:{level}",
        rules_of(game.agent_view_size, hasattr(game, "instrs"), hides_things_in_boxes(level)),
        {"settings": dict(settings), "mission": game.mission, "layout": layout},
        seed,
        dict(settings),
        int(game.max_steps),
        task_count=len(instructions_of(game.mission)),
        cluster=layout,
    )
