"""Times a page of diagnosed logs in Chromium, on a desktop and at a phone's width.

Run it from the repository's root: `python benchmarks/log_page.py PAGE.html`. It gives the seconds until the table of
tasks is painted, until the episode with the most steps is open, and until every log has been searched.
"""

import sys
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.browser import chromium

ROUNDS = 3
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def seconds(tab, action, ready):
    start = time.perf_counter()
    action()
    tab.wait_for_selector(ready)
    tab.evaluate(PAINTED)
    return time.perf_counter() - start


def measure(browser, page, width):
    tab = browser.new_page(viewport={"width": width, "height": 844})
    loaded = seconds(tab, lambda: tab.goto(page.as_uri()), "#task-table tbody")
    tab.select_option("[name=order]", "steps")
    opened = seconds(tab, lambda: tab.dispatch_event("#task-table a", "click"), ".pane")
    tab.click("#close")
    tab.check("[name=logs]")
    searched = seconds(tab, lambda: tab.fill("[name=search]", "words that no log holds"), "text=No episode matches.")
    tab.close()
    return loaded, opened, searched


if __name__ == "__main__":
    with chromium() as started:
        started.new_page().goto("about:blank")  # so that the browser's own start is not timed
        for size in (1280, 390):
            rounds = [measure(started, Path(sys.argv[1]).resolve(), size) for _ in range(ROUNDS)]
            for name, times in zip(("table", "longest episode", "search"), zip(*rounds, strict=True), strict=True):
                print(f"{size} px, {name}: median {median(times):.2f} s, slowest {max(times):.2f} s")
