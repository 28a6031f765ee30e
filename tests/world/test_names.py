from itertools import combinations
from statistics import mean

import pytest

from misstep.envs.grid.generation.names import NAMINGS, renamed
from misstep.envs.grid.generation.suites import STORIES, suite_worlds
from misstep.envs.grid.generation.task_graph import leading_to
from misstep.envs.grid.world import Task, World, naming_of
from misstep.errors import InputError
from tests.support.suites import frontier_episode, suite
from tests.support.worlds import drawn


def by_place(world):
    """The world with each name replaced by its cell."""
    cells = {task.name: task.cell for task in world.tasks}
    needs = {cell: [[cells[name] for name in group] for group in groups] for _, cell, groups in world.tasks}
    return world.id, world.grid, world.start, cells[world.goal], needs


def links(world):
    return {(parent, task.name) for task in world.tasks for group in task.needs for parent in group}


def named(*names):
    tasks = tuple(Task(name, (x, 0)) for x, name in enumerate(names, 1))
    return World("named", drawn("@..G").grid, (0, 0), tasks, names[-1])


@pytest.mark.parametrize("naming", NAMINGS)
def test_namings_share_the_grid_and_the_graph(naming):
    worlds = [renamed(world, naming) for world in suite("semantic")]
    assert list(map(by_place, worlds)) == list(map(by_place, suite("semantic")))
    assert len({world.graph_id for world in worlds}) == len(STORIES)
    assert frontier_episode(worlds[0]).row() == frontier_episode(suite("semantic")[0]).row()


def test_misleading_names_are_the_same_words_with_none_in_its_place():
    for world in suite("semantic"):
        misleading = renamed(world, "misleading")
        assert {task.name for task in misleading.tasks} == {task.name for task in world.tasks}
        assert all(old.name != new.name for old, new in zip(world.tasks, misleading.tasks, strict=True))
        assert not links(world) & links(misleading)


def test_symbolic_names_hide_the_words():
    assert {naming_of(world) for world in suite("semantic")} == {"meaningful"}
    assert {naming_of(renamed(world, "symbolic")) for world in suite("semantic")} == {"symbolic"}
    assert renamed(suite("paper")[0], "symbolic") == suite("paper")[0]


@pytest.mark.parametrize(
    ("names", "naming"),
    [
        ("A B", "symbolic"),
        ("T1 007", "symbolic"),
        ("K2AZ LXPD", "symbolic"),
        ("A café", "meaningful"),
        ("水 茶", "meaningful"),
    ],
)
def test_a_name_with_a_word_is_meaningful(names, naming):
    assert naming_of(named(*names.split())) == naming


@pytest.mark.parametrize(
    ("world", "naming", "message"),
    [
        (named("A", "B"), "meaningful", "Use the 'semantic' suite"),
        (named("A", "B"), "misleading", "Use the 'semantic' suite"),
        (named("tea"), "misleading", "has one task"),
        (named("tea"), "symbols", "Did you mean 'symbolic'"),
    ],
)
def test_a_naming_that_cannot_be_had_is_refused(world, naming, message):
    with pytest.raises(InputError, match=message):
        renamed(world, naming)


def test_stories_have_no_loose_ends_and_related_things_lie_near_each_other():
    for world in suite("semantic"):
        assert len(leading_to(world.goal, {task.name: task.needs for task in world.tasks})) == len(world.tasks)
        area = {name: index for index, tasks in enumerate(STORIES[world.setting["story"]]) for name in tasks}
        apart = {True: [], False: []}
        for (one, (x, y), _), (other, (u, v), _) in combinations(world.tasks, 2):
            apart[area[one] == area[other]].append(abs(x - u) + abs(y - v))
        assert mean(apart[True]) < 0.8 * mean(apart[False]), world.id


def test_stories_take_layout_settings_only():
    assert suite_worlds("semantic", {"exploration_level": "higher"}, 1)[0].id == "semantic-pasta-higher-s0"
    with pytest.raises(InputError, match="tasks cannot be set for the semantic suite"):
        suite_worlds("semantic", {"tasks": 4})
