"""A run file, or one of its episodes, as text."""

import shlex
from itertools import chain

from misstep.core.diagnosis import LOGS
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.io.text import printable
from misstep.reporting.terminal.logs import diagnosed_text, log_cells, log_contents
from misstep.reporting.terminal.runs import contents_text, episode_cells, episode_text, text_table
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
    """Describes what a run file holds, or shows one of its episodes step by step.

    An episode from a log comes with its diagnosis, needs and steps. One that was played on a map comes with the map,
    verdicts, prompts and replies.

    Parameters
    ----------
    run
        The run file.
    episode
        An episode's number, from the list of episodes.
    episodes
        List the episodes and the answers to probes, with their numbers.
    condition
        List only the episodes of this agent or condition. If only one is left, it is shown.
    world
        List only the episodes on this world, or on this task of a log. If only one is left, it is shown.
    step
        Show only this step of the episode, in full. For a log, step 0 is the task.

    Returns
    -------
    str
        The text, in which control characters are spelled out.

    Examples
    --------
    >>> print(misstep.show("run.db", condition="random", world="paper-low-easy-s0"))
    """
    source = run if isinstance(run, Run) else Run(run)
    from_logs, name = source.settings.get("env") == LOGS, shlex.quote(str(source.path))
    if not episodes and all(given is None for given in (episode, condition, world, step)):
        contents = log_contents(source) if from_logs else contents_text(source)
        return printable(f"{contents}\nFor its episodes: misstep show {name} --episodes")
    # The episodes have the same numbers as in a report of this file.
    found = dict(enumerate(chain(source.episodes(), source.episodes(probes=True)), 1))
    if condition is not None:
        names = (name for one in found.values() for name in (one.condition.agent, one.condition.name))
        check_choice("agent or condition", condition, dict.fromkeys(names))
        found = {n: one for n, one in found.items() if condition in (one.condition.agent, one.condition.name)}
    if world is not None:
        worlds = dict.fromkeys(one.row["world_id"] for one in found.values())
        check_choice("task id" if from_logs else "world id", world, worlds)
        found = {n: one for n, one in found.items() if one.row["world_id"] == world}
    if episode is not None and not (found := {n: one for n, one in found.items() if n == episode}):
        raise InputError(f"{source.path} has no such episode {episode}. --episodes lists their numbers.")
    if len(found) == 1 and not episodes:
        [(number, only)] = found.items()
        return printable((diagnosed_text if from_logs else episode_text)(only, number, step))
    if step is not None:
        raise InputError("--step is for one episode. Give its number, which --episodes lists.")
    cells, left = (log_cells, 8) if from_logs else (episode_cells, 4)
    table = text_table([cells(number, one) for number, one in found.items()], left)
    return printable(f"{table}\n\nFor one of them: misstep show {name} NUMBER")
