"""How long reports take to write and to open. Needs Chromium.

python -m benchmarks.report: the demo's time, and how soon a report of 5,000 episodes can be used.
python -m benchmarks.report CHECKOUT: the CPU time of `report` beside that of another checkout, such as a release.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import misstep
from benchmarks.measure import command_usage, print_header, print_row
from misstep.agents.demo import GRID_AGENTS
from tests.support.browser import chromium

DEMO_SECONDS, OPEN_SECONDS = 20, 3
MOST_OF_THE_OTHER = 0.5
RUNS = {
    "300 episodes": {"agents": list(GRID_AGENTS.values()), "suite": "wide", "limit": 60},
    "30 conditions": {
        "agents": [f"noisy:explore={n / 40},exploit={n * 7 % 30 / 40}" for n in range(30)],
        "suite": "paper",
    },
    "24 large episodes": {
        "agents": ["frontier", "forgetful:k=8", "random"],
        "generate": {"tasks": 128, "density": 0.03},
        "seeds": 8,
    },
}


def seconds_to_write(checkout, settings):
    """Each checkout plays the run itself, so that neither has a file to upgrade or to score again."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, PYTHONPATH=str(checkout / "src")):
        run, page = Path(scratch, "run.db"), Path(scratch, "report.html")
        play = f"import misstep; misstep.run(out={str(run)!r}, progress=False, **{settings!r})"
        subprocess.run([sys.executable, "-c", play], check=True)
        return command_usage("report", run, "--out", page).cpu


def beside(other):
    here = Path(__file__).resolve().parents[1]
    for checkout in (here, other):  # compiles the bytecode, as an install does
        seconds_to_write(checkout, {"agents": "frontier", "suite": "small", "limit": 1})
    print_header("Report of", "The other checkout", "This one", f"Ratio of CPU time (target {MOST_OF_THE_OTHER})")
    ratios = []
    for name, settings in RUNS.items():
        before, after = seconds_to_write(other, settings), seconds_to_write(here, settings)
        ratios.append(after / before)
        print_row(name, f"{before:.1f} s", f"{after:.1f} s", f"{ratios[-1]:.2f}")
    return max(ratios) > MOST_OF_THE_OTHER


def seconds_to_open(browser, page):
    """Until the list is filled and the first figure is drawn; the tab's CPU time by then; and a click's wait."""
    tab = browser.new_page()
    meter = tab.context.new_cdp_session(tab)
    meter.send("Performance.enable")
    start = time.perf_counter()
    tab.goto(page.as_uri())
    tab.locator("#episode-list a").first.wait_for()
    tab.locator("figure img").first.evaluate("image => image.decode()")
    opened = time.perf_counter() - start
    cpu = next(one["value"] for one in meter.send("Performance.getMetrics")["metrics"] if one["name"] == "ProcessTime")
    start = time.perf_counter()
    tab.locator("#episode-list a").last.evaluate("link => link.click()")
    tab.locator(".verdict strong").wait_for()
    replayed = time.perf_counter() - start
    tab.close()
    return opened, cpu, replayed


def main():
    print_header("Work", "Target", "Measured")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command_usage("demo", "--out", folder / "first")  # compiles the bytecode, as an install does
        demo = command_usage("demo", "--out", folder / "second")
        print_row("`misstep demo`", f"under {DEMO_SECONDS} s", f"{demo.wall:.1f} s ({demo.cpu:.1f} s of CPU)")
        agents = list(GRID_AGENTS.values())
        run = misstep.run(out=folder / "run.db", agents=agents, suite="wide", repeats=4, progress=False)
        steps = [row["steps"] for row in run.rows()]
        page = folder / "report.html"
        written = command_usage("report", run.path, "--out", page)
        size = page.stat().st_size / 1e6
        print_row(
            f"Writing a report of {len(steps):,} episodes and {sum(steps):,} steps",
            "none",
            f"{written.cpu:.0f} s of CPU, {written.megabytes:.0f} MB of memory, a page of {size:.1f} MB",
        )
        with chromium() as browser:
            opens, cpus, replays = zip(*(seconds_to_open(browser, page) for _ in range(5)), strict=True)
    print_row(
        "Opening it, median of 5",
        f"under {OPEN_SECONDS} s",
        f"{median(opens):.1f} s ({median(cpus):.1f} s of CPU in the tab)",
    )
    print_row("Opening a replay in it", "none", f"{median(replays):.2f} s")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return demo.wall >= DEMO_SECONDS or median(opens) >= OPEN_SECONDS


if __name__ == "__main__":
    sys.exit(beside(Path(sys.argv[1]).resolve()) if sys.argv[1:] else main())
