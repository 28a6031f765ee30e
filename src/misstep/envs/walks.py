"""A walk is an episode that was played elsewhere, and is ready to be scored. This module also reads its fields."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from misstep.core.fields import label, of_kind, wrong
from misstep.core.logged_episode import ToolCall
from misstep.core.protocols import AnyWorld, Moves
from misstep.core.row import pairing_columns
from misstep.errors import InputError
from misstep.limits import MAX_STEPS, check_limit

OUTCOME_FIELDS = ("recorded_success", "success", "won")
_hash_of = lru_cache(4096)(lambda world: pairing_columns(world)["world_hash"])


class Walk(NamedTuple):
    place: str  # where it is in its file
    world: AnyWorld
    moves: Moves
    fields: Mapping[str, Any]  # these are copied to its row
    cautions: tuple[str, ...] = ()  # each is shown once, however many walks have it
    file: str | None = None

    @property
    def movers(self) -> str:
        """Who made each move, if the walk is an exported episode in which an assistant made some."""
        movers = str(self.fields.get("movers"))
        return movers if "H" in movers and len(movers) == len(self.moves) and not movers.strip("AH") else ""


def agent_of(fields: Mapping[str, Any]) -> str:
    """Gives a walk's agent. For an exported row it is the condition, so that two conditions are not pooled."""
    agent, condition = fields.get("agent"), fields.get("condition")
    if isinstance(condition, str) and condition.startswith(f"{agent} ["):
        return label(condition, "condition")
    return "agent" if agent is None else label(str(agent) if type(agent) is int else agent, "agent").strip()


def claimed_success(fields: Mapping[str, Any]) -> bool | None:
    """Gives the outcome that a walk's harness recorded, if it recorded one."""
    claims = (fields.get(name) for name in OUTCOME_FIELDS)
    return next((bool(claim) for claim in claims if claim in (True, False)), None)


def check_world_hash(record: Mapping[str, Any], world: AnyWorld) -> None:
    made_on = str(record.get("world_hash"))
    if re.fullmatch("[0-9a-f]{16}", made_on) and made_on != _hash_of(world):
        raise InputError(
            f"its world_hash says that it was made on another world with the id {world.id!r}. "
            "Name the worlds that it was made on, or remove that field."
        )


def seed_of(record: Mapping[str, Any]) -> int:
    """Reads a walk's seed from its `seed` field, or else from the end of a world id that misstep made."""
    seed = record.get("seed")
    if seed is None and (named := re.search(r"-s([0-9]{1,18})$", str(record.get("world_id")))):
        seed = named[1]
    if seed is None:
        raise InputError("the walk needs the seed that its world was started from.")
    return int(seed) if isinstance(seed, str) and re.fullmatch("[0-9]{1,18}", seed) else of_kind(seed, int, "seed")


def logged_action(call: ToolCall) -> object:
    """Gives the action of a logged call. With tools, it is the call's only argument, or else the tool's name."""
    if not isinstance(call.arguments, Mapping):
        return call.arguments
    return next(iter(call.arguments.values())) if len(call.arguments) == 1 else call.tool


def actions_of(record: Mapping[str, Any]) -> Moves:
    actions = record.get("actions", record.get("moves"))
    if not isinstance(actions, list | tuple):
        raise InputError("the walk needs actions (or moves): a list of text, with null for a reply that named none.")
    check_limit("steps", len(actions), MAX_STEPS)
    for number, action in enumerate(actions, 1):
        if not isinstance(action, str | None):
            raise wrong(f"action {number}", "text", action)
    return [action if action and action.strip() else None for action in actions]
