"""Times a page of diagnosed logs in Chromium, on a desktop and at a phone's width.

Run it from the repository's root: `python benchmarks/log_page.py PAGE.html`. It gives the seconds until the table of
tasks is painted, and then until the episode with the most steps is. Beside each stands the CPU time of all of the
browser's processes together, which other work on the machine hardly changes.
"""

import sys
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.browser import chromium

ROUNDS = 3
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def cpu_times(session):
    return {process["id"]: process["cpuTime"] for process in session.send("SystemInfo.getProcessInfo")["processInfo"]}


def seconds(session, tab, action, ready):
    before, start = cpu_times(session), time.perf_counter()
    action()
    tab.wait_for_selector(ready)
    tab.evaluate(PAINTED)
    elapsed = time.perf_counter() - start
    return elapsed, sum(used - before.get(process, 0) for process, used in cpu_times(session).items())


def measure(browser, page, width):
    session, tab = browser.new_browser_cdp_session(), browser.new_page(viewport={"width": width, "height": 844})
    loaded = seconds(session, tab, lambda: tab.goto(page.as_uri()), "#task-table tbody")
    tab.select_option("[name=order]", "steps")
    opened = seconds(session, tab, lambda: tab.dispatch_event("#task-table a", "click"), ".pane")
    tab.close()
    return {"table": loaded, "longest episode": opened}


if __name__ == "__main__":
    with chromium() as started:
        for size in (1280, 390):
            rounds = [measure(started, Path(sys.argv[1]).resolve(), size) for _ in range(ROUNDS)]
            for name in rounds[0]:
                elapsed, cpu = map(median, zip(*(one[name] for one in rounds), strict=True))
                print(f"{size} px, {name}: {elapsed:.2f} s, {cpu:.2f} s of CPU (medians of {ROUNDS})")
