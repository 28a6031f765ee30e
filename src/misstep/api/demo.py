"""The demo: scripted agents with planted weaknesses, and the reports that find them."""

from pathlib import Path
from typing import NamedTuple

from misstep.api.reporting import check_targets, read_subject
from misstep.api.running import run
from misstep.files import PathLike
from misstep.reporting.writing import write_report
from misstep.store.reader import Run

# The three flawed agents succeed about equally often, and fail for different reasons.
DEMO_AGENTS = {
    "flawless": "frontier",
    "poor at exploring": "noisy:explore=0.7,exploit=0,mixed=0",
    "poor at exploiting": "noisy:explore=0,exploit=1,mixed=0",
    "forgetful": "forgetful:k=8",
    "random": "random",
}
DEMO_NOTE = "These five agents are scripts with planted weaknesses, not language models."
_GRID_PREFACE = (
    "Five scripted agents walk a grid, where they have to find tasks and do them in the right order. They are not "
    "language models. One makes no mistakes, one often wanders when it should look somewhere new, one wanders when it "
    "should go to a task that it has found, one forgets what it saw more than eight steps ago, and one moves at random."
)


class Demo(NamedTuple):
    run: Run
    page: Path


def demo(*, out: PathLike = "misstep-demo", progress: bool = True) -> Demo:
    """Plays five scripted agents on the `paper` suite, and writes `demo.db` and `report.html`.

    Parameters
    ----------
    out
        The folder for both.
    progress
        Shows a progress bar.

    Examples
    --------
    >>> run, page = misstep.demo(out="demo")
    """
    folder = Path(out)
    page = folder / "report.html"
    check_targets(page, folder)
    agents, labels = list(DEMO_AGENTS.values()), list(DEMO_AGENTS)
    played = run(out=folder / "demo.db", agents=agents, label=labels, suite="paper", repeats=3, progress=progress)
    write_report(read_subject(played), page, None, None, "Why five agents fail", _GRID_PREFACE)
    return Demo(played, page)
