"""Minigrid's actions, by name and by number."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from misstep.core.protocols import Moves
from misstep.core.scene import Scene
from misstep.errors import InputError, unknown
from misstep.limits import MAX_STEPS, check_limit

if TYPE_CHECKING:
    from misstep.envs.scenes.world import SceneWorld

ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle", "done")  # in the order of their numbers
LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = ACTIONS
_NAMES = {action: action for action in ACTIONS} | {
    "turnleft": LEFT,
    "turnright": RIGHT,
    "goforward": FORWARD,
    "moveforward": FORWARD,
}


def action_named(text: str | None) -> str | None:
    """Also reads the names that text harnesses use, such as "turn left" and "Pick_Up"."""
    return text and (_NAMES.get(text) or _NAMES.get(re.sub(r"[\s_-]", "", text.lower())))


def action_played(scene: Scene) -> str | None:
    """The scene's own action, unless another harness played its default in place of a reply that named none."""
    return (scene.view or {}).get("default") or action_named(scene.action)


def action_numbered(number: object) -> str:
    if isinstance(number, bool) or not isinstance(number, Integral) or not 0 <= int(number) < len(ACTIONS):
        numbers = ", ".join(f"{index} ({action})" for index, action in enumerate(ACTIONS))
        raise InputError(f"the action {repr(number)[:200]} is none of {numbers}.")
    return ACTIONS[int(number)]


def recorded_actions(world: "SceneWorld", record: Mapping[str, Any]) -> Moves:
    """The actions of a walk, once its mission, if it has one, shows that it was made in this world."""
    recorded, mission = record.get("mission"), world.definition["mission"]
    if isinstance(recorded, str) and recorded.lower().strip(". \n") != mission:
        raise InputError(
            f"its mission is {recorded[:200]!r}, but that of {world.id!r} is {mission!r}, so it was played in another "
            "game. Check the level, the seed, --set and Minigrid's version."
        )
    given = record.get("actions", record.get("moves"))
    if not isinstance(given, list | tuple):
        raise InputError('the walk needs actions: a list of names or numbers, such as ["left", "forward"] or [0, 2].')
    check_limit("steps", len(given), MAX_STEPS)
    actions: list[str | None] = []
    try:
        for one in given:
            actions.append(recorded_action(one, exported="world_hash" in record))
    except InputError as error:
        raise InputError(f"step {len(actions) + 1}: {error}") from None
    return actions


def recorded_action(given: object, exported: bool) -> str | None:
    """In misstep an unknown name does nothing. Other harnesses play some action in its place, so theirs is refused."""
    if not isinstance(given, str):
        return None if given is None else action_numbered(given)
    if re.fullmatch("[0-9]", given.strip()) and not exported:
        return action_numbered(int(given))
    if (action := action_named(given)) or exported:
        return action or given
    raise InputError(f"{unknown('action', given, ACTIONS)} Write the action that was played, or null for none.")
