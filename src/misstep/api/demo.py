"""The demo: scripted agents with planted weaknesses, and the reports that find them."""

from pathlib import Path
from typing import NamedTuple

from misstep.api.demo_logs import READING_TOOLS, SUPPORT_AGENTS, write_support_logs
from misstep.api.reporting import check_targets, read_subject
from misstep.api.running import run
from misstep.api.scoring import score
from misstep.io.lines import PathLike
from misstep.reporting.log_report.writing import write_log_report
from misstep.reporting.map_report.writing import write_report
from misstep.store.reader import Run

# The three flawed agents succeed about equally often, and fail for different reasons.
DEMO_AGENTS = {
    "flawless": "frontier",
    "poor at exploring": "noisy:explore=0.7,exploit=0,mixed=0",
    "poor at exploiting": "noisy:explore=0,exploit=1,mixed=0",
    "forgetful": "forgetful:k=8",
    "random": "random",
}
DEMO_NOTE = "All these agents are scripts with planted weaknesses, not language models."
_GRID_PREFACE = (
    "Five scripted agents walk a grid, where they have to find tasks and do them in the right order. They are not "
    "language models. One makes no mistakes, one often wanders when it should look somewhere new, one wanders when it "
    "should go to a task that it has found, one forgets what it saw more than eight steps ago, and one moves at random."
)
_SUPPORT_PREFACE = (
    "Three scripted agents call a shop's tools to refund an item that arrived broken. They are not language models. "
    + " ".join(f"The {name} one {habit}." for name, habit in SUPPORT_AGENTS.items())
    + " misstep was not told this: it read only their chat logs, and the refund that each task expects."
)


class Demo(NamedTuple):
    """The run file and the report of the agents on the grid. Those of the tool-calling agents lie beside them."""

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
        The folder for all of these.
    progress
        Shows a progress bar.

    Examples
    --------
    >>> run, page = misstep.demo(out="demo")
    """
    folder = Path(out)
    page = folder / "report.html"
    check_targets(page, folder)
    diagnose_support_agents(folder)
    agents, labels = list(DEMO_AGENTS.values()), list(DEMO_AGENTS)
    played = run(out=folder / "demo.db", agents=agents, label=labels, suite="paper", repeats=3, progress=progress)
    write_report(read_subject(played), page, None, None, "Why five agents fail", _GRID_PREFACE, progress)
    return Demo(played, page)


def diagnose_support_agents(folder: Path) -> None:
    """Writes the tool-calling agents' logs, scores them as anyone's logs are scored, and writes their report."""
    page, run_file = folder / "diagnosis.html", folder / "diagnosis.db"
    check_targets(page, folder)
    logs = write_support_logs(folder)
    score(logs, references=folder / "references.jsonl", read_only=READING_TOOLS, out=run_file)
    stored = list(Run(run_file).episodes())
    rows, title = [episode.row for episode in stored], "Why two of three support agents fail"
    write_log_report(
        rows, stored, [], out=page, figures=None, tables=None, title=title, preface=_SUPPORT_PREFACE, progress=False
    )
