"""The column that names the move with which an episode was lost."""

from misstep.core.columns import Column
from misstep.core.endings import LOST

COLUMN = Column(
    name="losing_move",
    type=str | None,
    meaning="The move that lost the game, if one did.",
    measure=lambda row, observations: observations[-1].move if row["terminated_reason"] == LOST else None,
)
