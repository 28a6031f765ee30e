"""Signs that scenes were written in a way that makes the metric blind, or its rows misleading."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from misstep.core.endings import BUDGET_EXHAUSTED
from misstep.core.episode import ScoredEpisode
from misstep.envs.scenes.recorded import SCENES
from misstep.envs.walks import Walk

_ENOUGH_STEPS = 20
_STEPS_A_REPEAT = 50  # with more, places as good as never repeat
_RUNS_OWN_FIELDS = ("assist", "budget", "env", "graph_id", "setting")


class Cautions:
    """Counts over episodes of scenes."""

    def __init__(self) -> None:
        self._steps = self._unjudged = self._repeats = 0
        self._goals: set[str] = set()
        self._tasks: set[str] = set()

    def add(self, episode: ScoredEpisode, row: Mapping[str, Any]) -> None:
        known = episode.knowledge
        self.count(row, len(known.numbers) - 1)
        self._goals.add(known.goal)
        self._tasks.update(known.achieved, (task.name for task in known.ready))

    def count(self, row: Mapping[str, Any], new_places: int) -> None:
        """A reply without an action goes nowhere, however places are named."""
        self._steps += row["steps"]
        self._unjudged += row["unjudged_steps"]
        self._repeats += max(0, row["steps"] - row["unreadable_replies"] - new_places)

    def messages(self) -> list[str]:
        found = []
        if self._steps >= _ENOUGH_STEPS and self._repeats * _STEPS_A_REPEAT < self._steps:
            found.append(
                f"{'hardly any' if self._repeats else 'no'} place repeats in {self._steps:,} steps, so even the "
                "steps of a stuck agent would count as progress. "
                "If names hold a session id, a counter or a noisy position, give each place one name."
            )
        if self._unjudged * 2 > self._steps:
            found.append(
                f"most steps were not judged ({self._unjudged:,} of {self._steps:,}): they were neutral, or no known "
                "way led to a ready task or an untried exit. List each place's exits, with null for unknown far sides."
            )
        if self._tasks and self._tasks.isdisjoint(self._goals):
            found.append(
                f"no goal, such as {min(self._goals)!r}, was ever achieved or left ready, though tasks such as "
                f"{min(self._tasks)!r} were. A success needs the goal in `achieved`, spelt the same."
            )
        return found


def run_cautions(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """From stored rows. Only episodes that ran out of steps count, since a quick win need not pass a place twice."""
    cautions = Cautions()
    for row in rows:
        if row["terminated_reason"] == BUDGET_EXHAUSTED and not row["assisted_steps"]:
            cautions.count(row, row["new_cells"].count("1"))
    return cautions.messages()


def storing_cautions(walks: Sequence[Walk]) -> Iterator[str]:
    """What a run file makes of episodes of scenes that their author may not expect."""
    given = [walk.fields for walk in walks if walk.world.env == SCENES]
    if taken := [name for name in _RUNS_OWN_FIELDS if any(name in fields for fields in given)]:
        yield f"a run file fills in these fields itself, so yours are not stored: {', '.join(taken)}. Rename them."
