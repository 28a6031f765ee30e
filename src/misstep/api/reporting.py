"""`report`: reads runs, and has `reporting` write the page, figures and tables for them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from misstep.analysis.conditions import RunName, rename
from misstep.analysis.metrics import AGGREGATIONS
from misstep.api.rows import gather_rows, keep_only, require_fields, run_names, sources_of, with_baseline_run
from misstep.core.diagnosis import LOGS
from misstep.core.row import Row
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.io.writing import check_not_a_run
from misstep.reporting.figures import style
from misstep.reporting.log_report.overview import Overview
from misstep.reporting.log_report.writing import write_log_report
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.writing import write_map_report
from misstep.reporting.output import ReportOutput, Written
from misstep.reporting.replays.picture import episode_figure
from misstep.store.reader import Run

Names = str | Sequence[str]


def report(
    runs: Any,
    *,
    out: PathLike | None = None,
    figures: PathLike | None = None,
    tables: PathLike | None = None,
    image: PathLike | None = None,
    episode: int | None = None,
    step: int | None = None,
    only: Names | None = None,
    by: Names = "condition",
    baseline: Any = None,
    names: Mapping[str, str] | Names | None = None,
    rules: str | None = None,
    aggregate: str = "mean",
    outcome: str = "success",
    title: str | None = None,
    progress: bool = True,
) -> list[Path]:
    """Writes a report as one offline HTML page, with findings, figures and every episode, or as separate files.

    Parameters
    ----------
    runs
        Run files, which may still be going. In Python also a `Run`, rows or a data frame; only run files give replays.
    out
        The page to write, such as report.html.
    figures
        A folder for every figure, as PDF, SVG and PNG.
    tables
        A folder for every table, as CSV, Markdown and LaTeX.
    image
        A .png, .svg or .pdf file for a picture of one episode.
    episode
        The episode in that picture, by its number in the page's list.
    step
        The step in that picture. By default it is the last.
    only
        The conditions or agents to keep.
    by
        What to compare: the conditions, a factor such as memory, agent, or a setting of the worlds such as task_level.
    baseline
        What to compare with: a condition, a level of a factor, or a run file.
    names
        Names to show in place of labels, each as LABEL=NAME, such as "openai:gpt-6-luna=Luna". In Python also a dict.
    rules
        Score the stored moves again under these rules: released or written.
    aggregate
        How rates are averaged: mean (over repeats, worlds, then settings) or pooled (all errors over all their steps).
    outcome
        A numeric field of the rows to show in place of success, such as progression.
    title
        The page's heading. By default it names the runs.
    progress
        Whether to show a progress bar.

    Returns
    -------
    list of Path
        Every file that was written, with the page first. A notebook also shows the findings and the main tables.

    Examples
    --------
    >>> misstep.report("run.db", out="report.html", names={"random": "Chance"})
    """
    page, figures, tables, picture = (None if to is None else Path(to) for to in (out, figures, tables, image))
    check_targets(page, figures, tables, picture)
    if (picture is None) != (episode is None) or (step is not None and episode is None):
        raise InputError("a picture of an episode takes both --episode N and --image FILE, and perhaps --step.")
    check_choice("aggregation", aggregate, AGGREGATIONS)
    subject = read_subject(runs, only, by, baseline, names, rules, aggregate, outcome)
    if isinstance(subject, Overview) and (picture or outcome != "success"):
        raise InputError("--image and --outcome are for episodes in an environment, and these are diagnosed logs.")
    # The picture is drawn first, so that nothing is written if its episode or step does not exist.
    drawn = _picture(subject, picture, episode or 0, step) if picture and isinstance(subject, Subject) else b""
    title = title or (f"Report on {', '.join(subject.runs)}" if subject.runs else "Report")
    output = ReportOutput(page, figures, tables, title, progress=progress)
    written = write_report(subject, output) if page or figures or tables else Written()
    if picture:
        written.write(picture, drawn)
    return written


def write_report(subject: Subject | Overview, output: ReportOutput) -> Written:
    return write_log_report(subject, output) if isinstance(subject, Overview) else write_map_report(subject, output)


class _Snapshot(Run):
    """A run that is read only once, so that its rows and replays agree even while it is still being written."""

    def __init__(self, path: PathLike, rules: str | None) -> None:
        super().__init__(path)
        self.stored = list(self.episodes(rules=rules))
        self._all_rows = [*(episode.row for episode in self.stored), *self.missing_rows(rules=rules)]

    def rows(self, *, rules: str | None = None) -> Iterator[Row]:
        return iter(self._all_rows)


def read_subject(
    runs: Any,
    only: Names | None = None,
    by: Names = "condition",
    baseline: Any = None,
    names: Mapping[str, str] | Names | None = None,
    rules: str | None = None,
    aggregate: str = "mean",
    outcome: str = "success",
) -> Subject | Overview:
    """Reads the runs, with `report`'s arguments. Diagnosed logs give an Overview, and other episodes a Subject."""
    distinct = {Path(path).resolve() if (path := _path(one)) else id(one): one for one in sources_of(runs)}
    sources, baseline_run = with_baseline_run(list(distinct.values()), baseline)
    sources = [_Snapshot(path, rules) if (path := _path(source)) else source for source in sources]
    snapshots = [source for source in sources if isinstance(source, _Snapshot)]
    if len(scored := {row["rules"] for run in snapshots for row in run.rows() if row.get("rules")}) > 1:
        raise InputError(f"these runs use different rules ({' and '.join(sorted(scored))}). Choose one with --rules.")
    rows, probe_rows = gather_rows(sources, rules)
    if not (snapshots or rows or probe_rows):
        raise InputError("a report is made from one or more run files, or from their rows. Name them.")
    require_fields(rows, probe_rows)
    kinds = {one.get("env") == LOGS for one in (*rows, *probe_rows, *(run.settings for run in snapshots))}
    if len(kinds) > 1:
        raise InputError("diagnosed logs and episodes in an environment cannot share a report. Make one of each.")
    if only:
        rows, probe_rows = keep_only(_listed(only), baseline, rows, probe_rows)
    fields, baseline = _listed(by), baseline_run or baseline
    if names:
        shown = _show_as(names, [*rows, *probe_rows])
        if not isinstance(baseline, RunName) and not {"agent", "model"}.isdisjoint(fields):
            baseline = shown.get(baseline, baseline)  # a baseline that is a condition keeps its original name
    kept = set(map(id, rows))
    stored = [episode for run in snapshots for episode in run.stored if id(episode.row) in kept]
    unread = [episode for run in snapshots for episode in run.unread()]
    run_files = run_names([run.path for run in snapshots])
    kind = Overview if kinds == {True} else Subject
    return kind(rows, unread, probe_rows, stored, run_files, fields, baseline, aggregate, outcome)


