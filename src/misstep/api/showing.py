"""A run file, or one of its episodes, as text."""

from itertools import chain

from misstep.core.diagnosis import LOGS
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.io.text import printable
from misstep.reporting.terminal.episodes import episode_text
from misstep.reporting.terminal.logs import diagnosed_text, episode_list, log_contents
from misstep.reporting.terminal.runs import contents_text, episodes_text
from misstep.store.reader import Run


def show(
    run: Run | PathLike,
    episode: int | None = None,
    *,
    episodes: bool = False,
    condition: str | None = None,
    world: str | None = None,
    step: int | None = None,
) -> str:
    """What a run file holds, or one of its episodes, as text to print.

    An episode from a log comes with its diagnosis, needs and steps. One that was played on a map comes with the map,
    verdicts, prompts and replies.

    Parameters
    ----------
    run
        The run file.
    episode
        An episode's number, from the list.
    episodes
        List the episodes and the answers to probes, with their numbers.
    condition, world
        List only those of this agent or condition, or on this world or task. If one is left, it is shown.
    step
        Only this step of the episode, in full. For a log, step 0 is the task.

    Examples
    --------
    >>> print(misstep.show("run.db", condition="random", world="paper-low-easy-s0"))
    """
    source = run if isinstance(run, Run) else Run(run)
    from_logs = source.settings.get("env") == LOGS
    if not episodes and all(given is None for given in (episode, condition, world, step)):
        return printable(log_contents(source) if from_logs else contents_text(source))
    # Numbered as in a report of this file.
    found = dict(enumerate(chain(source.episodes(), source.episodes(probes=True)), 1))
    if condition is not None:
        names = (name for one in found.values() for name in (one.condition.agent, one.condition.name))
        check_choice("agent or condition", condition, dict.fromkeys(names))
        found = {n: one for n, one in found.items() if condition in (one.condition.agent, one.condition.name)}
    if world is not None:
        check_choice(
            "task id" if from_logs else "world id", world, dict.fromkeys(one.row["world_id"] for one in found.values())
        )
        found = {n: one for n, one in found.items() if one.row["world_id"] == world}
    if episode is not None and not (found := {n: one for n, one in found.items() if n == episode}):
        raise InputError(f"{source.path} has no such episode {episode}. --episodes lists their numbers.")
    if len(found) == 1 and not episodes:
        [(number, only)] = found.items()
        text = (
            diagnosed_text(only.row, only.diagnosed(), number, step) if from_logs else episode_text(only, number, step)
        )
        return printable(text)
    if step is not None:
        raise InputError("--step is for one episode. Give its number, which --episodes lists.")
    if from_logs:
        return printable(episode_list(source.path, {number: one.row for number, one in found.items()}))
    return printable(episodes_text(source, found))
