"""In every environment, an error is not among its own sound moves, and a refused move is not recommended."""

from pathlib import Path

import pytest

import misstep
from examples.shop import Shop
from misstep.envs.adapters import adapter_of
from misstep.logs.reading import read_logs
from tests.support.verdict_checks import check_verdicts

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "selection",
    [
        {"suite": "small", "seeds": 1},
        {"worlds": ROOT / "examples" / "worlds" / "shop.yaml"},
        {"env": Shop, "seeds": 3},
        {"env": "minigrid:BabyAI-KeyCorridorS3R2-v0", "seeds": 2},
        {"env": "minigrid:MiniGrid-DoorKey-6x6-v0", "seeds": 2},
    ],
    ids=["grid", "places", "own", "babyai", "minigrid"],
)
def test_a_wanderer(selection):
    assert sum(check_verdicts(world, seed=seed) for world in misstep.worlds(**selection)[:3] for seed in range(4)) > 20


def alfworld_walks(path):
    return [adapter_of("alfworld").read_log("", {}, episode) for episode in read_logs([path])]


def test_the_logs_of_alfworlds_engine():
    walks = alfworld_walks(ROOT / "tests" / "fixtures" / "alfworld-engine.jsonl.gz")
    assert sum(check_verdicts(walk.world, walk.moves) for walk in walks) > 500


def test_a_real_models_alfworld_logs(shared_data):
    walks = alfworld_walks(shared_data / "alfworld" / "episodes.jsonl.gz")
    assert sum(check_verdicts(walk.world, walk.moves) for walk in walks) == 49
    mug = next(walk for walk in walks if "Mug-None-Desk-308/trial_T20190909_210238" in walk.world.id)
    episode = misstep.ScoredEpisode(mug.world)
    episode.play(mug.moves[:6])
    assert (episode.verdict.error, "go to drawer 3" in episode.verdict.sound_moves) == (True, False)
