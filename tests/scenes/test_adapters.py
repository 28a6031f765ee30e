"""A new built-in environment takes one file, and one entry in `BUILT_IN`."""

import json

import pytest

import misstep
from misstep.envs.adapters import BUILT_IN, adapter_of

CORRIDOR = """
from misstep.core.scene import Scene
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter


class Corridor:
    rules, goal = "Walk to the end of the corridor.", "leave"

    def __init__(self, length=4):
        self.length = length

    def reset(self, seed):
        self.position = 0
        return self.step("wait")

    def step(self, action):
        self.position = max(0, self.position + {"forward": 1, "back": -1}.get(action, 0))
        exits = {"forward": f"room {self.position + 1}", "back": f"room {max(0, self.position - 1)}"}
        achieved = ("leave",) if self.position == self.length else ()
        return Scene(f"room {self.position}", exits, achieved=achieved, text="You can go forward or back.")


ADAPTER = Adapter(environment=Corridor, vocabulary=Vocabulary(name="the corridor", unexplored="unseen alcove"))
"""


@pytest.fixture
def corridor(write_module, monkeypatch, tmp_path):
    write_module("toy_corridor", CORRIDOR)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(BUILT_IN, "corridor", "toy_corridor")


def test_a_new_environment_is_run_scored_reported_and_replayed(corridor, cli, tmp_path):
    assert misstep.check_env("corridor") == []
    run = misstep.run(env="corridor", generate={"length": 3}, seeds=2, agents="frontier", out="run.db", workers=1)
    assert [(row["env"], row["success"], row["steps"]) for row in run.rows()] == [("corridor", True, 3)] * 2

    (tmp_path / "walks.jsonl").write_text(json.dumps({"seed": 0, "actions": ["forward", "back", "forward"]}))
    [row] = misstep.score("walks.jsonl", env="corridor", out="walks.db")
    assert (row["world_id"], row["errors"]) == ("corridor-s0", "010")

    assert cli("report", "walks.db", "--out", "page.html").code == 0
    assert "the corridor" in (tmp_path / "page.html").read_text()
    shown = cli("show", "walks.db", 1)
    assert (shown.code, "room 1" in shown.out, "unseen alcove" in shown.out) == (0, True, True), shown


def test_a_mistyped_name_suggests_the_new_environment(corridor):
    with pytest.raises(misstep.InputError, match="Did you mean 'corridor'"):
        misstep.worlds(env="coridor")


def test_a_users_module_may_be_called_grid(write_module):
    write_module("grid", CORRIDOR)
    [world] = misstep.worlds(env="grid:Corridor", seeds=1)
    assert (world.vocabulary.name, misstep.ScoredEpisode(world).observation.place) == ("Corridor", "room 0")


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_environment_has_its_own_words(name):
    assert adapter_of(name).vocabulary != adapter_of("my.module:MyEnv").vocabulary
