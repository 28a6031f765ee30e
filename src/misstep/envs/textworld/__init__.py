"""TextWorld's games, judged by what each command did and by what the player was shown."""

from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.textworld.command_map import CommandMap
from misstep.envs.textworld.naming import named_log, named_walk, named_worlds

VOCABULARY = Vocabulary(
    name="TextWorld",
    activity="The agent types commands in a text game, to find a thing in a house of rooms or to cook a recipe there.",
    place="room",
    places="rooms",
    unexplored="untried exit, door or container",
    exploring="Exploring means taking an exit, or opening a door or a container, for the first time.",
    task="A task is a step that the agent knows it needs, such as taking a key, unlocking a door or slicing a carrot.",
    never_found="never found what it needed",
    not_returned="knew what to do next, but did not do it",
    unclear="left both tasks to do and rooms to explore",
    lost="lost the game by taking the wrong thing or spoiling an ingredient",
)
ADAPTER = Adapter(
    new_map=CommandMap, worlds=named_worlds, read_walk=named_walk, read_log=named_log, vocabulary=VOCABULARY
)
