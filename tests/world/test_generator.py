from collections import Counter
from itertools import combinations
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.core.tasks import achievable
from misstep.envs.grid.generation.suites import suite_worlds
from misstep.envs.grid.generation.task_graph import layers_of, leading_to
from misstep.envs.grid.world import ALPHABET
from misstep.errors import InputError
from tests.support.suites import frontier_episode, suite


def generated(seeds=1, **chosen):
    return suite_worlds(None, chosen, seeds)


def needs_of(world):
    return {task.name: task.needs for task in world.tasks}


ANY_SETTINGS = st.fixed_dictionaries(
    {"tasks": st.integers(1, 20)},
    optional={
        "layer_cap": st.integers(1, 6),
        "alternatives": st.floats(0, 1),
        "largest_group": st.integers(1, 5),
        "depth_bias": st.floats(-20, 20),
        "parent_bias": st.floats(0, 20),
        "chained": st.booleans(),
        "decoys": st.floats(0, 0.9),
        "density": st.floats(0.05, 1),
    },
)
ANY_LAYOUT = st.fixed_dictionaries({"early": st.floats(0, 1)}) | st.fixed_dictionaries(
    {"corridor_width": st.sampled_from([1, 2, 4, "1-3", {1: 0.2, 3: 0.8}])}, optional={"spacing": st.integers(1, 4)}
)


@settings(max_examples=150)
@given(ANY_SETTINGS, ANY_LAYOUT, st.integers(0, 2**40))
def test_any_settings_give_a_world_that_can_be_solved(graph, layout, seed):
    (world,) = suite_worlds(None, graph | layout, 1, seed)
    assert len(world.tasks) == graph["tasks"]
    assert world.start not in {task.cell for task in world.tasks}
    assert frontier_episode(world).row()["success"]


def test_wide_follows_the_authors_method():
    caps = {"easier": (2, 1, 1), "easy": (4, 3, 2), "medium": (6, 3, 2), "hard": (8, 3, 3), "harder": (10, 3, 4)}
    for world in suite("wide"):
        tasks, roots, largest_group = caps[world.setting["task_level"]]
        needs = needs_of(world)
        assert leading_to(world.goal, needs) == set(needs)
        assert (len(needs), sum(groups == ((),) for groups in needs.values())) == (tasks, roots)
        assert len(needs.pop(world.goal)) == 1
        for name, groups in needs.items():
            assert len(name) == 4 and set(name) <= set(ALPHABET)
            assert len(set(groups)) == len(groups) <= 2
            assert max(map(len, groups)) <= largest_group
        spacing = 3 if world.setting["exploration_level"] in ("high", "higher") else 2
        for (x, y), (u, v) in combinations([world.start, *(task.cell for task in world.tasks)], 2):
            assert max(abs(x - u), abs(y - v)) >= spacing


def test_depths_and_alternatives_come_as_often_as_stated():
    graphs = [needs_of(world) for world in generated(600, tasks=5, layer_cap=2, chained=True, density=0.2)]
    depths = Counter(max(layers_of(needs).values()) + 1 for needs in graphs)
    assert depths.keys() == {3, 4}
    assert depths[3] / 600 == pytest.approx(1 / (1 + 1 / 4), abs=0.05)
    worlds = generated(150, task_level="harder", exploration_level="low")
    middle = [task for world in worlds for task in world.tasks if any(task.needs) and task.name != world.goal]
    assert mean(len(task.needs) == 2 for task in middle) == pytest.approx(0.6, abs=0.05)


def test_names_and_places_say_nothing_of_depth():
    worlds = generated(300, task_level="easy")
    by_name = mean(sorted(needs_of(world)).index(world.goal) for world in worlds)
    by_place = mean([task.name for task in sorted(w.tasks, key=lambda task: task.cell)].index(w.goal) for w in worlds)
    assert (by_name, by_place) == pytest.approx((1.5, 1.5), abs=0.2)


