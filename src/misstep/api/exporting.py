"""Writing a run's rows out."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from misstep.core.row import Row
from misstep.errors import InputError, check_choice
from misstep.io import tables
from misstep.io.lines import PathLike
from misstep.io.writing import replacing, writing_text
from misstep.store.reader import Run

FORMATS = ("jsonl", "csv", "parquet")
_OTHER_TABLES = {"xlsx", "xls", "ods", "tsv", "feather", "arrow", "pkl", "html", "md", "tex", "yaml"}


def export(
    run: Run | PathLike,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    steps: bool = False,
    needs: bool = False,
    probes: bool = False,
    rules: str | None = None,
) -> None:
    """Writes a run's rows: one an episode, unless the run holds only probes.

    Parameters
    ----------
    run
        A run file's path, or a `Run`.
    out
        The file to write. By default, standard output.
    format
        jsonl, csv or parquet. By default it follows from the file's name, or is jsonl.
    steps, needs, probes
        One row a step, one for each need of a diagnosed log, or one for each answer to a probe.
    rules
        Scores the stored moves again, under "released" or "written".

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
