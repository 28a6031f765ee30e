"""The report."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from misstep.analysis.conditions import rename
from misstep.analysis.contrasts import RunName
from misstep.analysis.metrics import AGGREGATIONS
from misstep.api.rows import gather_rows, keep_only, require_fields, run_names, sources_of, with_baseline_run
from misstep.core.diagnosis import LOGS
from misstep.core.logged_episode import UnreadEpisode
from misstep.errors import InputError, check_choice
from misstep.io.lines import PathLike
from misstep.io.writing import check_not_a_run
from misstep.reporting.figures import style
from misstep.reporting.log_report.writing import write_log_report
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.writing import Written, write_file, write_report
from misstep.reporting.replays.picture import episode_figure
from misstep.store.reader import Row, Run, StoredEpisode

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
    """Writes the report, and gives every path written. The runs may still be going.

    Parameters
    ----------
    runs
        A run file's path, a `Run`, a list of rows, a data frame, or a list of these. Only run files give replays.
    out
        The page.
    figures, tables
        Folders for every figure (PDF, SVG and PNG), and for every table (CSV, Markdown and LaTeX).
    image, episode, step
        A file for a picture of one episode, by its number in the page's list, at that step or at its end.
    only, by, baseline, rules, aggregate, outcome
        As for `compare`.
    names
        A name to show for an agent's label or for a condition: a mapping, or texts as "LABEL=NAME".
    title
        The page's heading.
    progress
        Shows a progress bar.

    Examples
    --------
    >>> misstep.report("run.db", out="report.html", names={"random": "Chance"})
    """
    page, figure_folder, table_folder, picture = (
        None if to is None else Path(to) for to in (out, figures, tables, image)
    )
    check_targets(page, figure_folder, table_folder, picture)
    if (picture is None) != (episode is None) or (step is not None and episode is None):
        raise InputError("a picture of an episode takes both --episode N and --image FILE, and perhaps --step.")
    check_choice("aggregation", aggregate, AGGREGATIONS)
    read = _read(runs, only, by, baseline, names, rules)
    heading = title or (f"Report on {', '.join(read.runs)}" if read.runs else "Report")
    if read.holds_logs:
        if picture or outcome != "success":
            raise InputError("--image and --outcome are for episodes in an environment, and these are diagnosed logs.")
        targets: dict[str, Any] = {"out": page, "figures": figure_folder, "tables": table_folder}
        question: dict[str, Any] = {"by": read.by, "baseline": read.baseline, "aggregate": aggregate}
        return write_log_report(
            read.rows, read.stored, read.unread, title=heading, progress=progress, **targets, **question
        )
    subject = read.subject(aggregate, outcome)
    pictures = [] if picture is None or episode is None else [_write_image(subject, picture, episode, step)]
    written = Written()
    if page or figure_folder or table_folder:
        written = write_report(subject, page, figure_folder, table_folder, heading, "", progress)
    written.extend(pictures)
    return written


class _Contents(NamedTuple):
    """What the runs hold, after --only and --name, and the question in those names."""

    runs: list[str]
    rows: list[Row]
    probe_rows: list[Row]
    stored: list[StoredEpisode]
    unread: list[UnreadEpisode]
    by: list[str]
    baseline: Any
    holds_logs: bool

    def subject(self, aggregate: str, outcome: str) -> Subject:
        return Subject(
            self.runs, self.rows, self.probe_rows, self.stored, self.by, self.baseline, aggregate, outcome, self.unread
        )


class _Snapshot(Run):
    """A run read once, so that rows and replays agree while it is still being written."""

    def __init__(self, path: PathLike, rules: str | None) -> None:
        super().__init__(path)
        self.stored = list(self.episodes(rules=rules))
        self._all_rows = [*(episode.row for episode in self.stored), *self.missing_rows(rules=rules)]

    def rows(self, *, rules: str | None = None) -> Iterator[Row]:
        return iter(self._all_rows)


def read_subject(
    runs: Any,
    *,
    only: Names | None = None,
    by: Names = "condition",
    baseline: Any = None,
    names: Mapping[str, str] | Names | None = None,
    rules: str | None = None,
    aggregate: str = "mean",
    outcome: str = "success",
) -> Subject:
    return _read(runs, only, by, baseline, names, rules).subject(aggregate, outcome)


def _read(
    runs: Any, only: Names | None, by: Names, baseline: Any, names: Mapping[str, str] | Names | None, rules: str | None
) -> _Contents:
    sources, baseline_run = with_baseline_run(_once_each(sources_of(runs)), baseline)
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
            baseline = shown.get(baseline, baseline)  # a condition is still known by its own name
    kept = set(map(id, rows))
    stored = [episode for run in snapshots for episode in run.stored if id(episode.row) in kept]
    unread = [episode for run in snapshots for episode in run.unread()]
    run_files = run_names([run.path for run in snapshots])
    return _Contents(run_files, rows, probe_rows, stored, unread, fields, baseline, kinds == {True})


def _listed(names: Names) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))


def _path(source: Any) -> PathLike | None:
    return source.path if isinstance(source, Run) else source if isinstance(source, str | os.PathLike) else None


def _once_each(sources: Sequence[Any]) -> list[Any]:
    return list({Path(path).resolve() if (path := _path(one)) else id(one): one for one in sources}.values())


def _show_as(names: Mapping[str, str] | Names, rows: Sequence[Row]) -> dict[Any, str]:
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
    """A label can hold an equals sign, as `forgetful:k=8` does, and so can a name."""
    label = max((one for one in labels if f"{text}=".startswith(f"{one}=")), key=len, default=text.rsplit("=", 1)[0])
    return label, text[len(label) + 1 :]


def check_targets(
    page: Path | None, figures: Path | None, tables: Path | None = None, image: Path | None = None
) -> None:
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


def _write_image(subject: Subject, path: Path, number: int, step: int | None) -> Path:
    if not subject.episodes:
        raise InputError("a picture of an episode needs the run file that holds it.")
    if not 1 <= number <= len(subject.episodes):
        raise InputError(f"there is no episode {number}: the report lists {len(subject.episodes):,}, from 1.")
    episode = subject.episodes[number - 1]
    last = episode.row["steps"]
    if step is not None and not 0 <= step <= last:
        raise InputError(f"episode {number} has no step {step}: its steps run from 0 to {last:,}.")
    with style.styled():
        figure = episode_figure(episode, last if step is None else step)
        return write_file(path, style.render(figure, path.suffix.lower()[1:]))
