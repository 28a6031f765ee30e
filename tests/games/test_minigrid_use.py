"""Minigrid through the command line, the API and the wrapper."""

import copy
import json
import os
import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from minigrid.wrappers import ImgObsWrapper, StochasticActionWrapper

import misstep
from misstep.envs.minigrid.levels import FAMILIES
from misstep.envs.minigrid.scenes import ACTIONS
from misstep.integrations.minigrid import VerdictWrapper
from tests.support.babyai import bot_walk
from tests.support.model_servers import ChatServer

GO_TO = "BabyAI-GoToLocal-v0"
ENV = f"minigrid:{GO_TO}"


def rate(rows):
    rows = list(rows)
    return sum(row["union_errors"] for row in rows) / sum(row["steps"] - row["unjudged_steps"] for row in rows)


def without_minigrid(*arguments):
    program = "import sys; sys.modules.update(minigrid=None, gymnasium=None); from misstep.cli import main; main()"
    return subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize(
    "level",
    [
        "MiniGrid-Empty-Random-6x6-v0",
        "MiniGrid-FourRooms-v0",
        "MiniGrid-DoorKey-8x8-v0",
        "MiniGrid-MultiRoom-N6-v0",
        "MiniGrid-KeyCorridorS3R3-v0",
        "MiniGrid-ObstructedMaze-1Q-v1",
        "BabyAI-UnlockToUnlock-v0",
        "BabyAI-BossLevel-v0",
    ],
)
def test_frontier_wins(level, tmp_path):
    rows = misstep.run(env=f"minigrid:{level}", seeds=3, agents="frontier", out=tmp_path / "run.db").rows()
    assert [(row["success"], row["union_errors"]) for row in rows] == [(True, 0)] * 3


def test_every_registered_level_is_played_or_refused_by_name():
    played = []
    for level in [name for name in gymnasium.registry if name.startswith(("MiniGrid-", "BabyAI-"))]:
        try:
            played.append(misstep.ScoredEpisode(misstep.worlds(env=f"minigrid:{level}", seeds=1)[0]))
        except misstep.InputError as error:
            assert str(error).startswith(level) and "does not model" in str(error)
            assert "Debug" in level or not level.startswith(("BabyAI", *(f"MiniGrid-{name}" for name in FAMILIES)))
    assert len(played) > 120
    assert all(episode.knowledge.case for episode in played)


@pytest.mark.parametrize("level", [GO_TO, "BabyAI-PutNextLocal-v0", "BabyAI-GoToSeqS5R2-v0", "BabyAI-UnlockLocal-v0"])
def test_minigrids_own_bot_errs_little_and_random_much(level, tmp_path, caplog):
    rows = misstep.score([bot_walk(level, seed) for seed in range(8)], env=f"minigrid:{level}")
    assert all(row["success"] for row in rows)
    assert rate(rows) <= 0.02
    assert not caplog.messages
    assert rate(misstep.run(env=f"minigrid:{level}", seeds=3, agents="random", out=tmp_path / "run.db").rows()) > 0.25


def test_a_planted_weakness_is_the_bottleneck(tmp_path):
    agents = ["noisy:explore=1,exploit=0", "noisy:explore=0,exploit=1"]
    plan = {"env": "minigrid:MiniGrid-FourRooms-v0", "seeds": 12, "assist": ["none", "explore", "exploit"]}
    misstep.run(**plan, agents=agents, out=tmp_path / "run.db")
    explorer, exploiter = misstep.compare(tmp_path / "run.db").bottlenecks
    assert f"{agents[0]} is exploration" in explorer.sentence
    assert f"{agents[1]} is exploitation" in exploiter.sentence


