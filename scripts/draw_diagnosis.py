"""Makes the manual's picture of the demo's diagnosis. Run it from the repository's root; it needs Chromium."""

import sys
import tempfile
from pathlib import Path

from draw_report import save_stacked

from misstep.api.demo import diagnose_support_agents

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.browser import chromium

SIDE_BY_SIDE = "task=refund-12&agent=impatient&repeat=0&beside=sloppy&besideRepeat=0"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        diagnose_support_agents(folder)
        parts = []
        for link, ready, height in (("", "#task-table tbody", 678), (SIDE_BY_SIDE, ".pane", 400)):
            tab = browser.new_page(viewport={"width": 1120, "height": height}, device_scale_factor=1.4)
            tab.goto(f"{(folder / 'diagnosis.html').as_uri()}#{link}")
            tab.wait_for_selector(ready)
            parts.append(folder / f"{len(parts)}.png")
            tab.screenshot(path=parts[-1])
        save_stacked(parts, "diagnosis.png")


if __name__ == "__main__":
    main()
