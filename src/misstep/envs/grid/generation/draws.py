"""Random choices that are the same on every platform and Python version."""

import random
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

from misstep.io.json_text import digest

T = TypeVar("T")


class Draws:
    """A stream of random choices, seeded by a key. It uses only `random()`, which is stable across Python versions."""

    def __init__(self, *key: object) -> None:
        self.fraction = random.Random(int(digest(key), 16)).random

    def chance(self, probability: float) -> bool:
        return self.fraction() < probability

    def between(self, low: int, high: int) -> int:
        """Draws a whole number from `low` to `high`, both included."""
        return low + int(self.fraction() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.fraction() * len(items))]

    def weighted(self, weights: Iterable[float]) -> int:
        """Draws an index with the given weights. It avoids `sum`, whose rounding changed in Python 3.12."""
        totals = list(accumulate(weights))
        return min(bisect_right(totals, self.fraction() * totals[-1]), len(totals) - 1)

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self.fraction())