def test_a_stored_run_needs_no_minigrid(cli, tmp_path):
    run = tmp_path / "run.db"
    code, out, err = cli("run", "--env", ENV, "--seeds", 12, "--agent", "random", "forgetful:k=2", "--out", run)
    assert code == 0, err
    assert "rejected" not in out + err
    for arguments in (("export", run, "--steps"), ("export", run, "--rules", "written")):
        result = without_minigrid(*arguments)
        assert (result.returncode, result.stdout) == (0, cli(*arguments).out), result.stderr


def test_a_missing_extra_gets_one_line(tmp_path):
    result = without_minigrid("run", "--env", ENV, "--agent", "random", "--out", tmp_path / "run.db")
    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert "pip install '.[minigrid]'" in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["minigrid:MiniGrid-LavaGapS5-v0"], "MiniGrid-LavaGapS5-v0 has lava"),
        (["minigrid:BabyAI-PickupDistDebug-v0"], "ends at a wrong choice"),
        (["minigrid:BabyAI-GoToLocal"], "Did you mean 'BabyAI-GoToLocal-v0'"),
        (["minigrid:CartPole-v1"], "unknown Minigrid level"),
        (["minigrid"], "name a level"),
        (["minigrid:BabyAI-OpenDoor-v0", "--set", "debug=true"], "unknown setting"),
        ([ENV, "--set", "num_dists=many"], "num_dists"),
        ([ENV, "--set", "size=8"], "cannot make"),
        (["minigrid:MiniGrid-Empty-8x8-v0", "--set", "size=40"], "at most 27"),
    ],
)
def test_refusals(arguments, message, cli, tmp_path):
    code, _, err = cli("run", "--env", *arguments, "--agent", "random", "--out", tmp_path / "run.db")
    assert code == 2
    assert message in " ".join(err.split())


def test_a_level_that_minigrid_would_never_finish_making_is_refused(monkeypatch):
    monkeypatch.setattr("misstep.envs.minigrid.levels._MOST_DRAWS", 10_000)
    with pytest.raises(misstep.InputError, match="no layout fits"):
        misstep.worlds(env=ENV, generate={"num_dists": 100})


def test_done_actions_are_refused(monkeypatch):
    monkeypatch.setattr("minigrid.envs.babyai.core.verifier.use_done_actions", "1")
    with pytest.raises(misstep.InputError, match="BABYAI_DONE_ACTIONS"):
        misstep.worlds(env=ENV)


@pytest.mark.parametrize("settings", [{"size": 27}, {"agent_view_size": 3}, {"agent_view_size": 11}])
def test_the_largest_grid_and_other_views_are_played(settings, tmp_path):
    level = "minigrid:MiniGrid-Empty-Random-6x6-v0"
    rows = misstep.run(env=level, generate=settings, seeds=6, agents="frontier", out=tmp_path / "run.db").rows()
    assert all(row["success"] for row in rows)


def test_actions_are_read_by_number_and_by_name():
    walk = bot_walk("BabyAI-PutNextLocal-v0", 3)
    spoken = ["Turn left", "turn_right", "go forward", "pick up", "drop"]
    forms = [ACTIONS.__getitem__, spoken.__getitem__, str, np.int64]
    walks = [walk, *({**walk, "actions": list(map(form, walk["actions"]))} for form in forms)]
    rows = misstep.score(walks, env="minigrid:BabyAI-PutNextLocal-v0")
    assert {(row["success"], row["cases"], *row["moves"]) for row in rows} == {
        (True, rows[0]["cases"], *(ACTIONS[number] for number in walk["actions"]))
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [0, 7]}, "step 2: the action 7 is none of 0"),
        ({"actions": [True]}, "step 1: the action True"),
        ({"actions": ["froward"]}, "Did you mean 'forward'"),
        ({"actions": "left"}, "needs actions"),
        ({"seed": None}, "needs the seed"),
        ({"mission": "go to the moon"}, "played in another game"),
    ],
)
def test_bad_walks_are_refused(change, message):
    with pytest.raises(misstep.InputError, match=message):
        misstep.score([bot_walk(GO_TO, 0) | change], env=ENV)


