"""The demo: scripted agents with planted weaknesses, and the reports that find them."""

from pathlib import Path
from typing import NamedTuple

from misstep.agents.demo import GRID_AGENTS, GRID_PREFACE, READING_TOOLS, SUPPORT_PREFACE, write_support_logs
from misstep.api.reporting import check_targets, read_subject, write_report
from misstep.api.running import run
from misstep.api.scoring import score
from misstep.io.lines import PathLike
from misstep.reporting.output import ReportOutput
from misstep.store.reader import Run

DEMO_NOTE = "All these agents are scripts with planted weaknesses, not language models."


class Demo(NamedTuple):
    """The run file and the report of the agents on the grid. The tool-calling agents' are in the same folder."""

    run: Run
    page: Path

    @property
    def logs_run(self) -> Run:
        return Run(self.page.with_name("diagnosis.db"))

    @property
    def logs_page(self) -> Path:
        return self.page.with_name("diagnosis.html")


def demo(*, out: PathLike = "misstep-demo", progress: bool = True) -> Demo:
    """Shows both of misstep's jobs on scripted agents. It needs no key and no network.

    Three tool-calling agents write chat logs to `logs/`. Those are diagnosed against `references.jsonl`, which gives
    `diagnosis.db` and `diagnosis.html`. Five more agents play the `paper` suite, which gives `demo.db` and
    `report.html`.

    Parameters
    ----------
    out
        The folder for the logs, the run files and the two reports.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Demo
        The grid's `run` and `page`, as a pair. Its `logs_run` and `logs_page` are those of the tool-calling agents.

    Examples
    --------
    >>> run, page = misstep.demo(out="demo")
    """
    folder = Path(out)
    page = folder / "report.html"
    check_targets(page, folder)
    diagnose_support_agents(folder)
    agents, labels = list(GRID_AGENTS.values()), list(GRID_AGENTS)
    played = run(out=folder / "demo.db", agents=agents, label=labels, suite="paper", repeats=3, progress=progress)
    write_report(read_subject(played), ReportOutput(page, None, None, "Why five agents fail", GRID_PREFACE, progress))
    return Demo(played, page)


def diagnose_support_agents(folder: Path) -> None:
    """Writes the tool-calling agents' logs, scores them as anyone's logs are scored, and writes their report."""
    page, run_file = folder / "diagnosis.html", folder / "diagnosis.db"
    check_targets(page, folder)
    logs = write_support_logs(folder)
    # If the folder has been moved since an earlier demo, the same logs would count as new episodes.
    score(logs, references=folder / "references.jsonl", read_only=READING_TOOLS, out=run_file, replace=True)
    title = "Why two of three support agents fail"
    write_report(read_subject(run_file), ReportOutput(page, title=title, preface=SUPPORT_PREFACE, progress=False))
