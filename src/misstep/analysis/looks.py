"""Says at which sizes a run that may stop early is tested (a "look"), and how strict each test must be.

These are repeated confidence intervals (Jennison and Turnbull, 1989), with no last look: together, the intervals at
all sizes miss the truth no more often than one interval of a fixed plan. So a run can stop, resume or grow at will.
A size is a number of draws, and a draw is one repeat of one world, with all of that world's probes.
"""

from collections.abc import Iterator
from itertools import count

ALPHA = 0.05
RULE_FIELD = "until_decided"  # in a row, the metric that its run could stop on
FIRST_LOOK = 6
_ROUND_NUMBERS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)  # so that most plans end on a look

# With these constants, the chance of an error at any size is at most ALPHA. `benchmarks/stopping.py` checks that.
_FIRST_LEVEL = 0.008
_DECAY = 0.4
_BETWEEN_LOOKS = 0.25
_STRICTER = 1.15  # rarer errors repeat less from look to look, so a tenth of ALPHA needs less than a tenth of a level


def looks() -> Iterator[int]:
    yield from (FIRST_LOOK, 8)
    for power in count():
        yield from (size * 10**power for size in _ROUND_NUMBERS)


def look_after(draws: int) -> int:
    return next(size for size in looks() if size > draws)


def level(alpha: float, draws: int | None) -> float:
    """The significance level of a test after `draws` (None for a fixed plan), so that all looks keep to `alpha`."""
    if draws is None:
        return alpha
    share = 1 if look_after(draws - 1) == draws else _BETWEEN_LOOKS
    return float(_FIRST_LEVEL * share * (FIRST_LOOK / draws) ** _DECAY * (alpha / ALPHA) ** _STRICTER)


def over_all_looks(p_value: float, draws: int | None) -> float:
    """Converts the p-value of one look into one that holds over all looks. It is the inverse of `level`."""
    if draws is None:
        return p_value
    return min(1.0, ALPHA * float((p_value / level(ALPHA, draws)) ** (1 / _STRICTER)))
