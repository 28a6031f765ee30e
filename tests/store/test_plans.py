"""Planned episodes that have no result, and environments whose code has changed."""

import pytest

import misstep
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.run_files import WORLDS, mock

DOOR = """
class Door:
    rules, goal, max_steps = "Leave.", "leave", 3

    def reset(self, seed):
        if seed in {failing}:
            raise OSError("no such page")
        return {{"place": "hall", "exits": {{"out": None}}}}

    def step(self, action):
        return {{"place": "yard", "achieved": {achieved}}}
"""
RUN = {"env": "door:Door", "agents": "frontier", "seeds": 4, "out": "run.db"}


@pytest.fixture
def door(write_module):
    return lambda failing=(), achieved=("leave",): write_module("door", DOOR.format(failing=failing, achieved=achieved))


def endings(path="run.db"):
    return sorted((row["world_id"], row["repeat"], row["terminated_reason"]) for row in misstep.Run(path).rows())


def test_an_episode_whose_reset_raises_reaches_the_bounds(door, cli):
    door(failing=range(9))
    misstep.run(**RUN | {"seeds": 20})
    rows = list(misstep.Run("run.db").rows())
    assert [row["terminated_reason"] for row in rows] == ["goal_activated"] * 11 + ["interrupted"] * 9
    assert rows[-1].keys() == rows[0].keys()
    assert "success is 55.0% or 100.0% for frontier" in cli("compare", "run.db").err
    misstep.run(**RUN | {"seeds": 2, "first_seed": 12})
    assert list(misstep.Run("run.db").rows()) == rows


def test_episodes_that_never_began_have_rows_until_they_are_played(tmp_path):
    with ChatServer(solver) as server:
        plan = {**mock(server), **WORLDS, "repeats": 3, "out": tmp_path / "run.db"}
        run = misstep.run(**plan, max_tokens=3000, max_output_tokens=20, concurrency=1)
        assert len(list(run.episodes())) < len(list(run.rows())) == 6
        assert sum(row["terminated_reason"] == "interrupted" for row in run.rows()) == run.unfinished
        misstep.merge(run, merged := tmp_path / "merged.db")
        misstep.salvage(run, saved := tmp_path / "saved.db")
        assert endings(merged) == endings(saved) == endings(run.path) == endings(misstep.drop(merged, "mock")) != []
        assert endings(merged) == []
        assert [row["success"] for row in misstep.run(**plan, max_output_tokens=20).rows()] == [True] * 6


def test_a_smaller_plan_that_covers_all_that_began_replaces_the_larger(door):
    door(failing=(2, 3))
    misstep.run(**RUN, repeats=2)
    assert len(endings()) == 8
    misstep.run(**RUN | {"seeds": 2})
    assert len(endings()) == 8
    misstep.run(**RUN | {"seeds": 2}, repeats=2)
    assert [ending for *_, ending in endings()] == ["goal_activated"] * 4


def test_episodes_that_an_early_stop_spared_have_no_rows(tmp_path):
    run = misstep.run(
        agents=["frontier", "random"], **WORLDS | {"seeds": 60}, until_decided="success", out=tmp_path / "a.db"
    )
    assert (run.spared > 0, list(run.missing_rows())) == (True, [])


def test_changed_code_of_an_environment_is_refused_until_it_is_accepted(door):
    door()
    misstep.run(**RUN)
    before = list(misstep.Run("run.db").rows())
    door(achieved=())
    with pytest.raises(misstep.InputError, match=r"(?s)other code for door:Door.*Door.step changed.*--accept-change"):
        misstep.run(**RUN, label="later")
    with pytest.raises(misstep.InputError, match="other code for door:Door"):
        misstep.score([{"seed": 0, "actions": ["out"]}], env="door:Door", out="run.db")
    misstep.run(**RUN | {"out": "later.db"}, label="later")
    with pytest.raises(misstep.InputError, match="other code for door:Door"):
        misstep.merge(["run.db", "later.db"], "all.db")
    assert list(misstep.Run("run.db").rows()) == before

    door(failing=(99,))
    run = misstep.run(**RUN, label="later", accept_change="a seed that is not used")
    assert [(one["code"], one["reason"]) for one in run.accepted_changes()] == [
        ("door:Door", "a seed that is not used")
    ]
    door(failing=(98,))
    with pytest.raises(misstep.InputError, match="on record for an earlier change"):
        misstep.run(**RUN, accept_change="a seed that is not used")
    door()
    assert misstep.run(**RUN).new == 0


def test_an_environment_that_never_started_can_be_mended_freely(door):
    door(failing=range(4))
    assert misstep.run(**RUN).unfinished == 4
    door()
    assert misstep.run(**RUN).new == 4


def test_several_levels_share_a_file_as_its_settings(tmp_path):
    levels, out = ["minigrid:MiniGrid-Empty-5x5-v0", "minigrid:MiniGrid-Empty-6x6-v0"], tmp_path / "run.db"
    for number, level in enumerate(levels):
        for path in (out, tmp_path / f"{number}.db"):
            misstep.run(env=level, agents="frontier", seeds=1, out=path)
    misstep.merge([tmp_path / "0.db", tmp_path / "1.db"], merged := tmp_path / "merged.db")
    for run in map(misstep.Run, (out, merged)):
        assert run.settings["env"] == "minigrid"
        assert [(row["env"], row["setting"]) for row in run.rows()] == [(one, f"game={one[9:]}") for one in levels]
    with pytest.raises(misstep.InputError, match="env: 'minigrid' in the file, 'grid' now"):
        misstep.run(agents="frontier", **WORLDS, out=out)
