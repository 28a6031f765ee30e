"""The commands that read or change a run file: show, export, merge, rename, drop and salvage."""

import shlex
from typing import Annotated

from cyclopts import Parameter

import misstep
from misstep.errors import InputError
from misstep.io.text import count, printable


def show(
    run: str,
    episode: str | None = None,
    /,
    *,
    episodes: bool = False,
    condition: Annotated[str | None, Parameter(alias="--agent")] = None,
    world: Annotated[str | None, Parameter(alias="--task")] = None,
    step: int | None = None,
) -> None:
    """List what a run file holds. Given an episode, print its steps, with their diagnosis or verdicts.

    $ misstep show run.db
    $ misstep show run.db --episodes
    $ misstep show run.db 3 --step 12
    $ misstep show mine.db django__django-11099

    Parameters
    ----------
    episode
        An episode's number, from --episodes, or the id of its task or world. For an id that is a number, use --task.
    """
    number = int(episode) if episode and episode.isdecimal() else None
    if episode and number is None:
        if world is not None:
            raise InputError(f"{episode!r} and {world!r} both name a task or a world. Leave one out.")
        world = episode
    print(printable(misstep.show(run, number, episodes=episodes, condition=condition, world=world, step=step)))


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

    $ misstep export run.db --out episodes.csv
    $ misstep export run.db --steps --out steps.parquet
    """
    misstep.export(run, out, format=format, steps=steps, needs=needs, probes=probes, rules=rules)


def merge(*runs: str, out: str, as_repeats: bool = False) -> None:
    """Join run files. Equal conditions and worlds join, duplicates count once, and a conflict is refused.

    $ misstep merge monday.db tuesday.db --out all.db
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

    $ misstep rename run.db random chance
    """
    for before, after in misstep.rename(run, old, new).items():
        print(printable(f"{before} -> {after}"))
    print(printable(f"To go on with it, run with --label {shlex.quote(new.strip())}"))


def drop(run: str, /, *names: str) -> None:
    """Move conditions out of a run file, into a new one beside it. To be rid of them, delete that file.

    $ misstep drop run.db random
    """
    kept = misstep.drop(run, *names)
    print(printable(f"Moved {', '.join(names)} to {kept}, with every episode and call."))
    print(printable(f"To undo it: {shlex.join(['misstep', 'merge', str(kept), '--out', run])}"))


def salvage(run: str, /, *, out: str) -> None:
    """Copy the episodes that can still be read out of a damaged run file.

    $ misstep salvage run.db --out saved.db
    """
    saved, left_out, replayed = misstep.salvage(run, out)
    lost = f"At least {left_out:,} could not be saved." if left_out else "No damaged one was found."
    print(printable(f"Saved {count(saved, 'episode')} in {out}. {lost}"))
    if replayed:
        print(f"{replayed:,} had no checksum. Their moves agree with their scores, but their calls cannot be checked.")
    print(printable(f"To play whatever is missing, repeat your command with --out {out}"))
