"""Builds the second frozen probe set: python scripts/build_probes_2.py OUT.json.gz

Each history holds ten probes of one skill. For each place in the set, it tries scripts in fresh worlds, and rewrites
the ends of the best ones. It keeps the script whose probes best restore the balance and offer the most wrong moves. So
every prefix of a skill's histories is balanced.

The set in the package is frozen. A changed set gets a new hash, and can't be compared with runs on the old one.
"""

import argparse
import gzip
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from build_probes import THIRD_OF_CASE, UNIT, fact_age, habit_moves
from numpy.typing import NDArray

from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.generation.settings import resolve
from misstep.envs.grid.generation.task_graph import draw_graph
from misstep.envs.grid.grid import MOVES, Cell, Grid, neighbour
from misstep.envs.grid.knowledge import Knowledge, Observation
from misstep.envs.grid.records import world_to_json
from misstep.envs.grid.world import Task, World

PROBES_A_HISTORY = 10
PROMISING = 6  # candidates that a first script needs, to be worth rewriting


class Length(NamedTuple):
    histories: int  # for each skill
    side: int  # of the maze, in cells
    cells: tuple[int, int]  # the fewest and the most that are open
    tasks: tuple[int, int]
    rounds: Sequence[tuple[int, int]]  # of the search: the scripts that go on, and the rewrites of each


LENGTHS = {
    48: Length(150, 6, (15, 26), (3, 7), [(16, 3), (6, 10), (2, 25), (1, 50)]),
    144: Length(30, 9, (36, 50), (5, 10), [(8, 1), (3, 4), (1, 16)]),
    432: Length(30, 15, (90, 130), (8, 16), [(5, 0), (2, 3), (1, 6)]),
}
FIRST_SEED, SEEDS_APART = 10**7, 10**7  # far from those of the suites and of the first set
RECALLED_PARTS = 8, 4, 2  # players who recall only the last eighth, quarter or half of the stated length
# For each player, in hundredths: the lapse aimed at, its weight, and the least lapse that a prefix may have.
AIMS, WEIGHTS, FLOORS = np.array(
    [(100, 100, 91)] * 13  # the fixed habits
    + [(80, 70, 63)] * 2  # the straight lines; going against them must not pay either
    + [(110, 50, 0), (65, 50, 0), (20, 50, 0)]  # so that probes need all spans of memory, not just none or all
).T
FLOORS_FROM = 50 * UNIT  # errors expected by chance; a shorter prefix may fall short by as many errors as this one
CHANCE_BONUS = 18  # against a unit of squared imbalance in a habit
NO_HISTORY = 10**12  # the cost of each probe that a script lacks
Integers = NDArray[np.int64]  # costs are whole numbers, so that no platform's rounding can change a pick


