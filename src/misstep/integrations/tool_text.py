"""The texts for an agent that moves by calling a tool. The rules and observations are worded as in the prompts."""

from misstep.core.endings import BUDGET_EXHAUSTED, GOAL_ACTIVATED, LOST
from misstep.core.episode import ScoredEpisode

HOW = "Make each move with the move tool, and keep going until it says that the episode is over."
OVER = "The episode is over, and takes no more moves."
_ENDINGS = {GOAL_ACTIVATED: "You achieved the goal.", BUDGET_EXHAUSTED: "Your steps have run out.", LOST: "You lost."}


def opening(episode: ScoredEpisode) -> str:
    return f"{episode.world.wording.rules}\n\n{HOW}\n\n{news(episode)}"


def news(episode: ScoredEpisode) -> str:
    text = episode.world.wording.describe(episode.observation, episode.knowledge)
    return text if episode.ending is None else f"{text}\n{_ENDINGS.get(episode.ending, '')} {OVER}"
