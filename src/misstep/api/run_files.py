"""Looking after run files: merging them, renaming and dropping conditions, and saving what is whole."""

import os
from collections.abc import Iterable
from pathlib import Path

from misstep.errors import InputError
from misstep.io.lines import PathLike
from misstep.store import conditions
from misstep.store import salvage as salvaging
from misstep.store.merge import Merged, merge_runs
from misstep.store.reader import Run

RunLike = Run | PathLike


def merge(runs: RunLike | Iterable[RunLike], out: PathLike, *, as_repeats: bool = False) -> list[Merged]:
    """Joins run files, and gives counts of what each brought. On a conflict it raises, and changes nothing.

    Parameters
    ----------
    runs
        The run files. They are only read.
    out
        A new run file, or one to add to.
    as_repeats
        Where two files each played the same repeat, keep both, as two repeats.

    Examples
    --------
    >>> misstep.merge(["a.db", "b.db"], "all.db")
    """
    given = [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs)
    return merge_runs([Run(_path(run)) for run in given], Path(out), as_repeats)


def rename(run: RunLike, old: str, new: str) -> dict[str, str]:
    """Gives an agent, or one of its conditions, another label. Returns the conditions' old and new names.

    Parameters
    ----------
    run
        The run file.
    old
        An agent's label, or a condition's name.
    new
        The new label. The run goes on under `label=new`.

    Examples
    --------
    >>> misstep.rename("run.db", "random", "wanderer")
    """
    return conditions.rename(_path(run), old, new)


def drop(run: RunLike, *names: str) -> Path:
    """Moves conditions out of a run file, into a new one beside it. Returns that file, which `merge` can bring back.

    Parameters
    ----------
    run
        The run file.
    names
        Agents' labels, or conditions' names.

    Examples
    --------
    >>> kept = misstep.drop("run.db", "random")
    """
    if not all(isinstance(name, str) for name in names):
        raise InputError("give each name as an argument of its own: drop(run, 'a', 'b').")
    return conditions.drop(_path(run), names)


def salvage(run: RunLike, out: PathLike) -> salvaging.Salvaged:
    """Copies the episodes of a damaged run file that are whole.

    Gives the numbers `saved` and `left_out`, and `replayed`: those saved that had no checksum, and were played again.

    Parameters
    ----------
    run
        The damaged file. It is only read.
    out
        A new run file. Running into it plays what is missing.

    Examples
    --------
    >>> misstep.salvage("run.db", "run-whole.db").saved
    """
    return salvaging.salvage(_path(run), Path(out))


def _path(run: RunLike) -> Path:
    return run.path if isinstance(run, Run) else Path(run)
