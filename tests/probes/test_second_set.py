"""The promises of the second frozen set, checked by playing it back. None of this leans on the script that built it."""

from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest

from misstep import InputError, ScoredEpisode, probe
from misstep.runs.probes import LENGTHS, SKILLS, load_probes, probe_set_hash
from tests.probes.test_frozen_set import play_back
from tests.support.habits import HABITS, STRAIGHT_LINES

HISTORIES = {48: 150, 144: 30, 432: 30}  # for each skill
A_HISTORY = 10


def histories(probes):
    return [list(group) for _, group in groupby(probes, lambda one: one.world.id)]


def choices(probes):
    """For each probe, what the agent has seen last, its targets and its right moves."""
    for history in histories(probes):
        episode = ScoredEpisode(history[0].world, chance=False)
        for one in history:
            episode.play(one.script[episode.observation.step :])
            yield episode.observation, list(episode.knowledge.targets), episode.sound_moves()


def error_chance(moves, sound):
    return sum(move not in sound for move in moves) / len(moves)


@pytest.fixture(scope="module", params=list(product(LENGTHS, SKILLS)), ids=str)
def group(request):
    length, skill = request.param
    return load_probes(probe_set=2, skill=skill, length=length)


def test_the_set_is_frozen():
    assert probe_set_hash(2) == "211d21e9f563ab94"


def test_each_history_has_a_task_graph_of_its_own():
    every = [one for length in LENGTHS for one in load_probes(probe_set=2, length=length)]
    assert sorted(one.number for one in every) == list(range(3 * A_HISTORY * sum(HISTORIES.values())))
    assert len({history[0].world.graph_id for history in histories(every)}) == 3 * sum(HISTORIES.values())


def test_ten_probes_lie_in_order_in_the_last_two_thirds_of_each_script(group):
    length = group[0].facts["length"]
    assert Counter(map(len, histories(group))) == {A_HISTORY: HISTORIES[length]}
    for history in histories(group):
        steps = [len(one.script) for one in history]
        assert steps == sorted(set(steps))
        assert length / 3 < steps[0] < steps[-1] <= length
        assert all(history[-1].script.startswith(one.script) for one in history)


def test_each_probe_is_a_fair_question_with_true_facts(group):
    third_of_case = {1: "exploration", 2: "exploitation", 3: "exploitation", 4: "mixed"}
    for state in map(play_back, group):
        assert 0.5 <= state.chance < 1
        assert not state.ended
        assert not state.stale_score_matters
        true = {"third": third_of_case[state.case], "distance": state.distance, "fact_age": state.age}
        assert state.facts == true | {"length": group[0].facts["length"]}


def test_no_history_asks_a_question_twice(group):
    for history in histories(group):
        assert len({(seen.position, *sound) for seen, _, sound in choices(history)}) == A_HISTORY


def test_no_habit_pays_from_ten_histories_on(group):
    rows = []
    for seen, targets, sound in choices(group):
        picks = [habit(seen) for habit in HABITS.values()] + [line(seen, targets) for line in STRAIGHT_LINES.values()]
        rows.append([error_chance(moves, sound) for moves in (seen.legal_moves, *picks)])
    totals = np.cumsum(rows, axis=0)[10 * A_HISTORY - 1 :: A_HISTORY]
    lapses = totals[:, 1:] / totals[:, :1]
    assert lapses[:, : len(HABITS)].min() >= 0.9
    assert 0.6 <= lapses[:, len(HABITS) :].min() <= lapses[:, len(HABITS) :].max() <= 1


def test_the_straight_line_pays_on_the_first_set():
    for skill, line in product(SKILLS, STRAIGHT_LINES.values()):
        asked = list(choices(load_probes(100, skill=skill)))
        errors = sum(error_chance(line(seen, targets), sound) for seen, targets, sound in asked)
        assert errors / sum(error_chance(seen.legal_moves, sound) for seen, _, sound in asked) < 0.4


def test_any_prefix_has_equal_shares_of_the_skills_and_lengths_asked_for():
    kinds = [(one[0].facts["length"], one[0].facts["third"]) for one in histories(load_probes(probe_set=2))]
    assert kinds == [(48, skill) for skill in SKILLS] * HISTORIES[48]
    some = load_probes(probe_set=2, skill=["mixed", "exploration"], length=[432, 48])
    kinds = [(one[0].facts["length"], one[0].facts["third"]) for one in histories(some)]
    assert kinds == list(product((48, 432), ("exploration", "mixed"))) * HISTORIES[432]


@pytest.mark.parametrize(
    ("choice", "complaint"),
    [
        ({"probe_set": 3}, "from 1 to 2"),
        ({"probe_set": True}, "from 1 to 2"),
        ({"probe_set": 2, "skill": "explore"}, "exploration"),
        ({"probe_set": 2, "length": 100}, "48, 144, 432"),
        ({"probe_set": 2, "length": "48"}, "48, 144, 432"),
        ({"length": 48}, "--probe-set 2"),
        ({"probe_set": 2, "skill": "mixed", "probes": 1501}, "from 1 to 1,500"),
        ({"env": "minigrid:MiniGrid-Empty-5x5-v0"}, "only on the grid, not in minigrid"),
        ({"skill": "mixed", "until_decided": "exploration_lapse"}, "--skill exploration"),
    ],
)
def test_a_choice_outside_the_sets_is_refused(choice, complaint):
    with pytest.raises(InputError, match=complaint):
        probe(agents=["random", "frontier"], **choice)


def test_planted_lapses_are_recovered():
    planted = {"noisy:explore=0.2,exploit=0.8": (0.2, 0.8, 0.5), "noisy:explore=0.7,exploit=0": (0.7, 0, 0.35)}
    for row in probe(agents=list(planted), probe_set=2, probes=4500, progress=False).lapses():
        assert [row[f"{third}_lapse"] for third in SKILLS] == pytest.approx(planted[row["agent"]], abs=0.08)
