from typing import Annotated

from cyclopts import Parameter

from misstep.io.text import printable


def command(
    run: str,
    episode: int | None = None,
    /,
    *,
    episodes: bool = False,
    condition: Annotated[str | None, Parameter(alias="--agent")] = None,
    world: Annotated[str | None, Parameter(alias="--task")] = None,
    step: int | None = None,
) -> None:
    """List what a run file holds. Given an episode, print its steps, with their diagnosis or verdicts.

    Parameters
    ----------
    run
        The run file.
    episode
        An episode's number, from --episodes.
    episodes
        List the episodes and the answers to probes, with their numbers.
    condition
        List only those of this agent or condition. If one is left, print it.
    world
        The same, for this world, or this task of a log.
    step
        Print only this step of the episode, in full. For a log, step 0 is the task.
    """
    from misstep.api.showing import show

    print(printable(show(run, episode, episodes=episodes, condition=condition, world=world, step=step)))
