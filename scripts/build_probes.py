"""Builds the first frozen probe set: python scripts/build_probes.py OUT.json.gz

It walks many worlds with error-prone agents, keeps the states that make a fair question, and then picks probes one
at a time, each time the one that best restores the balance. So every prefix of the set is balanced.

The set in the package is frozen. A changed set gets a new hash, and can't be compared with runs on the old one.
"""

import argparse
import gzip
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from misstep.agents.protocol import History
from misstep.agents.scripted import Noisy, Sweep
from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.generation.draws import Draws
from misstep.envs.grid.generation.suites import SUITES, crossed, suite_worlds
from misstep.envs.grid.grid import MOVES, Cell, neighbour
from misstep.envs.grid.records import world_to_json
from misstep.envs.grid.world import World

PROBES, WORLDS = 9000, 3000
FIRST_SEED = 100_000  # far from the seeds of `wide` itself
WALKS = 12  # in each world; a walk gives one probe at most
SHORTEST, LONGEST = 4, 80  # steps of history; the longest fits a context of 8,192 tokens
THIRD_OF_CASE = {1: 0, 2: 1, 3: 1, 4: 2}
# The upper ends of the first three of four bins. Each bin gets a quarter of each third.
DISTANCE_BINS, LENGTH_BINS = (1, 2, 4), (16, 32, 48)
AGE_BINS = (3, 7, 15), (7, 15, 31), (3, 7, 15)  # by third: a task is seldom ready within 3 steps of being found
LEFT_OF = {"up": "left", "left": "down", "down": "right", "right": "up"}

MOST_OF_A_KIND = 1500  # candidates kept for each combination of case and bins, so that rare kinds get looked at
SHORTLIST = 4000  # candidates weighed for each pick
# What a pick weighs, against a unit of squared imbalance in a habit.
BIN_WEIGHT, HABIT_BY_AGE_WEIGHT, CHANCE_BONUS, REUSE_PENALTY = 0.7, 0.5, 6.0, 4.0
UNIT = 240  # costs are whole numbers, so that no platform's rounding can change a pick


class Candidate(NamedTuple):
    world: int
    walk: int
    script: str
    case: int
    distance: int
    age: int
    chance: float
    habits: tuple[float, ...]  # each habit's chance of an error, less that of a random legal move

    @property
    def bins(self) -> tuple[int, ...]:
        ends = DISTANCE_BINS, LENGTH_BINS, AGE_BINS[THIRD_OF_CASE[self.case]]
        return tuple(map(bisect_left, ends, (self.distance, len(self.script), self.age)))


def make_worlds(count: int) -> list[World]:
    """The settings of `wide` in turn. Each world has its own seed, and so its own task graph."""
    designs = crossed(SUITES["wide"].settings)
    return [suite_worlds("wide", designs[index % len(designs)], 1, FIRST_SEED + index)[0] for index in range(count)]


def habit_moves(last: str, legal: tuple[str, ...]) -> list[list[str]]:
    """For each fixed habit, the moves among which it picks at random."""
    left = LEFT_OF[last]
    back = LEFT_OF[left]
    right = LEFT_OF[back]
    wishes = [[move] for move in (*MOVES, last, back, left, right, legal[0], legal[-1])]
    wishes.append([move for move in MOVES if move != back])
    habits = [[move for move in wish if move in legal] or list(legal) for wish in wishes]
    along_walls = (left, last, right, back), (right, last, left, back)
    return habits + [[next(move for move in order if move in legal)] for order in along_walls]


def fact_age(episode: ScoredEpisode, last_visits: dict[Cell, int]) -> int:
    """Steps since an observation last showed any target: a task when it is found, a cell as a legal move."""
    knowledge = episode.knowledge
    found_at = {task.cell: task.found_at for task in knowledge.pending.values()}
    shown = [
        found_at[cell] if cell in found_at else max(last_visits.get(neighbour(cell, move), -1) for move in MOVES)
        for cell in episode.knowledge.targets
    ]
    return episode.observation.step - max(shown)


def candidate_at(index: int, number: int, episode: ScoredEpisode, last_visits: dict[Cell, int]) -> Candidate | None:
    """None unless some legal move is right and some is wrong, and the map alone decides which."""
    legal, sound = episode.observation.legal_moves, episode.sound_moves()
    if not 0 < len(sound) < len(legal):
        return None
    knowledge, targets = episode.knowledge, episode.knowledge.targets
    # The stale score would charge the agent for the script's wandering.
    if sound != list(episode.knowledge.gaining_moves(False)):
        return None

    def error_chance(moves: list[str] | tuple[str, ...]) -> float:
        return sum(move not in sound for move in moves) / len(moves)

    chance = error_chance(legal)
    habits = tuple(error_chance(moves) - chance for moves in habit_moves(episode.observation.move, legal))
    facts = episode.knowledge.case, knowledge.distance(targets), fact_age(episode, last_visits)
    return Candidate(index, number, episode.moves, *facts, chance, habits)


