"""What known agents read, through the product."""

import pytest

import misstep
from misstep.analysis.metrics import LAPSES
from misstep.analysis.summary import estimate
from misstep.api.running import probe
from tests.support.habits import Habit


def readings(agents, probes, **settings):
    rows = probe(agents=agents, probes=probes, progress=False, **settings).lapses()
    return [[row[lapse] for lapse in LAPSES] for row in rows]


def test_6000_probes_recover_planted_rates():
    agents = ["noisy:explore=0.7,exploit=0.2", "noisy:explore=0.1,exploit=0.9", "random"]
    poor_explorer, poor_exploiter, chance = readings(agents, 6000)
    assert poor_explorer == pytest.approx([0.7, 0.2, 0.45], abs=0.08)
    assert poor_exploiter == pytest.approx([0.1, 0.9, 0.5], abs=0.08)
    assert chance == pytest.approx([1, 1, 1], abs=0.08)


def test_neither_planted_rate_moves_the_others_reading():
    agents = [f"noisy:explore={p},exploit={q}" for p, q in ((0.3, 0.3), (0.9, 0.3), (0.3, 0.9))]
    base, worse_explorer, worse_exploiter = readings(agents, 300)
    assert base[0] == worse_exploiter[0] < worse_explorer[0]
    assert base[1] == worse_explorer[1] < worse_exploiter[1]


def test_agents_that_play_by_the_map_are_flawless():
    assert readings(["frontier", "noisy"], 600) == [[0, 0, 0]] * 2


def test_habits_read_as_chance():
    habits = ["first_listed", "left_wall", "straight"]
    for reading in readings([Habit(name) for name in habits], 900, label=habits):
        assert min(reading) >= 0.9


def test_invalid_moves_are_errors_so_a_lapse_can_pass_1():
    class Mute:
        def move(self, history):
            return None

    (row,) = probe(agents=Mute, probes=30, progress=False).lapses()
    assert row["invalid"] == row["unreadable"] == 30
    assert all(row[lapse] > 1.3 for lapse in LAPSES)


def test_a_forgetful_agent_lapses_on_facts_older_than_its_memory():
    rows = list(probe(agents="forgetful:k=16", probes=1500, progress=False).probe_rows())
    recent = estimate([row for row in rows if row["fact_age"] <= 16], "exploitation_lapse")
    old = estimate([row for row in rows if row["fact_age"] > 16], "exploitation_lapse")
    assert recent.high + 0.25 < old.low


def test_an_agent_is_told_the_script_as_its_own_history():
    seen = []

    def recorder():
        return Recorder()

    class Recorder:
        def move(self, history):
            seen.append("".join(observation.move[0].upper() for observation in history[1:]))
            return "up"

    result = probe(agents=recorder, probes=6, progress=False)
    assert isinstance(result, misstep.Run)
    assert seen == [episode.moves[:-1] for episode in result.episodes(probes=True)]
    assert [len(script) for script in seen] == [row["history_length"] for row in result.probe_rows()]
