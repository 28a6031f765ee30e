import inspect
import random
import subprocess
import sys
from itertools import combinations
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

import misstep
from misstep.agents.scripted import frontier_move
from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.generation.suites import training_world
from misstep.envs.grid.grid import MOVES
from misstep.errors import MisstepError
from misstep.integrations.gym import GridEnv
from misstep.integrations.training import TrainingEnv, episode_reward
from tests.support.players import frontier_moves
from tests.support.worlds import drawn, random_worlds

playable_worlds = random_worlds().filter(lambda world: not ScoredEpisode(world).ending)
budgets = st.sampled_from([0.5, 1, 3, 10])


class Played(NamedTuple):
    moves: list[str]
    rewards: list[float]
    scores: dict


def wander(world, budget, rng, lapses):
    """Sound moves at random, with a share of moves that are anything at all."""
    env, episode = GridEnv(worlds=[world], budget=budget, reward="dense", radius=1), ScoredEpisode(world)
    env.reset()
    moves, rewards, info = [], [], {}
    while "scores" not in info:
        sound = episode.sound_moves() or [frontier_move(episode.knowledge)]
        moves.append(rng.choice(list(MOVES) if rng.random() < lapses else sound))
        episode.step(moves[-1])
        _, reward, _, _, info = env.step(list(MOVES).index(moves[-1]))
        rewards.append(reward)
    return Played(moves, rewards, info["scores"])


@given(playable_worlds, budgets, st.randoms(use_true_random=True), st.sampled_from([0, 0.3, 1]))
def test_only_a_last_step_earns_and_any_success_beats_any_failure(world, budget, rng, lapses):
    _, rewards, scores = wander(world, budget, rng, lapses)
    assert all(reward < 0 for reward in rewards[:-1])
    # The bounds are the same for every world and budget, so they hold between worlds too.
    assert 0.5 - 1e-9 <= sum(rewards) < 1 if scores["success"] else -0.5 - 1e-9 <= sum(rewards) <= -0.1 + 1e-9


def test_the_shorter_of_two_error_free_successes_scores_higher():
    compared = []

    @given(playable_worlds, st.sampled_from([3, 10]), st.randoms(use_true_random=True))
    def check(world, budget, rng):
        plays = [wander(world, budget, rng, 0) for _ in range(4)]
        flawless = [play for play in plays if play.scores["success"] and not play.scores["union_errors"]]
        for short, long in combinations(sorted(flawless, key=lambda play: len(play.moves)), 2):
            if len(short.moves) < len(long.moves):
                assert sum(short.rewards) > sum(long.rewards)
                compared.append(world)

    check()
    assert len(compared) > 50


@given(playable_worlds, budgets, st.randoms(use_true_random=True), st.sampled_from([0, 0.3, 1]))
def test_stopping_never_beats_playing_on(world, budget, rng, lapses):
    played = wander(world, budget, rng, lapses)
    env = TrainingEnv(worlds=[world], budget=budget)
    env.reset()
    assert env.reward == pytest.approx(-0.5)
    for move in played.moves:
        before = env.reward
        env.move(move)
        assert env.reward >= before - 1e-9
    assert env.reward == pytest.approx(sum(played.rewards))
    assert env.scores == played.scores


def test_the_dense_reward_by_hand():
    env = TrainingEnv(worlds=[drawn("@...G")], budget=2)
    env.reset()
    for direction in ("right", "sideways", "left", "right", "right", "right", "right"):
        env.move(direction)
    assert env.scores["errors"] == "0110000"
    assert env.reward == pytest.approx(1 - 5 * 0.01 - 2 * 0.05)


@pytest.mark.parametrize("reward", ["dense", "success"])
def test_moves_after_the_end_change_nothing(reward):
    env = TrainingEnv(reward=reward)
    env.reset(world=3)
    texts = [env.move(move) for move in frontier_moves(training_world(3))]
    assert "You achieved the goal" in texts[-1]
    before = env.reward, env.scores
    assert "is over" in env.move("up")
    assert (env.reward, env.scores) == before
    assert env.reward == 1 if reward == "success" else 0.9 < env.reward < 1


def test_move_is_the_only_tool_however_a_trainer_looks_for_them():
    env = TrainingEnv()
    for members in inspect.getmembers(env, inspect.ismethod), inspect.getmembers(TrainingEnv, inspect.isfunction):
        assert [name for name, _ in members if not name.startswith("_")] == ["move", "reset"]
    assert inspect.get_annotations(env.move) == {"direction": str, "return": str}
    assert "Args:\n    direction:" in inspect.getdoc(env.move)


def test_a_group_shares_its_world():
    used, fresh = TrainingEnv(), TrainingEnv()
    used.reset(world=1)
    used.move("up")
    row = {"prompt": [{"role": "user", "content": ""}], "world": 12}
    assert used.reset(**row) == fresh.reset(**row)
    assert used.scores["world_id"] == training_world(12).id
    assert (used.scores["steps"], used.scores["terminated_reason"]) == (0, "abandoned")
    in_turn = [[env.reset(prompt=[]) for _ in range(3)] for env in (used, fresh)]
    assert in_turn[0] == in_turn[1]
    assert len(set(in_turn[0])) == 3


def test_the_reward_function():
    assert episode_reward(environments=[TrainingEnv(), object()], completions=[[], []]) == [pytest.approx(-0.5), None]
    with pytest.raises(MisstepError, match="environment_factory"):
        episode_reward(completions=[[]])


def test_training_worlds_share_no_task_graph_with_the_suite_of_their_settings():
    numbers = [*range(250), *random.Random(0).sample(range(10**9), 50)]
    env, seen = TrainingEnv(), set()
    for number in numbers:
        assert training_world(number).goal in env.reset(world=number)
        seen.add(training_world(number).graph_id)
    assert seen.isdisjoint(world.graph_id for world in misstep.worlds(suite="wide"))


@pytest.mark.parametrize(("extra", "library"), [("gym", "gymnasium"), ("mcp", "mcp"), ("inspect", "inspect_ai")])
@pytest.mark.slow
def test_training_needs_no_extra_and_a_missing_one_says_how_to_install_it(extra, library):
    code = (
        f"import sys; sys.modules['{library}'] = sys.modules['trl'] = None\n"
        f"import misstep.integrations.training, misstep.integrations.{extra}"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f"pip install '.[{extra}]'" in result.stderr.splitlines()[-1]
