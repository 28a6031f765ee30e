"""The words that explanations and reports use for errors, endings and the things in an environment."""

from typing import NamedTuple

from misstep.core import endings

ERROR_TYPES = {"refused": "refused commands", "stayed": "staying put", "wrong_way": "going the wrong way"}
"""The three types of error, by their names in rows and verdicts. Each error is of exactly one type."""

ENDINGS = {
    endings.GOAL_ACTIVATED: "reached the goal",
    endings.BUDGET_EXHAUSTED: "ran out of steps",
    endings.LOST: "made a move that lost the game",
    endings.MOVES_ENDED: "stopped before reaching the goal",
    endings.CONTEXT_OVERFLOW: "overflowed the model's context",
    endings.OUTPUT_LIMIT: "hit the model's output limit",
    endings.ABANDONED: "gave up",
    endings.INTERRUPTED: "was interrupted",
}
"""Each `terminated_reason`, as a phrase that follows "the agent"."""


class Vocabulary(NamedTuple):
    """The words with which reports describe one environment. The defaults suit any environment.

    Parameters
    ----------
    name
        Its name in a title, such as "ALFWorld".
    activity
        A whole sentence on what an agent does there.
    place, places
        What one place is called, and several.
    unexplored
        One thing that is left to explore, as it follows "any" or "an".
    exploring, task
        A whole sentence on what exploring means there, and one on what a task is.
    refused
        What happens to an invalid move, as a phrase that follows the move's name.
    never_found, not_returned, unclear, lost
        The causes of failure, each as a phrase that follows "the agent".
    """

    name: str = "a custom environment"
    activity: str = "The agent moves between places and completes tasks until it reaches its goal."
    place: str = "place"
    places: str = "places"
    unexplored: str = "unexplored place"
    exploring: str = "Exploring means going to a new place, or trying an exit for the first time."
    task: str = "A task is something that the agent has to do, and it is ready once the agent knows that it can do it."
    refused: str = "was refused"
    never_found: str = "never found something that it needed"
    not_returned: str = "knew what to do next, but did not do it"
    unclear: str = "failed with no single clear cause"
    lost: str = ENDINGS[endings.LOST]

    @property
    def causes(self) -> dict[str, str]:
        """Each value of a row's `failure_cause`, as a phrase that follows "the agent"."""
        return {
            "never_found": self.never_found,
            "not_returned": self.not_returned,
            "unclear": self.unclear,
            "lost": self.lost,
            "limit_hit": "hit a context or output limit",
            "abandoned": ENDINGS[endings.ABANDONED],
        }
