from statistics import mean

import pytest

from misstep.envs.grid.generation.names import renamed
from misstep.envs.grid.generation.suites import SUITES, suite_worlds, training_world
from misstep.errors import InputError
from misstep.io.json_text import digest
from tests.support.suites import frontier_episode, suite

# If one of these fails, undo the change. Changed worlds need a new suite name.
PINNED = {
    "paper": (27, 9, "217cb44e9e9e0703"),
    "wide": (250, 50, "efdc66055fbe10ff"),
    "small": (60, 60, "698d16a882500ddd"),
    "layout": (90, 10, "f1e3c079d742a018"),
    "semantic": (24, 8, "5ce257906c981be4"),
    "large": (40, 40, "893ced9868efbffe"),
}
AUTHORS_OPEN_CELLS = {
    "lower": [5.6, 12.0, 16.0, 21.0, 28.5],
    "low": [7.2, 13.4, 20.8, 29.0, 37.7],
    "medium": [10.4, 23.8, 36.1, 47.7, 63.2],
    "high": [14.1, 37.7, 59.5, 79.6, 105.2],
    "higher": [25.8, 55.8, 86.4, 116.9, 142.9],
}


def fingerprint(worlds):
    return digest([(world.id, world.content_hash, dict(world.setting)) for world in worlds])[:16]


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_never_changes(name):
    worlds = suite(name)
    assert (len(worlds), len({world.graph_id for world in worlds}), fingerprint(worlds)) == PINNED[name]
    assert len({world.id for world in worlds}) == SUITES[name].size


def test_rooms_training_worlds_and_namings_never_change():
    assert fingerprint(suite_worlds(None, {"early": [0, 0.5, 1], "task_level": "deep-16"})) == "88669be6f2b93f72"
    assert fingerprint(map(training_world, range(25))) == "58bacba4bcf2cb59"
    assert fingerprint(renamed(world, "symbolic") for world in suite("semantic")) == "c27df1a8b421a564"
    assert fingerprint(renamed(world, "misleading") for world in suite("semantic")) == "c2176ba9f8573ac7"


@pytest.mark.parametrize("level", AUTHORS_OPEN_CELLS)
def test_open_cells_are_within_15_percent_of_the_authors(level):
    worlds = suite_worlds("wide", {"exploration_level": level}, seeds=100)
    assert len(worlds) == 500
    assert mean(world.grid.open_count for world in worlds) == pytest.approx(mean(AUTHORS_OPEN_CELLS[level]), rel=0.15)


@pytest.mark.parametrize("name", ["paper", "small", "layout", "semantic", "large"])
def test_frontier_finishes_within_the_default_budget(name):
    assert [world.id for world in suite(name) if not frontier_episode(world, world.budget()).row()["success"]] == []


def test_a_world_does_not_depend_on_which_others_are_asked_for():
    later = suite_worlds("paper", seeds=4, first_seed=2)
    assert [world for world in later if world.seed == 2] == [world for world in suite("paper") if world.seed == 2]
    assert {world.seed for world in later} == {2, 3, 4, 5}


def test_layout_varies_width_with_the_places_held_still():
    groups = {}
    for world in suite("layout"):
        groups.setdefault((world.seed, world.setting["target_density"]), []).append(world)
    for narrow, middle, broad in groups.values():
        assert narrow.tasks == middle.tasks == broad.tasks
        assert set(narrow.grid.open_cells()) < set(middle.grid.open_cells()) <= set(broad.grid.open_cells())


def test_training_worlds_are_out_of_every_suites_reach():
    training = [training_world(index) for index in range(100)]
    same_numbers = suite_worlds("wide", {"exploration_level": "lower"}, seeds=100)
    evaluation = [*same_numbers, *(world for name in SUITES for world in suite(name))]
    assert not {world.graph_id for world in training} & {world.graph_id for world in evaluation}
    assert not {world.id for world in training} & {world.id for world in evaluation}
    assert len({tuple(world.setting.values()) for world in training[:25]}) == 25
    with pytest.raises(InputError, match="unknown generator setting 'namespace'"):
        suite_worlds("wide", {"namespace": "training"})
    with pytest.raises(InputError, match="first seed"):
        suite_worlds("wide", first_seed="training")


def test_training_worlds_take_turns_over_listed_settings():
    assert [len(training_world(index, tasks=[3, 9]).tasks) for index in range(4)] == [3, 9, 3, 9]
    with pytest.raises(InputError, match="whole number"):
        training_world(-1)
