"""Makes the manual's pictures of the report and the replay. Run it from the repository's root; it needs Chromium.

Given the path of ADaPT's ALFWorld logs (see docs/methods.md), as gzipped JSON lines, it also makes alfworld.png.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image

import misstep
from misstep.api.demo import demo
from misstep.api.reporting import report

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.browser import chromium

IMAGES = Path("docs/images")
SHOP = {"agent": "noisy:explore=0.3,exploit=0.3", "world": "shop", "step": 19}
POT_FOR_PAN = {
    "agent": "text-davinci-003",
    "world": "pick_cool_then_place_in_recep-Pan-None-CounterTop-10/trial_T20190908_114545_244903",
    "step": 2,
}


def save_stacked(parts: list[Path], name: str) -> None:
    images = [Image.open(part) for part in parts]
    gap, top = 30, 0
    whole = Image.new("RGB", (images[0].width, sum(image.height + gap for image in images) - gap), "white")
    for image in images:
        whole.paste(image, (0, top))
        top += image.height + gap
    # The usual method would merge the small marks' colours.
    whole.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


def save_replay(run: Path, link: dict[str, object], name: str, first_part: str) -> None:
    """The replay from the part that a CSS selector names, down to its legend."""
    [page], shot = report(run, out=run.with_suffix(".html")), run.with_suffix(".png")
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1100, "height": 1000}, device_scale_factor=1.4)
        tab.goto(f"{page.as_uri()}#{urlencode(link)}")
        tab.locator(".verdict strong").wait_for()
        first, legend = (tab.locator(part).bounding_box() for part in (first_part, "#legend"))
        tab.screenshot(path=shot, clip=first | {"height": legend["y"] + legend["height"] + 7 - first["y"]})
    save_stacked([shot], name)


def main(alfworld_logs: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        misstep.run(out=folder / "shop.db", worlds="examples/worlds/shop.yaml", agents=str(SHOP["agent"]))
        save_replay(folder / "shop.db", SHOP, "replay.png", ".toolbar")
        if alfworld_logs:
            with gzip.open(alfworld_logs) as lines:
                episodes = [json.loads(line) | {"agent": POT_FOR_PAN["agent"]} for line in lines]
            misstep.score(episodes, env="alfworld", out=folder / "alfworld.db")
            save_replay(folder / "alfworld.db", POT_FOR_PAN, "alfworld.png", "#panes")
        page = demo(out=folder).page
        with chromium() as browser:
            tab = browser.new_page(viewport={"width": 1000, "height": 700}, device_scale_factor=1.4)
            tab.goto(page.as_uri())
            for name, last in (("top", "#findings"), ("figure", "#figure-overview img")):
                tab.locator(last).scroll_into_view_if_needed()
                box = tab.locator(last).evaluate(
                    "part => [scrollY + part.getBoundingClientRect().top, part.offsetHeight]"
                )
                top = 0 if name == "top" else box[0]
                tab.evaluate("scrollTo(0, 0)")
                clip = {"x": 0, "y": top, "width": 1000, "height": sum(box) - top}
                tab.screenshot(path=folder / f"{name}.png", clip=clip, full_page=True)
        save_stacked([folder / "top.png", folder / "figure.png"], "report.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
