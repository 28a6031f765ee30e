"""Typed worlds of places and exits, with the grid's AND/OR tasks."""

from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.places.play import Places

VOCABULARY = Vocabulary(
    name="a world of places",
    activity="The agent moves between named places, and completes tasks in order until it reaches its goal.",
    exploring="Exploring means going to a place that the agent has not been to.",
    task="A task lies at a place, and the agent can complete it there after the tasks that it depends on.",
    never_found="never found a task that it needed",
    not_returned="found the next task, but did not go back to complete it",
)
ADAPTER = Adapter(environment=Places, vocabulary=VOCABULARY)
