"""The commands that write pages: report and demo."""

from pathlib import Path

import misstep
from misstep.cli.options import Several, take_back_runs
from misstep.io.text import count, printable


def report(
    *runs: str,
    out: str | None = None,
    figures: str | None = None,
    tables: str | None = None,
    image: str | None = None,
    episode: int | None = None,
    step: int | None = None,
    only: Several = None,
    by: Several = None,
    baseline: str | None = None,
    name: Several = None,
    rules: str | None = None,
    aggregate: str = "mean",
    outcome: str = "success",
    title: str | None = None,
) -> None:
    """Write one HTML page with findings, figures and a replay of every episode. It works offline.

    $ misstep report run.db --out report.html
    $ misstep report run.db --by memory --figures figures --tables tables

    Parameters
    ----------
    runs
        Run files, of episodes or of probes. They may still be going.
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
        The step in that picture. By default the last.
    only
        Keep these conditions or agents.
    by
        A factor to compare in place of the conditions, such as memory; agent, for one row and one point a model; or a
        property of the world to split the tables by, such as task_level.
    baseline
        What to compare with: a condition, a level of a factor, or a run file.
    name
        Names to show in place of labels, each as LABEL=NAME, such as "openai:gpt-6-luna=Luna".
    rules
        Score the stored moves again under these rules: released or written.
    aggregate
        mean (over repeats, worlds, then settings) or pooled (all errors over all eligible steps).
    outcome
        A numeric field of the rows to show and to fit in place of success, such as progression.
    title
        The page's heading. By default the runs' names.
    """
    runs = take_back_runs(runs, only, by, name)
    written = misstep.report(
        runs,
        out=out,
        figures=figures,
        tables=tables,
        image=image,
        episode=episode,
        step=step,
        only=only,
        by=by or "condition",
        baseline=baseline,
        names=name,
        rules=rules,
        aggregate=aggregate,
        outcome=outcome,
        title=title,
    )
    files = [Path(file) for file in (out, image) if file is not None]
    for file in files:
        print(printable(f"Wrote {file}"))
    for folder in dict.fromkeys(Path(folder) for folder in (figures, tables) if folder is not None):
        inside = sum(path.parent == folder and path not in files for path in written)
        print(printable(f"Wrote {count(inside, 'file')} in {folder}"))


def demo(*, out: str = "misstep-demo") -> None:
    """See both jobs on scripted agents: a diagnosis of chat logs, and a run on a grid. It needs no key or network.

    $ misstep demo
    """
    from misstep.analysis.tally import tally
    from misstep.api.demo import DEMO_NOTE
    from misstep.cli.summary import print_summary

    made = misstep.demo(out=out)
    print("1. Three agents call a shop's tools to refund broken items. misstep reads their chat logs.\n")
    print_summary(tally(made.logs_run.rows(), "condition"), "agent", made.run.settings["rules"])
    print("\n2. Five agents walk a grid to find tasks and do them. misstep judges every step.\n")
    print_summary(tally(made.run.rows(), "condition"), "agent", made.run.settings["rules"])
    print(f"\n{DEMO_NOTE}")
    print(printable(f"Open the diagnosis of the logs, with every conversation: {made.logs_page}"))
    print(printable(f"Open the report on the grid, with a replay of every episode: {made.page}"))
