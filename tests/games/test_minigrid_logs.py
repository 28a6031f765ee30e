"""Logs of Minigrid, and levels that a user registers."""

import gymnasium
import pytest

import misstep
from tests.support.balrog import write_episode

LEVELS = '''
import gymnasium
from minigrid.core.world_object import Ball, Key, Lava
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.envs.babyai.core.verifier import GoToInstr, ObjDesc, PickupInstr


class Mixed(RoomGridLevel):
    """It draws its kind of mission before it is seeded."""

    def __init__(self, num_dists=1, lava=False, **settings):
        self.kind, self.num_dists, self.lava = self._rand_elem([GoToInstr, PickupInstr]), num_dists, lava
        super().__init__(room_size=6, num_rows=1, num_cols=1, **settings)

    def gen_mission(self):
        self.agent_pos, self.agent_dir = (1, 1), 0
        self.put_obj(Ball("red"), 4, 2)
        if self.num_dists or self.lava:
            self.put_obj(Lava() if self.lava else Key("blue"), 3, 3)
        self.instrs = self.kind(ObjDesc("ball", "red"))


class Timed(Mixed):
    def step(self, action):
        return super().step(action)


gymnasium.register("Mixed-v0", entry_point=Mixed)
gymnasium.register("Hot-v0", entry_point=lambda **settings: Mixed(lava=True, **settings))
gymnasium.register("Timed-v0", entry_point=Timed)
'''
ENV = "minigrid:own_levels:Mixed-v0"
NOTICE = "\n\nYour previous output action: 'up\ndown' is not a valid action. Defaulted to action: go forward\n"
STEPS = [
    ("go forward", "a wall 3 steps forward\na wall 1 step left\na red ball 1 step right and 2 steps forward"),
    ("go forward", "a wall 2 steps forward\na wall 1 step left\na red ball 1 step right and 1 step forward"),
    ("go forward", "a wall 1 step forward\na wall 1 step left\na red ball 1 step right"),
    ("turn right", "a wall 1 step left\na red ball 1 step forward"),
    ("pick up", "You carry a red ball\na wall 4 steps forward\na wall 1 step left"),
]


@pytest.fixture(autouse=True)
def own_levels(write_module):
    write_module("own_levels", LEVELS)
    yield
    for level in ("Mixed-v0", "Hot-v0", "Timed-v0"):
        gymnasium.registry.pop(level, None)


def scored(folder, steps, mission="pick up the red ball"):
    write_episode(folder / "m", "babyai", f"Mixed-v0/{mission.split()[0]}", steps, mission=mission, progression=1.0)
    [row] = misstep.score(folder / "m", env=ENV, out=folder / "run.db")
    return row, list(misstep.Run(folder / "run.db").step_rows())


@pytest.mark.parametrize(("mission", "steps"), [("pick up the red ball", 5), ("go to the red ball", 4)])
def test_a_log_is_replayed_with_its_own_kind_of_mission(tmp_path, mission, steps):
    row, _ = scored(tmp_path, STEPS[:steps], mission)
    assert (row["success"], row["steps"], row["union_errors"], row["diverged_at"]) == (True, steps, 0, None)
    assert row["setting"] == f"game={mission.split()[0]}, num_dists=0"


def test_a_log_with_more_things_than_the_default_is_another_setting(tmp_path):
    key = ["2 steps right and 1 step forward", "2 steps right"]
    steps = [(action, f"{view}\na blue key {way}") for (action, view), way in zip(STEPS, key, strict=False)]
    write_episode(tmp_path / "m", "babyai", "Mixed-v0/go", steps, mission="go to the red ball")
    [row] = misstep.score(tmp_path / "m", env=ENV)
    assert (row["setting"], row["diverged_at"]) == ("game=go", None)


def test_a_reply_that_the_harness_replaced_is_refused_though_the_agent_moves(tmp_path):
    row, steps = scored(tmp_path, [STEPS[0], ("up\ndown", NOTICE + STEPS[1][1]), *STEPS[2:]])
    assert (row["success"], [step["error_type"] for step in steps]) == (True, [None, "refused", None, None, None])
    assert row["unreadable_replies"] == 1
    assert 'the harness played "go forward"' in steps[1]["why"]


def test_nothing_is_judged_once_a_view_differs(tmp_path):
    row, steps = scored(tmp_path, [*STEPS[:2], ("go forward", "a wall 5 steps forward"), *STEPS[3:]])
    assert (row["diverged_at"], row["success"], [step["case"] for step in steps]) == (3, True, [2, 2, 0, 0, 0])


def test_a_users_level_is_played_the_same_each_time(tmp_path):
    assert len({tuple(world.content_hash for world in misstep.worlds(env=ENV, seeds=8)) for _ in range(2)}) == 1
    rows = list(misstep.run(env=ENV, seeds=8, agents="frontier", out=tmp_path / "run.db").rows())
    assert {(row["success"], row["union_errors"]) for row in rows} == {(True, 0)}


@pytest.mark.parametrize(
    ("level", "message"),
    [("own_levels:Hot-v0", "has lava"), ("own_levels:Timed-v0", "step method"), ("Mixed-v1", "my.module:Mixed-v1")],
)
def test_a_users_level_with_other_rules_is_refused(level, message):
    with pytest.raises(misstep.InputError, match=message):
        misstep.worlds(env=f"minigrid:{level}", seeds=1)
