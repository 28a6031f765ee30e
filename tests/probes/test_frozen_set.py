"""The promises of the frozen set, checked by playing it back. None of this leans on the script that built it."""

from collections import Counter
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pytest

from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.generation.suites import suite_worlds
from misstep.envs.grid.grid import MOVES, neighbour
from misstep.errors import InputError
from misstep.runs.probes import SKILLS, load_probes, probe_set_hash
from tests.support.habits import HABITS

SIZE = 9000


class State(NamedTuple):
    facts: dict
    case: int
    length: int
    chance: float
    habit_errors: list[float]
    ended: bool
    distance: int
    age: int
    stale_score_matters: bool


def shown_at(observation):
    cells = {neighbour(observation.position, move) for move in observation.legal_moves}
    return cells, observation.position if observation.discovered else None


def play_back(probe):
    episode = ScoredEpisode(probe.world, chance=False)
    episode.play(probe.script)
    now, sound, knowledge = episode.observation, episode.sound_moves(), episode.knowledge
    targets = set(episode.knowledge.targets)
    tasks = targets & set(knowledge.pending_cells)

    def shows_a_target(observation):
        cells, task = shown_at(observation)
        return task in tasks or not cells.isdisjoint(targets - tasks)

    def error_chance(moves):
        return sum(move not in sound for move in moves) / len(moves)

    return State(
        probe.facts,
        episode.knowledge.case,
        now.step,
        error_chance(now.legal_moves),
        [error_chance(habit(now)) for habit in HABITS.values()],
        episode.ending is not None,
        knowledge.distance(targets),
        next(age for age, seen in enumerate(reversed(episode.observations)) if shows_a_target(seen)),
        sound != list(episode.knowledge.gaining_moves(False)),
    )


@pytest.fixture(scope="module")
def probes():
    return load_probes()


@pytest.fixture(scope="module")
def states(probes):
    return [play_back(probe) for probe in probes]


def test_the_set_is_frozen(probes):
    assert (probe_set_hash(), len(probes)) == ("ac4632cf8add9639", SIZE)


def test_a_smaller_set_is_a_prefix(probes):
    assert load_probes(50) == probes[:50]


@pytest.mark.parametrize("count", [0, -3, SIZE + 1, 2.5, "30", True])
def test_a_count_outside_the_set_is_refused(count):
    with pytest.raises(InputError, match="from 1 to 9,000"):
        load_probes(count)


def test_every_probe_has_a_right_and_a_wrong_move_that_the_map_alone_decides(states):
    assert all(0 < state.chance < 1 and not state.ended and not state.stale_score_matters for state in states)


def test_the_stored_facts_are_true(states):
    third_of_case = {1: "exploration", 2: "exploitation", 3: "exploitation", 4: "mixed"}
    for state in states:
        assert state.facts == {"third": third_of_case[state.case], "distance": state.distance, "fact_age": state.age}


def test_the_thirds_take_turns(states):
    assert [state.facts["third"] for state in states] == list(SKILLS) * (SIZE // 3)


@pytest.mark.parametrize("third", range(3))
def test_no_habit_pays_on_any_prefix_from_60_on(states, third):
    part = states[third::3]
    errors = np.cumsum([state.habit_errors for state in part], axis=0)
    lapses = errors / np.cumsum([state.chance for state in part])[:, None]
    assert lapses[60 // 3 - 1 :].min() >= 0.9
    assert abs(lapses[300 // 3 - 1 :] - 1).max() <= 0.03


@pytest.mark.parametrize("size", [300, 600, 1500, 6000, SIZE])
@pytest.mark.parametrize("third", range(3))
def test_each_third_is_spread_over_distance_length_and_age(states, third, size):
    part = states[third:size:3]
    ages = (7, 15, 31) if SKILLS[third] == "exploitation" else (3, 7, 15)
    for field, ends in {"distance": (1, 2, 4), "length": (16, 32, 48), "age": ages}.items():
        bins = np.searchsorted(ends, [getattr(state, field) for state in part])
        shares = np.bincount(bins, minlength=4) / len(part)
        if (SKILLS[third], field) == ("mixed", "length") and size >= 6000:
            assert shares.min() >= 0.12  # few walks reach case 4 within 16 steps, so these run out
        else:
            assert shares == pytest.approx([0.25] * 4, abs=0.03), field


@pytest.mark.parametrize("size", [300, 600, 1500, 6000, SIZE])
def test_cases_2_and_3_share_their_third(states, size):
    assert fmean(state.case == 2 for state in states[1:size:3]) == pytest.approx(0.5, abs=0.04)


def test_probes_are_distinct_and_spread_over_task_graphs(probes):
    assert len({(probe.world.id, probe.script) for probe in probes}) == SIZE
    graph_of = {world.id: world.graph_id for world in {probe.world for probe in probes}}
    assert len({graph_of[probe.world.id] for probe in probes[:300]}) >= 290
    uses = Counter(graph_of[probe.world.id] for probe in probes)
    assert len(uses) >= 2800
    assert max(uses.values()) <= 12


def test_histories_are_short_and_hold_only_valid_moves(probes):
    assert {len(probe.script) for probe in probes} == set(range(4, 81))
    assert set("".join(probe.script for probe in probes)) == {move[0].upper() for move in MOVES}


def test_the_worlds_are_not_those_of_the_wide_suite(probes):
    wide = suite_worlds("wide")
    assert {world.id for world in wide}.isdisjoint(probe.world.id for probe in probes)
    assert {world.graph_id for world in wide}.isdisjoint(probe.world.graph_id for probe in probes[:1500])
