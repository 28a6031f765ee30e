"""python -m benchmarks.report: the demo's time, and how soon a report of 5,000 episodes can be used. Needs Chromium."""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import misstep
from benchmarks.measure import command_usage, print_header, print_row
from misstep.api.demo import DEMO_AGENTS
from tests.support.browser import chromium

DEMO_SECONDS, OPEN_SECONDS = 20, 3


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
        agents = list(DEMO_AGENTS.values())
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
    sys.exit(main())
