"""The stale score, which measures how much a walk has repeated itself since its last progress."""

from collections.abc import Mapping


class StaleScore:
    """Keeps the score c + e + n of a segment, which is a sequence of numbered states. Each step takes constant time.

    c counts the cycles that were closed, e the uses of each undirected edge after its second, and n the visits to each
    state after its second. So A B C B A scores 0, A B C D A scores 1, and A B C B A B C scores 3.
    """

    __slots__ = ("_crossings", "_uses", "c", "e", "last", "n")

    def __init__(self) -> None:
        self._uses: dict[int, int] = {}
        self._crossings: dict[tuple[int, int], int] = {}
        self.last: int | None = None
        self.c = self.e = self.n = 0

    @property
    def total(self) -> int:
        return self.c + self.e + self.n

    def reset(self) -> None:
        """Empties the segment."""
        self._uses.clear()
        self._crossings.clear()
        self.last = None
        self.c = self.e = self.n = 0

    def not_rising(self, options: Mapping[str, int]) -> list[str]:
        """The names of the options whose state could be added next without raising the score."""
        last, names = self.last, []
        for name, state in options.items():
            uses = self._uses.get(state)
            if (
                uses is None
                or last is None
                or (uses == 1 and self._crossings.get((last, state) if last < state else (state, last)) == 1)
            ):
                names.append(name)
        return names

    def add(self, state: int) -> bool:
        """Adds a state to the segment, and returns whether that raised the score."""
        last, self.last = self.last, state
        uses = self._uses[state] = self._uses.get(state, 0) + 1
        if last is None:
            return False
        edge = (last, state) if last < state else (state, last)
        if uses == 1:
            self._crossings[edge] = 1
            return False
        crossings = self._crossings[edge] = self._crossings.get(edge, 0) + 1
        if crossings == 1:
            self.c += 1
        elif crossings > 2:
            self.e += 1
        if uses > 2:
            self.n += 1
            return True
        return crossings != 2