def walk(index: int, world: World, number: int) -> Iterator[Candidate]:
    """Every third walk is a `sweep` with slips, since `noisy` seldom sees a whole map and so reaches case 3."""
    draws = Draws("probe walk", index, number)
    sweeps = number % 3 == 2
    agent = Sweep() if sweeps else Noisy(*(draws.pick((0.1, 0.4, 0.7, 0.9)) for _ in range(3)))
    slips = draws.pick((0.1, 0.3, 0.5)) if sweeps else 0
    episode = ScoredEpisode(world, LONGEST + 1, chance=False)
    history = History(episode, "probe walk", index, number)
    last_visits = {}
    while not episode.ending:
        now = episode.observation
        last_visits[now.position] = now.step
        if now.step >= SHORTEST and (found := candidate_at(index, number, episode, last_visits)):
            yield found
        episode.step(draws.pick(now.legal_moves) if draws.chance(slips) else agent.move(history))


def gather(worlds: list[World]) -> list[Candidate]:
    walks = product(enumerate(worlds), range(WALKS))
    found = {(index, one.script): one for (index, world), number in walks for one in walk(index, world, number)}
    kept, counts, draws = [], Counter(), Draws("probe pool")
    for one in draws.shuffled(found.values()):
        kind = one.case, one.bins, one.chance
        counts[kind] += 1
        if counts[kind] <= MOST_OF_A_KIND:
            kept.append(one)
    return draws.shuffled(kept)


def imbalances(pool: list[Candidate]) -> np.ndarray:
    """A row for each candidate. A set is balanced if its rows sum to 0."""
    habits = np.array([one.habits for one in pool])
    bins = np.eye(4)[np.array([one.bins for one in pool])]
    cases = np.array([[{2: 0.5, 3: -0.5}.get(one.case, 0)] for one in pool])
    # Without this, a habit could tilt the curve of lapse against age.
    by_age = (bins[:, -1, :, None] * habits[:, None, :]).reshape(len(pool), -1)
    parts = habits, BIN_WEIGHT * (bins - 0.25).reshape(len(pool), -1), cases, HABIT_BY_AGE_WEIGHT * by_age
    return np.rint(UNIT * np.hstack(parts)).astype(np.int64)


def picks(pool: list[Candidate], used: np.ndarray, draws: Draws) -> Iterator[Candidate]:
    """One third's probes, in order. It favours unused worlds, and states with more wrong moves, which tell more.

    `used[world, walk]` is shared by the thirds.
    """
    rows = imbalances(pool)
    worlds, walks = np.array([(one.world, one.walk) for one in pool]).T
    bonuses = np.array([round(UNIT**2 * CHANCE_BONUS * one.chance) for one in pool])
    own_costs = (rows**2).sum(axis=1) - bonuses
    total = np.zeros(rows.shape[1], dtype=np.int64)
    while True:
        shortlist = (np.arange(SHORTLIST) + draws.between(0, len(pool))) % len(pool)
        shortlist = shortlist[~used[worlds[shortlist], walks[shortlist]]]
        reuse = round(UNIT**2 * REUSE_PENALTY) * used[worlds[shortlist]].sum(axis=1)
        best = shortlist[np.argmin(2 * rows[shortlist] @ total + own_costs[shortlist] + reuse)]
        total += rows[best]
        used[worlds[best], walks[best]] = True
        yield pool[best]


def build(probes: int = PROBES, world_count: int = WORLDS) -> bytes:
    worlds = make_worlds(world_count)
    pool = gather(worlds)
    used = np.zeros((len(worlds), WALKS), dtype=bool)
    thirds = [
        picks([one for one in pool if THIRD_OF_CASE[one.case] == third], used, Draws("probe picks", third))
        for third in range(3)
    ]
    chosen = [next(thirds[number % 3]) for number in range(probes)]
    content = {
        "worlds": [world_to_json(world) for world in worlds],
        "probes": [[one.world, one.script, one.distance, one.age] for one in chosen],
    }
    return json.dumps(content, separators=(",", ":")).encode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.parse_args().out.write_bytes(gzip.compress(build(), mtime=0))
