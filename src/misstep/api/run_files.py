"""Exports run files and looks after them: merges them, renames and drops conditions, and salvages damaged ones."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from misstep.core.row import Row
from misstep.errors import InputError, check_choice
from misstep.io import tables
from misstep.io.lines import PathLike
from misstep.io.writing import replacing, writing_text
from misstep.store import conditions
from misstep.store import salvage as salvaging
from misstep.store.merge import Merged, merge_runs
from misstep.store.reader import Run

FORMATS = ("jsonl", "csv", "parquet")
_OTHER_TABLES = {"xlsx", "xls", "ods", "tsv", "feather", "arrow", "pkl", "html", "md", "tex", "yaml"}
RunLike = Run | PathLike


def export(
    run: RunLike,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    steps: bool = False,
    needs: bool = False,
    probes: bool = False,
    rules: str | None = None,
) -> None:
    """Writes a run's rows as JSON Lines, CSV or Parquet. A row is an episode, unless the run holds only probes.

    Parameters
    ----------
    run
        The run file.
    out
        The file to write. By default, standard output.
    format
        jsonl, csv or parquet. By default it follows from the file's name, or is jsonl.
    steps
        Write a row for each step, with its verdict and the model's reply. For logs, it has the call and its result.
    needs
        Write a row for each need of a diagnosed log, with its status, its steps and its nearest miss.
    probes
        Write a row for each answer to a probe.
    rules
        Score the stored moves again under these rules: released or written.

    Examples
    --------
    >>> misstep.export("run.db", "steps.csv", steps=True)
    """
    source = run if isinstance(run, Run) else Run(run)
    suffixes = [] if out is None else [suffix[1:].lower() for suffix in Path(out).suffixes]
    if format is None and suffixes and suffixes[-1] in _OTHER_TABLES:
        raise InputError(f"{out}: rows are not written as .{suffixes[-1]}. Use .jsonl, .csv or .parquet.")
    format = format or next((suffix for suffix in reversed(suffixes) if suffix in FORMATS), "jsonl")
    check_choice("format", format, FORMATS)
    if needs and (steps or probes):
        raise InputError("--needs is a table of its own. Leave out --steps and --probes.")
    if needs and next(source.need_rows(), None) is None:
        raise InputError(f"{source.path} holds no needs. They come from `misstep score LOGS --references FILE`.")
    probes = probes or ("probe_set" in source.settings and next(source.rows(), None) is None)
    if probes and (steps or rules not in (None, "released")):
        raise InputError("probe rows have one step each, under the released rules. Leave out --steps and --rules.")
    if probes and "probe_set" not in source.settings:
        raise InputError(f"{source.path} holds no probes. Leave out --probes, or make some with `misstep probe`.")
    if format == "parquet" and out is None and sys.stdout.isatty():
        raise InputError("Parquet is not text. Name a file with --out.")

    def rows() -> Iterable[Row]:
        if needs:
            return source.need_rows()
        return source.probe_rows() if probes else source.step_rows(rules=rules) if steps else source.rows(rules=rules)

    if format == "parquet":
        with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as sink:
            tables.write_parquet(rows, sink)
        return
    with nullcontext(sys.stdout) if out is None else writing_text(out) as stream:
        (tables.write_csv if format == "csv" else tables.write_json_lines)(rows(), stream)


def merge(runs: RunLike | Iterable[RunLike], out: PathLike, *, as_repeats: bool = False) -> list[Merged]:
    """Joins run files. An episode that is in several counts once. On a conflict it raises, and changes nothing.

    Parameters
    ----------
    runs
        The run files. They are only read.
    out
        A new run file, or one to add to.
    as_repeats
        Where two files each played the same repeat, keep both, as two repeats.

    Returns
    -------
    list[Merged]
        For each file, its `path` and the numbers of its episodes that were `new` and `duplicates`.

    Examples
    --------
    >>> misstep.merge(["a.db", "b.db"], "all.db")
    """
    given = [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs)
    return merge_runs([Run(_path(run)) for run in given], Path(out), as_repeats)


def rename(run: RunLike, old: str, new: str) -> dict[str, str]:
    """Gives an agent, or one of its conditions, another label.

    Parameters
    ----------
    run
        The run file.
    old
        An agent's label, or a condition's name, as `misstep show RUN` lists them.
    new
        The new label. To resume the run, give this label.

    Returns
    -------
    dict[str, str]
        The new name of each renamed condition, by its old name.

    Examples
    --------
    >>> misstep.rename("run.db", "random", "wanderer")
    """
    return conditions.rename(_path(run), old, new)


def drop(run: RunLike, *names: str) -> Path:
    """Moves conditions out of a run file, into a new one beside it.

    Parameters
    ----------
    run
        The run file.
    *names
        Agents' labels, or conditions' names, as `misstep show RUN` lists them.

    Returns
    -------
    Path
        The new file, which `merge` can bring back.

    Examples
    --------
    >>> kept = misstep.drop("run.db", "random")
    """
    if not all(isinstance(name, str) for name in names):
        raise InputError("give each name as an argument of its own: drop(run, 'a', 'b').")
    return conditions.drop(_path(run), names)


def salvage(run: RunLike, out: PathLike) -> salvaging.Salvaged:
    """Copies the episodes that can still be read out of a damaged run file.

    Parameters
    ----------
    run
        The damaged file. It is only read.
    out
        A new run file. Running into it plays what is missing.

    Returns
    -------
    Salvaged
        The numbers of episodes that were `saved` and `left_out`, and of those `replayed` because they had no checksum.

    Examples
    --------
    >>> misstep.salvage("run.db", "run-whole.db").saved
    """
    return salvaging.salvage(_path(run), Path(out))


def _path(run: RunLike) -> Path:
    return run.path if isinstance(run, Run) else Path(run)
