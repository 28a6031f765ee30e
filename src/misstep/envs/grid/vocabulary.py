"""The words in which reasons, findings and pages speak of the grid."""

from misstep.core.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    name="the grid",
    activity="The agent walks a grid that it cannot see ahead, and completes tasks in order until it reaches its goal.",
    place="cell",
    places="cells",
    unexplored="unvisited cell",
    exploring="Exploring means stepping onto a cell that the agent has not stood on.",
    task="A task lies on a cell, and the agent completes it by stepping there after the tasks that it depends on.",
    refused="ran into a wall",
    never_found="never found a task that it needed",
    not_returned="found every task that it needed, but did not go back to complete them",
)