@pytest.mark.parametrize(("tasks", "least_depth"), [(4, 3), (8, 4), (16, 7), (32, 9), (64, 13), (128, 17)])
def test_deep_levels_have_decoys_and_chains_that_cannot_be_skipped(tasks, least_depth):
    for world in generated(3, task_level=f"deep-{tasks}"):
        needs = needs_of(world)
        layers = layers_of(needs)
        assert len(needs) - len(leading_to(world.goal, needs)) == tasks // 4
        assert layers[world.goal] + 1 >= least_depth
        for skipped in range(layers[world.goal]):
            assert world.goal not in achievable({name: needs[name] for name in needs if layers[name] != skipped})
        assert tasks < 32 or any(len(groups) == 2 for groups in needs.values())


def test_depth_can_be_fixed():
    for world in generated(5, tasks=12, depth=9, chained=True):
        assert layers_of(needs_of(world))[world.goal] == 8


@pytest.mark.parametrize("early", [0, 0.25, 0.5, 0.75, 1])
def test_early_sets_how_often_tasks_are_found_before_they_are_ready(early):
    episodes = map(frontier_episode, generated(10, task_level="deep-16", early=early))
    finds = [seen for played in episodes for seen in played.observations if seen.discovered]
    share = mean(seen.achieved is None for seen in finds if any(seen.discovered.needs))
    assert share == pytest.approx(early, abs=0.05 if 0 < early < 1 else 0)


def test_early_changes_only_which_task_is_where():
    never, always = generated(task_level="deep-16", early=[0, 1])
    assert (never.grid, never.start, never.graph_id) == (always.grid, always.start, always.graph_id)
    assert {task.cell for task in never.tasks} == {task.cell for task in always.tasks}
    assert set(never.tasks) != set(always.tasks)


def test_lists_are_crossed_and_every_setting_shows_in_the_id():
    worlds = generated(2, density=[0.1, "0.4", 0.1], corridor_width=[1, 3], chained=[True, "no"])
    assert len({world.id for world in worlds}) == len(worlds) == 16
    assert len({tuple(world.setting.items()) for world in worlds}) == 8
    assert worlds[0].id == "custom-medium-chained=true-target_density=0.1-corridor_width=1-s0"


def test_one_setting_in_two_spellings_gives_one_world():
    assert generated(tasks=5, corridor_width={1: 0.5, 2: 0.5}, density=1) == suite_worlds(
        None, {"density": "1.0", "corridor-width": "1:0.5 + 2:0.5", "tasks": "5"}, 1
    )


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"densty": 0.1}, "Did you mean 'density'"),
        ({"task_level": "hrad"}, "unknown task level 'hrad'. Did you mean 'hard'"),
        ({"density": 0}, "density must be a number from"),
        ({"density": "nan"}, "density must be a number from"),
        ({"tasks": 2.5}, "tasks must be a whole number"),
        ({"tasks": True}, "tasks must be a whole number"),
        ({"tasks": 10**9}, "from 1 to 2000"),
        ({"tasks": []}, "has no values"),
        ({"corridor_width": "3-1"}, "a range such as 1-3"),
        ({"corridor_width": {1: 0}}, "a range such as 1-3"),
        ({"chained": "maybe"}, "true or false"),
        ({"depth": 9}, "depth must be from 3 to 4, not 9"),
        ({"early": 0.5, "corridor_width": 2}, "corridor_width would have no effect"),
        ({"tasks": 2000, "density": 0.001}, "too many grid cells"),
        ({"tasks": 2000, "density": 0.001, "early": 0}, "too many grid cells"),
        ({"tasks": 2000, "spacing": 20}, "too many grid cells"),
        ({"tasks": range(1, 2000), "layer_cap": range(1, 2000)}, "too many combinations"),
    ],
)
def test_bad_settings_are_named(chosen, message):
    with pytest.raises(InputError, match=message):
        generated(**chosen)
