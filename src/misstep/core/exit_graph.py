"""A directed graph of the known exits, with searches for distances and routes."""

from collections import deque
from collections.abc import Container, Iterator, Mapping

Exits = Mapping[str, str | None]
NO_EXITS: Exits = {}


class ExitGraph:
    """Places and their exits. Once the distances to a place are asked for, they are updated as exits are added."""

    def __init__(self) -> None:
        self.exits: dict[str, Exits] = {}
        self.searched = 0  # how many places the forward searches have visited
        self._entrances: dict[str, set[str]] = {}
        self._distances: dict[str, dict[str, int]] = {}

    def exits_of(self, place: str) -> Exits:
        return self.exits.get(place, NO_EXITS)

    def is_entered(self, place: str) -> bool:
        return bool(self._entrances.get(place))

    def set_exits(self, place: str, exits: Exits) -> set[str]:
        """Replaces a place's exits, and returns the places that gained or lost an entrance."""
        old = {far for far in self.exits_of(place).values() if far is not None}
        new = {far for far in exits.values() if far is not None}
        self.exits[place] = exits
        for far in old - new:
            self._entrances[far].remove(place)
            self._distances = {
                target: steps
                for target, steps in self._distances.items()
                if far not in steps or steps[far] + 1 != steps[place]
            }
        for far in new - old:
            self._entrances.setdefault(far, set()).add(place)
            for steps in self._distances.values():
                if far in steps and (place not in steps or steps[far] + 1 < steps[place]):
                    steps[place] = steps[far] + 1
                    self._spread(steps, place)
        return old ^ new

    def distances_to(self, target: str) -> Mapping[str, int]:
        """The distance to the target from each place that has a known way to it."""
        steps = self._distances.get(target)
        if steps is None:
            steps = self._distances[target] = {target: 0}
            self._spread(steps, target)
        return steps

    def keep_distances(self, targets: Container[str | None]) -> None:
        if self._distances:
            self._distances = {target: steps for target, steps in self._distances.items() if target in targets}

    def reach(self, start: str) -> Iterator[tuple[str, int]]:
        """Each place that a known way leads to, with its distance, nearest first."""
        seen, front, distance = {start}, [start], 0
        while front:
            for place in front:
                yield place, distance
            front, distance = self._advance(front, seen), distance + 1

    def distance(self, start: str, ends: Container[str]) -> int | None:
        return next((steps for place, steps in self.reach(start) if place in ends), None)

    def route(self, start: str, targets: Container[str]) -> dict[str, str]:
        """The action to take at each place on a shortest way to the nearest target other than the start."""
        came_by: dict[str, tuple[str, str]] = {}
        queue = deque([start])
        while queue:
            place = queue.popleft()
            for action, far in self.exits_of(place).items():
                if far is None or far == start or far in came_by:
                    continue
                came_by[far] = place, action
                queue.append(far)
                if far in targets:
                    route = {}
                    while far != start:
                        far, action = came_by[far]
                        route[far] = action
                    return route
        return {}

    def is_closer_to_any(self, here: str, there: str, targets: set[str]) -> bool:
        """Whether any target is strictly closer to `there` than to `here`. One search spreads from both at once."""
        seen, from_here, from_there = {here, there}, [here], [there]
        unclaimed = len(targets)
        while from_there:
            if not targets.isdisjoint(from_there):
                return True
            unclaimed -= len(targets.intersection(from_here))
            if not unclaimed:
                break
            from_here = self._advance(from_here, seen)  # first, so that it wins a tie
            from_there = self._advance(from_there, seen)
        return False

    def _advance(self, front: list[str], seen: set[str]) -> list[str]:
        self.searched += len(front)
        beyond, exits = [], self.exits
        for place in front:
            for far in exits.get(place, NO_EXITS).values():
                if far is not None and far not in seen:
                    seen.add(far)
                    beyond.append(far)
        return beyond

    def _spread(self, steps: dict[str, int], start: str) -> None:
        queue = [start]
        for place in queue:
            further = steps[place] + 1
            for before in self._entrances.get(place, ()):
                if steps.get(before, further + 1) > further:
                    steps[before] = further
                    queue.append(before)
