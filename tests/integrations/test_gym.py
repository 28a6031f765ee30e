import copy
import pickle
import random
import warnings
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given
from hypothesis import strategies as st

import misstep
from misstep.agents.lm.factors import Factors, system_prompt
from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.grid import MOVES, Grid
from misstep.envs.grid.world import Task
from misstep.errors import InputError
from misstep.integrations.gym import GridEnv, TextEnv
from tests.support.players import frontier_moves
from tests.support.worlds import drawn, random_worlds

IDS = ["misstep/Grid-v0", "misstep/Text-v0"]
UP, DOWN, LEFT, RIGHT = range(4)
HALL = drawn("A@G.B", G="A|B")


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize(
    "settings", [{}, {"suite": "large", "seeds": 1, "reward": "dense"}, {"generate": {"tasks": [3, 20]}}]
)
def test_passes_check_env_without_a_warning(name, settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(name, **settings).unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_the_goal_terminates_and_the_budget_truncates(name):
    env = gymnasium.make(name, worlds=[HALL], budget=0.6)
    for actions, expected in ([LEFT, RIGHT, RIGHT], (1.0, True, False)), ([UP, UP, UP], (0.0, False, True)):
        env.reset()
        steps = [env.step(action) for action in actions]
        assert [step[1:4] for step in steps] == [(0.0, False, False), (0.0, False, False), expected]
        assert steps[-1][4]["is_success"] is expected[1]
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(UP)


def test_training_worlds_unless_others_are_named():
    def ids(**settings):
        env = GridEnv(**settings)
        return {env.reset(seed=seed)[1]["world_id"] for seed in range(20)}

    for found in ids(), ids(generate={"tasks": 3}):
        assert len(found) == 20
        assert all(name.startswith("training-") for name in found)
    assert ids(generate={"tasks": 3}, seeds=2) == {w.id for w in misstep.worlds(generate={"tasks": 3}, seeds=2)}


@pytest.mark.parametrize("settings", [{}, {"suite": "small"}])
def test_a_world_can_be_played_again_by_its_id(settings):
    env = TextEnv(**settings)
    first = env.reset(seed=5)
    assert env.reset(options={"world": first[1]["world_id"]}) == first


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_the_same_state_on_its_own(name, clone):
    env = clone(gymnasium.make(name, reward="dense", generate={"task_level": "hard"}))
    env.reset(seed=1)
    for action in (UP, LEFT, LEFT, DOWN, RIGHT):
        env.step(action)
    copied = clone(env)
    ahead = [[*map(each.step, (DOWN, DOWN, RIGHT, UP)), each.reset()] for each in (copied, env)]
    assert data_equivalence(*ahead, exact=True)


def arrays_from_scratch(knowledge, radius):
    x0, y0 = knowledge.position
    found = {task.cell: name for name, task in knowledge.tasks.items()}
    walls = knowledge.walls

    def planes(cell):
        name = found.get(cell)
        ready, achieved = name in knowledge.pending, name in knowledge.achieved
        waiting = name is not None and not ready and not achieved
        ground = [cell in knowledge.observed, cell in knowledge.unobserved, cell in walls]
        return [*ground, waiting, ready, achieved, name == knowledge.goal]

    reach = range(-radius, radius + 1)
    names = [knowledge.goal]
    for task in knowledge.tasks.values():
        names += [task.name, *sum(task.needs, ()), *task.unlocks]
    names = list(dict.fromkeys(names))
    tasks, needs = np.zeros((16, 6)), np.zeros((16, 16, 3))
    tasks[: len(names), 0] = 1
    for name, task in knowledge.tasks.items():
        slot = names.index(name)
        tasks[slot, 1:] = 1, name in knowledge.pending, name in knowledge.achieved, *task.cell
        needs[[names.index(child) for child in task.unlocks], slot, 0] = 1
        for number, group in enumerate(task.needs, 1):
            for parent in group:
                needs[slot, names.index(parent), [0, number]] = 1
    return {
        "map": [[planes((x0 + dx, y0 - dy)) for dx in reach] for dy in reach],
        "position": knowledge.position,
        "legal_moves": [move in knowledge.latest.legal_moves for move in MOVES],
        "tasks": tasks,
        "needs": needs,
    }


@given(random_worlds().filter(lambda world: not ScoredEpisode(world).ending), st.integers(0, 1000))
def test_the_arrays_are_what_is_known(world, seed):
    rng = random.Random(seed)
    env = GridEnv(worlds=[world], radius=3)
    for _ in range(2):  # the second episode must keep nothing of the first
        episode = ScoredEpisode(world, world.budget())
        arrays, _ = env.reset()
        while True:
            assert arrays in env.observation_space
            for key, expected in arrays_from_scratch(episode.knowledge, 3).items():
                assert np.array_equal(arrays[key], expected), key
            if episode.ending:
                break
            action = rng.randrange(4)
            arrays, *_, info = env.step(action)
            episode.step(list(MOVES)[action])
            assert (info["case"], info["error"]) == (episode.verdict.case, episode.verdict.error)


@pytest.mark.parametrize("kind", [GridEnv, TextEnv])
@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_nothing_shows_the_size_of_the_grid_or_what_is_unseen(kind, render_mode):
    small = drawn("G.A. @...", G="A")
    cells = [*small.grid.open_cells(), *[(3, y) for y in range(60)]]
    large = replace(small, grid=Grid.of(90, 70, cells), tasks=(*small.tasks, Task("Z", (3, 50))))

    def all_that_is_shown(world):
        env = kind(worlds=[world], render_mode=render_mode)
        shown = [env.reset()[0], env.render()]
        for action in (LEFT, UP, UP, RIGHT, RIGHT, LEFT, LEFT):
            shown += [env.step(action), env.render()]
        shown[-2][4].pop("scores")
        return env.observation_space, shown

    (small_space, in_small), (large_space, in_large) = map(all_that_is_shown, (small, large))
    assert small_space == large_space
    assert data_equivalence(in_small, in_large, exact=True)


def test_renders():
    envs = [GridEnv(worlds=[HALL], render_mode=mode) for mode in ("ansi", "rgb_array")]
    for env in envs:
        env.reset()
        env.step(RIGHT)
        env.step(LEFT)
    text, image = (env.render() for env in envs)
    assert text.splitlines()[:3] == ["   # #", " ? @ * ?", "   # #"]
    assert "* G at (2, 0): waiting; needs A or B" in text
    assert image.shape == (384, 384, 3)
    middles = [tuple(image[191, x]) for x in (143, 175, 207, 239)]
    assert middles == [(186, 224, 247), (0, 114, 178), (230, 159, 0), (186, 224, 247)]


def test_text_is_the_prompt_and_an_action_is_a_reply():
    env = gymnasium.make("misstep/Text-v0", worlds=[HALL], strategy="explore", memory="summary")
    first, _ = env.reset()
    assert first.startswith(system_prompt(Factors(strategy="explore")) + "\n\nStep 0. You start at (1, 0).")
    text, *_, info = env.step("Hmm \N{THINKING FACE}")
    assert text.startswith("Step 1. Your reply did not give one move")
    assert info["error"]
    text, *_ = env.step('<think>up?</think>{"move": "left"}')
    assert 'You discovered "A"' in text
    assert "Visited cells: (0, 0), (1, 0)." in text


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("options", [{}, {"copy": False}, {"shared_memory": False}])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_async_vectors_match_sync_ones(name, options, tmp_path):
    path = tmp_path / "world.yaml"
    path.write_text('map: "a@g"\ngoal: thé 茶\ntasks:\n  crème: {at: a}\n  thé 茶: {at: g, needs: crème}\n', "utf-8")
    sync = gymnasium.make_vec(name, 2, "sync", worlds=path)
    parallel = gymnasium.make_vec(name, 2, "async", options, worlds=path)
    try:
        assert data_equivalence(sync.reset(seed=1)[1], parallel.reset(seed=1)[1])
        rng, endings = np.random.default_rng(0), 0
        for _ in range(40):
            actions = rng.integers(LEFT, RIGHT + 1, size=2)
            actions = tuple(list(MOVES)[action] for action in actions) if "Text" in name else actions
            expected, (seen, *rest) = sync.step(actions), parallel.step(actions)
            assert data_equivalence(expected[:4], (tuple(seen) if "Text" in name else seen, *rest[:3]))
            assert expected[0] in sync.observation_space
            endings += "scores" in rest[3]
        assert endings > 2
    finally:
        parallel.close()


def test_a_large_world_stays_within_the_spaces():
    [world] = misstep.worlds(generate={"task_level": "deep-32", "exploration_level": "higher"}, seeds=1)
    for env in GridEnv(worlds=[world], render_mode="rgb_array"), TextEnv(worlds=[world], memory="summary"):
        env.reset()
        for move in frontier_moves(world):
            seen, _, terminated, _, _ = env.step(list(MOVES).index(move))
        assert terminated
        assert seen in env.observation_space


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: GridEnv(suite="smal"), "Did you mean 'small'"),
        (lambda: GridEnv(suit="small"), "no argument 'suit'"),
        (lambda: GridEnv(reward="dence"), "Did you mean 'dense'"),
        (lambda: GridEnv(render_mode="human"), "render mode"),
        (lambda: GridEnv(radius=0), "radius"),
        (lambda: GridEnv(budget=0.001), "allows no step"),
        (lambda: GridEnv(generate={"task": 3}), "Did you mean 'tasks'"),
        (lambda: TextEnv(reply_style="tool"), "reply style 'tool'"),
        (lambda: TextEnv(memory="my.module:Notes"), "harness of your own"),
        (lambda: GridEnv(suite="small").reset(options={"world": 60}), "from 0 to 59"),
        (lambda: GridEnv().reset(options={"world": "small-low-easy-s0"}), "unknown world id"),
        (lambda: GridEnv().reset(options={"wrld": 1}), "Did you mean 'world'"),
        (lambda: GridEnv(worlds=[replace(drawn("@G"), start=(1, 0))]).reset(), "starts on its goal"),
    ],
)
def test_bad_settings_are_named(act, message):
    with pytest.raises(InputError, match=message):
        act()


@pytest.mark.parametrize("action", [-1, 4, 1.0, "up", None, np.array([1, 2])])
def test_an_action_outside_the_space_is_refused_and_uses_no_step(action):
    env = GridEnv(worlds=[HALL], render_mode="ansi")
    env.reset()
    with pytest.raises(InputError, match="is not 0"):
        env.step(action)
    assert "Step 0." in env.render()
