"""Minigrid and BabyAI. Only playing needs Minigrid: a stored episode is scored, told and drawn from its scenes."""

from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.minigrid.actions import recorded_actions
from misstep.envs.minigrid.game import Game
from misstep.envs.minigrid.levels import minigrid_worlds
from misstep.envs.minigrid.logs import read_log
from misstep.envs.minigrid.map import MinigridMap
from misstep.envs.minigrid.wording import MinigridWording

VOCABULARY = Vocabulary(
    name="Minigrid",
    activity="The agent turns and walks in a grid, seeing only what is ahead, to do a mission such as fetching a ball.",
    place="position",
    places="positions",
    unexplored="unseen cell",
    exploring="Exploring means bringing a cell into view for the first time, or opening a box that may hide a key.",
    task="A task is a part of the mission whose object the agent has seen, or a step on the way, such as taking a key.",
    never_found="never saw something that the mission needed",
    not_returned="saw what the mission needed, but did not complete it",
    unclear="left the mission unfinished, and its steps do not show one cause",
    refused="had no effect",
)
ADAPTER = Adapter(
    MinigridMap,
    MinigridWording,
    Game,
    minigrid_worlds,
    read_actions=recorded_actions,
    read_log=read_log,
    vocabulary=VOCABULARY,
)
