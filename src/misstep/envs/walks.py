"""An episode that was played elsewhere, ready to be scored."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from misstep.core.fields import label
from misstep.core.protocols import Moves, World

DEFAULT_AGENT = "agent"
OUTCOME_FIELDS = ("recorded_success", "success", "won")
_MOVERS = re.compile(r"[AH]*")


class Walk(NamedTuple):
    place: str  # in its file
    world: World
    moves: Moves
    fields: Mapping[str, Any]  # passed through to its row
    cautions: tuple[str, ...] = ()  # each is shown once, however many walks have it
    file: str | None = None

    @property
    def movers(self) -> str:
        """Who made each move, if the walk is an exported episode in which an assistant made some."""
        movers = self.fields.get("movers")
        fits = isinstance(movers, str) and len(movers) == len(self.moves) and _MOVERS.fullmatch(movers)
        return str(movers) if fits and "H" in str(movers) else ""


def agent_of(fields: Mapping[str, Any]) -> str:
    """An exported row's condition is its agent with the factors that vary, and keeps those apart."""
    agent, condition = fields.get("agent"), fields.get("condition")
    if isinstance(condition, str) and condition.startswith(f"{agent} ["):
        return label(condition, "condition")
    return DEFAULT_AGENT if agent is None else label(str(agent) if type(agent) is int else agent, "agent").strip()


def claimed_success(fields: Mapping[str, Any]) -> bool | None:
    """The outcome that a walk's harness recorded, if any."""
    claims = (fields.get(name) for name in OUTCOME_FIELDS)
    return next((bool(claim) for claim in claims if claim in (True, False)), None)