def test_an_outcome_that_differs_is_refused():
    with pytest.raises(misstep.InputError, match="recorded as a success"):
        misstep.score([{"seed": 0, "actions": ["done", None], "success": True}], env=ENV)


def test_a_win_after_minigrids_own_limit_is_a_win():
    walk = bot_walk(GO_TO, 0)
    assert misstep.score([{**walk, "actions": [6] * 200 + walk["actions"]}], env=ENV)[0]["success"]


def test_walks_cluster_by_game():
    walks = [{"seed": seed, "actions": [2]} for seed in (0, 0, 1)]
    assert len({row["graph_id"] for row in misstep.score(walks, env=ENV)}) == 2
    assert len({row["graph_id"] for row in misstep.score(walks, env="minigrid:MiniGrid-Empty-8x8-v0")}) == 1


def test_an_exported_run_scores_the_same(cli, tmp_path):
    class Sloppy:
        def move(self, history):
            return history.rng.choice([*ACTIONS, "jump", "2", "Turn left", None])

    rows = misstep.run(env=ENV, seeds=3, agents=Sloppy, out=tmp_path / "run.db").rows()
    rows = list(rows)
    again = misstep.score(json.loads(json.dumps(rows)), env=ENV)
    assert [(row["cases"], row["errors"]) for row in again] == [(row["cases"], row["errors"]) for row in rows]


