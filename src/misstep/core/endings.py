"""The reasons for which an episode ends, and the budget of steps after which it must."""

import math
from fractions import Fraction

from misstep.errors import InputError
from misstep.limits import MAX_STEPS, check_limit

GOAL_ACTIVATED = "goal_activated"
BUDGET_EXHAUSTED = "budget_exhausted"
LOST = "lost"  # the environment ended it in failure
MOVES_ENDED = "moves_ended"
CONTEXT_OVERFLOW = "context_overflow"
OUTPUT_LIMIT = "output_limit"
ABANDONED = "abandoned"
INTERRUPTED = "interrupted"  # the only ending that is left out of the rates, and can be resumed

DEFAULT_MULTIPLIER = 3


def steps_allowed(world_id: str, size: int, own_budget: int | None, multiplier: float | None) -> int:
    """A world's budget: the multiplier times its size. Without a multiplier, its own budget or 3 times its size."""
    if multiplier is None and own_budget is not None:
        steps = own_budget
    else:
        multiplier = DEFAULT_MULTIPLIER if multiplier is None else multiplier
        if not 0 < multiplier < math.inf:
            raise InputError(f"the budget multiplier must be a number above 0, not {multiplier}.")
        # In floats, 0.29 * 100 falls just short of 29.
        exact = multiplier if type(multiplier) is int else Fraction(str(multiplier))
        steps = math.floor(exact * size)
    check_limit(f"steps in the budget of world {world_id!r}", steps, MAX_STEPS)
    return steps