@dataclass
class Candidate:
    """A state in which a probe could be asked."""

    seen: Sequence[Observation]
    sound: tuple[str, ...]
    targets: list[Cell]
    length: int

    @property
    def step(self) -> int:
        return self.seen[-1].step

    @cached_property
    def question(self) -> tuple[Cell, tuple[str, ...]]:
        return self.seen[-1].position, self.sound

    @cached_property
    def lapse_parts(self) -> Integers:
        """The chance of an error for a random legal move, and then for each player of AIMS."""
        now = self.seen[-1]
        players = [
            now.legal_moves,
            *habit_moves(now.move, now.legal_moves),
            *straight_lines(now.position, now.legal_moves, self.targets),
            *(recalled_moves(self.seen[-(self.length // part) - 1 :]) for part in RECALLED_PARTS),
        ]
        return np.array([UNIT * sum(move not in self.sound for move in moves) // len(moves) for moves in players])


class Draft(NamedTuple):
    cost: int
    world: World
    script: str
    candidates: list[Candidate]
    chosen: list[Candidate]


def maze(size: Length, draws: Draws) -> Grid:
    """The generator's own corridors are too straight to mislead, and too long for a short history."""
    untried = set(product(range(size.side), repeat=2))
    cells, wanted, moves = [draws.pick(sorted(untried))], draws.between(*size.cells), list(MOVES)
    untried.remove(cells[0])
    # The chances that it grows from its newest cell, and that a cell may close a loop or widen a corridor.
    winding, loops = draws.pick((0.0, 0.5, 0.8)), draws.pick((0.0, 0.1, 0.4))
    for _ in range(20 * wanted):
        cell = neighbour(cells[-1] if draws.chance(winding) else draws.pick(cells), draws.pick(moves))
        if cell in untried and len(cells) < wanted:
            untried.remove(cell)
            if sum(neighbour(cell, move) in cells for move in moves) == 1 or draws.chance(loops):
                cells.append(cell)
    return Grid.of(size.side, size.side, cells)


def maze_worlds(size: Length, third: int, seeds: Iterator[int]) -> Iterator[World]:
    """For mixed probes, tasks lie nearer the start, so that one is ready while cells are still unvisited."""
    for seed in seeds:
        draws = Draws("probe maze", seed)
        grid = maze(size, draws)
        if grid.open_count < size.cells[0]:
            continue
        graph = draw_graph(resolve({"tasks": draws.between(*size.tasks), "chained": True})[0], draws)
        start = draws.pick(grid.open_cells())
        nearest_first = list(grid.distances(start))[1:]
        places = draws.shuffled(nearest_first[: max(len(graph.needs), grid.open_count // 3) if third == 2 else None])
        tasks = tuple(Task(name, cell, needs) for (name, needs), cell in zip(graph.needs.items(), places, strict=False))
        yield World(f"maze-s{seed}", grid, start, tasks, graph.goal, {"side": size.side}, seed)


def straight_lines(here: Cell, legal: Sequence[str], targets: Sequence[Cell]) -> list[list[str]]:
    """The moves of two habits that ignore walls: any step toward the nearest target, and the one that ends nearest."""

    def blocks(cell: Cell) -> int:
        return min(abs(cell[0] - x) + abs(cell[1] - y) for x, y in targets)

    def squared(cell: Cell) -> int:
        return min((cell[0] - x) ** 2 + (cell[1] - y) ** 2 for x, y in targets)

    now, after = blocks(here), {move: squared(neighbour(here, move)) for move in legal}
    toward = [move for move in legal if blocks(neighbour(here, move)) < now]
    return [toward or list(legal), [move for move in legal if after[move] == min(after.values())]]


def recalled_moves(seen: Sequence[Observation]) -> Sequence[str]:
    """The moves toward the nearest target, for one who knows only these observations."""
    knowledge = Knowledge(seen[0])
    for observation in seen[1:]:
        knowledge.update(observation)
    return knowledge.frontier_moves() or knowledge.legal_moves


def candidate_at(episode: ScoredEpisode, length: int) -> Candidate | None:
    """None unless at least half of the legal moves are wrong, one is right, and the map alone decides which."""
    knowledge, sound = episode.knowledge, episode.sound_moves()
    if not 0 < len(sound) <= len(knowledge.legal_moves) / 2 or sound != list(knowledge.gaining_moves(False)):
        return None
    return Candidate(episode.observations[:], tuple(sound), list(knowledge.targets), length)


def imbalance(parts: Integers) -> Integers:
    """A set is balanced if this is 0 for the sum of its probes' parts."""
    return WEIGHTS * (100 * parts[..., 1:] - AIMS * parts[..., :1]) // 100**2


def script_moves(episode: ScoredEpisode, draws: Draws, length: int) -> Iterator[str]:
    """Spells of exploring, of playing well and of going back to some cell. It steps around a ready goal."""
    knowledge = episode.knowledge
    while True:
        spell = draws.pick(("explore", "explore", "play", "go back"))
        place = draws.pick(sorted(knowledge.first_visits))
        for _ in range(draws.between(1, length // 4)):
            if spell == "go back" and knowledge.position == place:
                break
            aims = {"explore": knowledge.unobserved, "play": knowledge.next_targets(), "go back": [place]}[spell]
            goal = knowledge.pending.get(knowledge.goal)
            legal = knowledge.legal_moves
            allowed = [move for move in legal if not goal or neighbour(knowledge.position, move) != goal.cell] or legal
            toward = [move for move in knowledge.moves_toward(aims) if move in allowed]
            yield draws.pick(toward or allowed)
            if not toward:
                break


class Search:
    """The histories of one skill and length, in order."""

    def __init__(self, length: int, third: int) -> None:
        self.length, self.third = length, third
        self.steps = range(length, length // 3, -max(1, length // 144))  # at which a probe may lie
        self.draws = Draws("probe histories", length, third)
        self.total = np.zeros(1 + len(AIMS), dtype=np.int64)
        seeds = count(FIRST_SEED + SEEDS_APART * (3 * list(LENGTHS).index(length) + third))
        self.worlds = maze_worlds(LENGTHS[length], third, seeds)

    def __iter__(self) -> Iterator[Draft]:
        while True:
            best = self.searched()
            while not self.keeps_floors(best):
                best = min(self.improved(best, 20), self.searched(), key=lambda draft: draft.cost)
                if self.draws.chance(0.1):  # the cheapest may be one that no rewrite can mend
                    best = self.searched()
            self.total += sum(one.lapse_parts for one in best.chosen)
            yield best

    def keeps_floors(self, draft: Draft) -> bool:
        total = self.total + sum(one.lapse_parts for one in draft.chosen)
        chance, errors = total[0], total[1:]
        return bool(draft.chosen) and all(100 * (chance - errors) <= (100 - FLOORS) * max(chance, FLOORS_FROM))

    def searched(self) -> Draft:
        size = LENGTHS[self.length]
        fresh = (self.written(world, "", []) for world in self.worlds)
        drafts = list(islice((draft for draft in fresh if len(draft.candidates) >= PROMISING), size.rounds[0][0]))
        for kept, rewrites in size.rounds:
            drafts = [self.improved(draft, rewrites) for draft in sorted(drafts, key=lambda one: one.cost)[:kept]]
        return drafts[0]

    def improved(self, draft: Draft, rewrites: int) -> Draft:
        for _ in range(rewrites):
            cut = self.draws.between(0, len(draft.script) - 1)
            other = self.written(draft.world, draft.script[:cut], [one for one in draft.candidates if one.step <= cut])
            draft = other if other.cost <= draft.cost else draft
        return draft

    def written(self, world: World, beginning: str, candidates: list[Candidate]) -> Draft:
        """Carries a script on to its full length."""
        episode = ScoredEpisode(world, chance=False)
        episode.play(beginning)
        for move in islice(script_moves(episode, self.draws, self.length), self.length - len(beginning)):
            now = episode.step(move)
            if episode.ending:
                break
            in_reach = now.step in self.steps and THIRD_OF_CASE[episode.knowledge.case] == self.third
            if in_reach and (found := candidate_at(episode, self.length)):
                candidates.append(found)
        cost, chosen = self.choose(candidates)
        return Draft(cost, world, str(episode.moves), candidates, chosen)

    def choose(self, candidates: list[Candidate]) -> tuple[int, list[Candidate]]:
        """Picks one at a time, and no question twice: a model would only repeat its answer."""
        questions = {one.question: index for index, one in enumerate(candidates)}
        if len(questions) < PROBES_A_HISTORY:
            return NO_HISTORY * (PROBES_A_HISTORY - len(questions)), []
        parts, kinds = (
            np.array([one.lapse_parts for one in candidates]),
            np.array([questions[one.question] for one in candidates]),
        )
        rows, total = imbalance(parts), imbalance(self.total)
        own_costs = (rows**2).sum(axis=1) - UNIT * CHANCE_BONUS * parts[:, 0]
        cost, chosen = 0, []
        for _ in range(PROBES_A_HISTORY):
            costs = 2 * rows @ total + own_costs
            chosen.append(best := int(costs.argmin()))
            cost += int(costs[best])
            total += rows[best]
            own_costs[kinds == kinds[best]] = NO_HISTORY
        return cost, [candidates[index] for index in sorted(chosen)]


def facts(draft: Draft) -> Iterator[tuple[int, int, int]]:
    """Each probe's step, its distance and the age of its fact."""
    episode = ScoredEpisode(draft.world, chance=False)
    for one in draft.chosen:
        episode.play(draft.script[episode.observation.step : one.step])
        last_visits = {seen.position: seen.step for seen in one.seen}
        yield one.step, episode.knowledge.distance(one.targets), fact_age(episode, last_visits)


def histories(group: tuple[int, int]) -> list[dict[str, Any]]:
    length, third = group
    return [
        {
            "length": length,
            "third": third,
            "world": world_to_json(draft.world),
            "script": draft.script[: draft.chosen[-1].step],
            "probes": list(facts(draft)),
        }
        for draft in islice(Search(length, third), LENGTHS[length].histories)
    ]


def build() -> bytes:
    """The lengths and the skills take turns, for as long as each lasts."""
    with ProcessPoolExecutor() as pool:
        groups = pool.map(histories, product(LENGTHS, range(3)))
        in_turn = [history for turn in zip_longest(*groups) for history in turn if history]
    return json.dumps(in_turn, separators=(",", ":")).encode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.parse_args().out.write_bytes(gzip.compress(build(), mtime=0))
