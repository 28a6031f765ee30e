"""The commands that write pages: report and demo."""

from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

from cyclopts import Parameter

import misstep
from misstep.cli.options import Several, take_back_runs
from misstep.io.text import count, printable


class _ReportFlags(TypedDict, total=False):
    out: str
    figures: str
    tables: str
    image: str
    episode: int
    step: int
    only: Several
    by: Several
    baseline: str
    names: Annotated[Several, Parameter(name="--name")]
    rules: str
    aggregate: str
    outcome: str
    title: str


def report(*runs: str, **flags: Unpack[_ReportFlags]) -> None:
    """Write one HTML page with findings, figures and a replay of every episode. It works offline.

    $ misstep report run.db --out report.html
    $ misstep report run.db --by memory --figures figures --tables tables
    """
    options: dict[str, Any] = dict(flags)
    written = misstep.report(take_back_runs(runs, *map(options.get, ("only", "by", "names"))), **options)
    files = [Path(options[name]) for name in ("out", "image") if name in options]
    for file in files:
        print(printable(f"Wrote {file}"))
    for folder in dict.fromkeys(Path(options[name]) for name in ("figures", "tables") if name in options):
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
