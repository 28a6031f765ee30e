"""ALFWorld's logs, read from their text alone."""

from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.alfworld.logs import read_log, read_record
from misstep.envs.alfworld.room_map import RoomMap

VOCABULARY = Vocabulary(
    name="ALFWorld",
    activity="The agent types commands to do a household chore in one room, such as putting a clean mug on a desk.",
    place="receptacle",
    places="receptacles",
    unexplored="unsearched receptacle",
    exploring="Exploring means going to a receptacle, such as a shelf or a drawer, or opening it for the first time.",
    task="A task is the next part of the chore: to take the object, to clean, heat or cool it, or to deliver it.",
    never_found="never found the object",
    not_returned="found the object, but did not finish the chore",
)
ADAPTER = Adapter(new_map=RoomMap, read_walk=read_record, read_log=read_log, vocabulary=VOCABULARY)
