"""The commands that read or change a run file: show, export, merge, rename, drop and salvage."""

import shlex
from typing import Annotated

from cyclopts import Parameter

import misstep
from misstep.io.text import count, printable


def show(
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

    print(printable(misstep.show(run, episode, episodes=episodes, condition=condition, world=world, step=step)))


def export(
    run: str,
    /,
    *,
    format: str | None = None,
    steps: bool = False,
    needs: bool = False,
    probes: bool = False,
    rules: str | None = None,
    out: str | None = None,
) -> None:
    """Write a run's episodes, steps, needs or probes as JSON Lines, CSV or Parquet.

    Parameters
    ----------
    run
        The run file.
    format
        jsonl, csv or parquet. By default it follows from the name of --out, or is jsonl.
    steps
        One row a step, with its verdict and the model's reply. For diagnosed logs, with its call and result.
    needs
        One row for each need of a diagnosed log, with its status, its steps and its nearest miss.
    probes
        One row for each answer to a probe.
    rules
        Score the stored moves again under these rules: released or written.
    out
        The file to write. By default, standard output.
    """

    misstep.export(run, out, format=format, steps=steps, needs=needs, probes=probes, rules=rules)


def merge(*runs: str, out: str, as_repeats: bool = False) -> None:
    """Join run files. Equal conditions and worlds join, duplicates count once, and a conflict is refused.

    Parameters
    ----------
    runs
        The run files. They are only read.
    out
        A new run file, or one to add to.
    as_repeats
        Where two files each played the same repeat, keep both, as two repeats.
    """

    for one in misstep.merge(runs, out, as_repeats=as_repeats):
        others = {
            "already there": one.duplicates,
            "in place of unfinished ones": one.further,
            "as further repeats": one.as_repeats,
        }
        parts = [count(one.new, "new episode"), *(f"{number:,} {what}" for what, number in others.items() if number)]
        print(printable(f"{one.path}: {', '.join(parts)}."))
        if one.calls_set_aside:
            print(f"  {count(one.calls_set_aside, 'call')} of episodes that were played twice still count as spent.")
    print(printable(f"All of it is in {out}."))


def rename(run: str, old: str, new: str, /) -> None:
    """Give an agent, or one of its conditions, another label, without playing it again.

    Parameters
    ----------
    run
        The run file.
    old
        An agent's label, or a condition's name, as `misstep show RUN` lists them.
    new
        The new label.
    """

    for before, after in misstep.rename(run, old, new).items():
        print(printable(f"{before} -> {after}"))
    print(printable(f"To go on with it, run with --label {shlex.quote(new.strip())}"))


def drop(run: str, /, *names: str) -> None:
    """Move conditions out of a run file, into a new one beside it. Delete that to be rid of them.

    Parameters
    ----------
    run
        The run file.
    names
        Agents' labels, or conditions' names, as `misstep show RUN` lists them.
    """

    kept = misstep.drop(run, *names)
    print(printable(f"Moved {', '.join(names)} to {kept}, with every episode and call."))
    print(printable(f"To undo it: {shlex.join(['misstep', 'merge', str(kept), '--out', run])}"))


def salvage(run: str, /, *, out: str) -> None:
    """Copy the episodes of a damaged run file that are whole.

    Parameters
    ----------
    run
        The damaged file. It is only read.
    out
        A new run file. Running into it plays what is missing.
    """

    saved, left_out, replayed = misstep.salvage(run, out)
    lost = f"At least {left_out:,} could not be saved." if left_out else "No damaged one was found."
    print(printable(f"Saved {count(saved, 'episode')} in {out}. {lost}"))
    if replayed:
        print(f"{replayed:,} had no checksum. Their moves agree with their scores, but their calls cannot be checked.")
    print(printable(f"To play whatever is missing, repeat your command with --out {out}"))
