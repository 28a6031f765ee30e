"""The same moves on the same world give the same scores, whichever way they come in."""

import json
import random

import gymnasium
import pytest

import misstep
import misstep.integrations.gym
from misstep.agents.scripted import frontier_move
from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.grid import MOVES
from misstep.integrations.training import TrainingEnv
from tests.support.model_servers import ChatServer
from tests.support.players import inspect_eval, play_over_mcp, step_of, terminal

KEYS = dict(zip(MOVES, "wsad", strict=True))


def flawed_walk(lapses, ending):
    """A walk with errors of both kinds and moves into walls, on which the two sets of rules disagree."""
    for seed, world in enumerate(misstep.worlds(suite="paper") * 20):
        rng, episode, moves = random.Random(seed), ScoredEpisode(world, world.budget()), []
        while not episode.ending:
            moves.append(rng.choice(list(MOVES)) if rng.random() < lapses else frontier_move(episode.knowledge))
            episode.step(moves[-1])
        row = episode.row()
        [written] = misstep.score([{"world_id": world.id, "moves": moves}], [world], rules="written")
        flawed = row["exploration_errors"] and row["exploitation_errors"] and row["invalid_actions"]
        if episode.ending == ending and flawed and len(moves) < 60 and written["errors"] != row["errors"]:
            return world, moves
    raise AssertionError("no such walk")


@pytest.mark.parametrize(
    ("lapses", "ending", "rules"), [(0.4, "goal_activated", "released"), (0.8, "budget_exhausted", "written")]
)
@pytest.mark.slow
def test_every_way_in_gives_the_same_scores(lapses, ending, rules, cli, tmp_path, monkeypatch):
    world, moves = flawed_walk(lapses, ending)
    walks, worlds, out = tmp_path / "walks.jsonl", tmp_path / "worlds.jsonl", tmp_path / "run.db"
    misstep.worlds(suite="paper", ids=[world.id], out=worlds)
    walks.write_text(json.dumps({"world_id": world.id, "moves": moves}))
    flags, settings = ["--worlds", worlds, "--rules", rules], {"worlds": str(worlds), "rules": rules}
    expected = json.loads(cli("score", walks, *flags, "--budget", 3, "--json").out)
    assert expected["terminated_reason"] == ending

    rows = {}
    for name, actions in {"Grid": map(list(MOVES).index, moves), "Text": moves}.items():
        env = gymnasium.make(f"misstep/{name}-v0", **settings)
        env.reset()
        rows[name] = [env.step(action) for action in actions][-1][4]["scores"]

    training = TrainingEnv(**settings)
    training.reset()
    for move in moves:
        training.move(move)
    rows["training"] = training.scores

    with ChatServer(lambda messages: json.dumps({"move": moves[step_of(messages)]})) as server:
        score = inspect_eval(server, tmp_path, monkeypatch, settings).samples[0].scores["missteps"]
        rows["inspect"] = score.metadata | score.value
        assert cli("run", "--model", "model", "--base-url", server.url, *flags, "--out", out).code == 0
    play_over_mcp(moves, "--label", "mcp", "--out", out, *flags)
    with terminal("play", "--out", out, *flags) as screen:
        screen.wait_for("Press Enter")
        screen.press("\n" + "".join(map(KEYS.get, moves)))
        assert screen.finish() == 0
    rows |= {row["agent"]: row for row in misstep.Run(out).rows()}

    assert rows.keys() == {"Grid", "Text", "training", "inspect", "model", "mcp", "human"}
    for way, row in rows.items():
        assert {field: row[field] for field in expected} == expected, way
