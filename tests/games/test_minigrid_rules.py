"""Verdicts in small drawn rooms, each worked out from the rules, and played in Minigrid itself."""

import pytest
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Door, Key, Wall
from minigrid.minigrid_env import MiniGridEnv

import misstep
from misstep.envs.minigrid.scenes import ACTIONS, SceneMaker
from misstep.envs.scenes.world import SceneWorld

THINGS = {
    "#": Wall,
    "o": lambda: Ball("red"),
    "x": lambda: Ball("green"),
    "k": lambda: Key("blue"),
    "b": lambda: Box("grey", Key("blue")),
    "L": lambda: Door("blue", is_locked=True),
    "D": lambda: Door("yellow"),
    "/": lambda: Door("yellow", is_open=True),
}
LETTERS = dict(zip("lrfpdtn", ACTIONS, strict=True))


class Drawn(MiniGridEnv):
    """The agent is `>`. No mission ends here."""

    def __init__(self, rows, mission):
        super().__init__(MissionSpace(lambda: mission), width=len(rows[0]), height=len(rows))
        self.rows = rows

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        for y, row in enumerate(self.rows):
            for x, letter in enumerate(row):
                if letter == ">":
                    self.agent_pos, self.agent_dir = (x, y), 0
                elif letter in THINGS:
                    self.grid.set(x, y, THINGS[letter]())


def played(picture, mission, letters, boxes=False, rules="released"):
    env = Drawn(picture.split(), mission)
    maker = SceneMaker(env.reset()[0], boxes)
    scenes = [maker.latest._replace(goal=mission)]
    for action in map(LETTERS.get, letters):
        scene = maker.after(action, env.step(ACTIONS.index(action))[0])
        scenes.append(scene._replace(action=action, step=len(scenes), goal=mission))
    episode = misstep.ScoredEpisode(SceneWorld("drawn", "minigrid:drawn", scenes=scenes), rules=rules)
    episode.play([scene.action for scene in scenes[1:]])
    return episode


def verdicts(*arguments, **options):
    """Each step's case, with ! after an error."""
    row = played(*arguments, **options).row()
    return " ".join(case + "!" * int(error) for case, error in zip(row["cases"], row["errors"], strict=True))


CORRIDOR = "####### #>...o# #######"
ROOM = "###### #>..o# #....# #..k.# ######"
TWO_DOORS = "####### #.D>D.# #######"
LOCKED = "####### #k>.L.# #######"
BLOCKED = "####### #>xD.o# #.##### #######"
PICK_UP = "pick up the red ball"


@pytest.mark.parametrize(
    ("picture", "mission", "letters", "expected"),
    [
        pytest.param(CORRIDOR, PICK_UP, "fffp", "2 2 2 2", id="straight to the goal"),
        pytest.param(CORRIDOR, PICK_UP, "flrf", "2 2! 2 2", id="a turn away is an error, and the turn back is none"),
        pytest.param(CORRIDOR, PICK_UP, "pdtnffff", "2! 2! 2! 2! 2 2 2 2!", id="what changes nothing is an error"),
        pytest.param(TWO_DOORS, PICK_UP, "tll", "1 1 1", id="a door is opened, and the agent looks behind"),
        pytest.param(TWO_DOORS, PICK_UP, "ttt", "1 1! 1!", id="a door to a room that was seen whole is no use"),
        pytest.param(LOCKED, PICK_UP, "llpllft", "1 4 3 3 3 3 3", id="a key is a task once it and its door are seen"),
        pytest.param(LOCKED, PICK_UP, "llpdp", "1 4 3 3! 3", id="dropping a needed key is an error"),
        pytest.param(LOCKED, PICK_UP, "ft", "1! 1!", id="a locked door is no target without its key"),
        pytest.param(BLOCKED, PICK_UP, "pft", "4 1 1", id="a thing in the only way is a task"),
        pytest.param(BLOCKED, PICK_UP, "pftffp", "4 1 1 2 2 2!", id="full hands take nothing"),
        pytest.param(BLOCKED, PICK_UP, "pftffllfdllfp", "4 1 1" + " 2" * 10, id="making room is a gain"),
        pytest.param(BLOCKED, PICK_UP, "pftfd", "4 1 1 2 2!", id="but not in the only way"),
        pytest.param(BLOCKED, PICK_UP, "pd", "4 1!", id="nor is putting a thing back in the way neutral"),
        pytest.param(ROOM, "go to the grey box", "frfl", "1! 1 0 0", id="with no target, no step is judged"),
        pytest.param("###### #.>k.# ######", PICK_UP, "pdpd", "0 0 1! 1!", id="a key is worth taking along, once"),
        pytest.param("###### #.>x.# ######", PICK_UP, "pd", "1! 0", id="a stray ball is not"),
        pytest.param("##### #>/.# #####", "open the yellow door", "tt", "2 2", id="an open door is shut to open it"),
        pytest.param("###### #>ko.# ######", PICK_UP, "p", "4", id="a goal that no way reaches is not ready"),
    ],
)
def test_verdicts(picture, mission, letters, expected):
    assert verdicts(picture, mission, letters) == expected


def test_a_box_is_to_be_explored_only_where_boxes_hide_things():
    room = "###### #.>b.# ######"
    assert verdicts(room, PICK_UP, "t", boxes=True) == "1"
    assert verdicts(room, PICK_UP, "t") == "1!"


def test_looking_around_with_the_goal_ready_is_an_error_only_under_the_released_rules():
    room = "####### #..>.o# #######"
    assert verdicts(room, PICK_UP, "l") == "2!"
    assert verdicts(room, PICK_UP, "l", rules="written") == "2"


def test_a_closed_door_costs_a_step():
    """The way north and the way south are alike but for their doors."""
    room = "####### #../..# #.>#o.# #../..# #######"
    before = "llll"
    assert played(room, PICK_UP, before).sound_moves() == ["left", "right"]
    assert played(room.replace("/", "D", 1), PICK_UP, before).sound_moves() == ["right"]


def test_swapping_two_needed_things_for_ever_is_an_error():
    mission = "put the red ball next to a box and put the green ball next to a box"
    row = played("####### #..>ox# #.....# ###D### #######", mission, "p" + "dp" * 6).row()
    assert row["errors"].startswith("000")
    assert row["errors"][-4:].count("1") == 4


def test_the_way_to_where_a_thing_goes_may_be_cleared_first():
    episode = played("####### #o>x.k# #######", "put the red ball next to the key", "p")
    assert episode.verdict.progress and not episode.verdict.error


def test_the_order_of_a_mission_holds():
    room = "###### #o.>x# ######"
    first = played(room, "go to the red ball, then pick up the green ball", "pd")
    assert first.knowledge.drawing().done == []
    second = played(room, "go to the red ball after you pick up the green ball", "p")
    assert second.knowledge.drawing().done == ["pick up the green ball"]


def test_a_side_is_that_of_the_start_and_holds_only_in_its_room():
    room = "####### #.o#o.# #>./..# #.o#..# #######"
    assert played(room, "pick up the ball on your left", "ff").knowledge.targets == {(1, -1)}