def _listed(names: Names) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))


def _path(source: Any) -> PathLike | None:
    return source.path if isinstance(source, Run) else source if isinstance(source, str | os.PathLike) else None


def _show_as(names: Mapping[str, str] | Names, rows: Sequence[Row]) -> dict[Any, str]:
    """Renames the rows' agents, models and conditions in place. Returns the new name of each old one."""
    if not isinstance(names, Mapping):
        labels = {str(row.get(field)) for row in rows for field in ("agent", "condition")}
        names = dict(_label_and_name(text, labels) for text in _listed(names))
    if not all(isinstance(name, str) and name.strip() for name in names.values()):
        raise InputError('give each name as LABEL=NAME, such as "openai:gpt-6-luna=Luna".')
    shown = rename(rows, names)
    for row in rows:
        if row.get("model") in names:
            row["model"] = names[row["model"]]
    return shown


def _label_and_name(text: str, labels: set[str]) -> tuple[str, str]:
    """Splits LABEL=NAME at the end of a known label, since both can hold an equals sign, as `forgetful:k=8` does."""
    label = max((one for one in labels if f"{text}=".startswith(f"{one}=")), key=len, default=text.rsplit("=", 1)[0])
    return label, text[len(label) + 1 :]


def check_targets(
    page: Path | None, figures: Path | None, tables: Path | None = None, image: Path | None = None
) -> None:
    """Raises InputError unless there is something to write, and every path is safe to write it to."""
    if not (page or figures or tables or image):
        raise InputError("name the page with --out, such as --out report.html.")
    for folder in filter(None, (figures, tables)):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder.")
    for file in filter(None, (page, image)):
        if file.is_dir():
            raise InputError(f"{file} is a folder. Name a file.")
        check_not_a_run(file)
    if image and image.suffix.lower()[1:] not in style.FORMATS:
        raise InputError(f"{image}: an image's name must end in .png, .svg or .pdf.")


def _picture(subject: Subject, path: Path, number: int, step: int | None) -> bytes:
    if not subject.episodes:
        raise InputError("a picture of an episode needs the run file that holds it.")
    if not 1 <= number <= len(subject.episodes):
        raise InputError(f"there is no episode {number}: the report lists {len(subject.episodes):,}, from 1.")
    episode = subject.episodes[number - 1]
    last = episode.row["steps"]
    if step is not None and not 0 <= step <= last:
        raise InputError(f"episode {number} has no step {step}: its steps run from 0 to {last:,}.")
    with style.styled():
        return style.render(episode_figure(episode, last if step is None else step), path.suffix.lower()[1:])