def test_a_models_run_resumes_in_mid_game(tmp_path):
    level = "BabyAI-PutNextLocal-v0"
    route = [ACTIONS[number] for number in bot_walk(level, 0)["actions"]]
    with ChatServer(lambda messages: json.dumps({"action": route[len(messages) // 2 - 1]})) as server:
        plan = {"env": f"minigrid:{level}", "seeds": 1, "models": misstep.Model("scripted", base_url=server.url)}
        assert misstep.run(**plan, out=tmp_path / "run.db", max_tokens=3000).unfinished == 1
        assert 0 < server.answered < len(route)
        [row] = misstep.run(**plan, out=tmp_path / "run.db").rows()
    assert (row["success"], row["moves"], server.answered) == (True, route, len(route))


@pytest.mark.real_model
def test_a_real_model_plays(tmp_path):
    model = misstep.Model("smol", base_url=os.environ["MISSTEP_TEST_BASE_URL"])
    settings = {"budget": 0.1, "schema": True, "temperature": 0, "max_output_tokens": 40}
    [row] = misstep.run(env=ENV, seeds=1, models=model, out=tmp_path / "run.db", **settings).rows()
    assert row["terminated_reason"] in ("budget_exhausted", "goal_activated")
    assert row["calls"] == row["steps"] == len(row["errors"]) > row["unreadable_replies"] == 0


def test_a_model_reads_its_view_in_words():
    [world] = misstep.worlds(env="minigrid:MiniGrid-DoorKey-5x5-v0", seeds=1)
    episode = misstep.ScoredEpisode(world)
    wording, known = world.wording, episode.knowledge
    assert wording.describe(episode.step("right"), known).splitlines() == [
        "Step 1. You are at (0, 0), facing north, and hold nothing.",
        "Things: a yellow key 1 ahead, straight on; a locked yellow door 2 ahead, 1 right.",
        "Walls: 0 to 1 ahead, 1 right; 0 to 2 ahead, 1 left; 3 ahead, 1 left to 1 right.",
        "Floor: 0 to 1 ahead, straight on; 2 ahead, straight on to 1 right.",
        "You can: left, right, pickup.",
        "Mission: use the key to open the door and then get to the goal.",
    ]
    episode.step("pickup")
    assert wording.describe(episode.step(None), known).startswith("Step 3. Your reply did not give one action")
    assert wording.summarise(known, wording.summary_parts).splitlines()[1:] == [
        "Floor seen: (0, -2) to (1, -2); (0, -1) to (0, 0).",
        "Walls seen: (-1, -3) to (1, -3); (-1, -2) to (-1, 0); (1, -1) to (1, 0); (-1, 1) to (0, 1).",
        "Unseen cells beside those seen: (2, -2).",
        "Things seen: locked yellow door at (1, -2).",
        "Done: pick up the key.",
        "Ready to be done: unlock the yellow door.",
    ]


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('{"action": "forward"}', "forward"),
        ('```json\n{"reason": "left is a wall", "action": "Turn Right"}\n```', "right"),
        ("Action: pick up", "pickup"),
        ("go forward", "forward"),
        ('{"action": "north"}', None),
        ("I could go left or right.", None),
    ],
)
def test_replies(reply, action):
    wording = misstep.worlds(env=ENV, seeds=1)[0].wording
    assert wording.read(reply, None, strict=False, cut_off=False) == action
    assert wording.read(reply, None, strict=True, cut_off=False) == (action if reply.startswith("{") else None)


@pytest.mark.parametrize("level", ["BabyAI-PutNextLocal-v0", "MiniGrid-ObstructedMaze-1Dlhb-v0"])
def test_the_wrapper_gives_the_verdicts_of_score_and_changes_nothing(level):
    env, plain = VerdictWrapper(gymnasium.make(level), chance=True), gymnasium.make(level)
    for seed, care in ((0, 0), (1, 0.9)):
        rng, actions, infos = random.Random(seed), [], [{}]
        env.reset(seed=seed), plain.reset(seed=seed)
        while "scores" not in infos[-1]:
            careful = env.episode.knowledge.frontier_moves() if rng.random() < care else []
            actions.append(ACTIONS.index(rng.choice(careful or ACTIONS)))
            (seen, *outcome, info), (same, *expected, _) = env.step(np.int64(actions[-1])), plain.step(actions[-1])
            assert (seen["image"] == same["image"]).all() and outcome == expected
            infos.append(info)
        [row] = misstep.score([{"seed": seed, "actions": actions}], env=f"minigrid:{level}", chance=True)
        assert "".join(str(info["case"]) for info in infos[1:]) == row["cases"]
        for kind in ("exploration", "exploitation"):
            assert sum(info[f"{kind}_error"] for info in infos[1:]) == row[f"{kind}_errors"]
        assert info["is_success"] == row["success"] == bool(care)
        assert all(row[name] == value for name, value in info["scores"].items() if name != "terminated_reason")


def test_a_wrapped_level_can_be_copied_in_mid_episode():
    env = VerdictWrapper(gymnasium.make(GO_TO), chance=True)
    env.reset(seed=1)
    env.step(0)
    copied = copy.deepcopy(env)
    assert [copied.step(action)[-1] for action in (0, 2, 1, 1)] == [env.step(action)[-1] for action in (0, 2, 1, 1)]


def test_the_wrapper_works_in_a_vector_and_under_other_wrappers():
    envs = gymnasium.make_vec(GO_TO, 2, vectorization_mode="sync", wrappers=[VerdictWrapper, ImgObsWrapper])
    envs.reset(seed=0)
    infos = [envs.step(np.array([6, 6]))[-1] for _ in range(70)]
    assert infos[0]["error"].all()
    assert infos[63]["scores"]["union_errors"].tolist() == [64, 64]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gymnasium.make("MiniGrid-Dynamic-Obstacles-5x5-v0"), "obstacles that move"),
        (lambda: gymnasium.make("BabyAI-OpenDoor-v0", debug=True), "unknown setting"),
        (lambda: gymnasium.make("CartPole-v1"), "Minigrid's own levels"),
        (lambda: StochasticActionWrapper(gymnasium.make(GO_TO)), "Put it around"),
    ],
)
def test_the_wrapper_refuses_what_it_would_judge_wrongly(make, message):
    with pytest.raises(misstep.InputError, match=message):
        VerdictWrapper(make())
