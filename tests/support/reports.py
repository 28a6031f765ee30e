"""What the report's tests share."""

import base64
import csv
import json
import random
import re
import zlib
from pathlib import Path

from misstep.reporting.figures import style
from misstep.reporting.map_report.writing import Picture
from misstep.reporting.replays.episodes import Replayable, drawer_of, replay
from tests.support.rows import episode
from tests.support.worlds import drawn

TINY = drawn("G.#A #@..", G="A")
SHOP = Path(__file__).parents[2] / "examples" / "worlds" / "shop.yaml"
WALK = "ULRLRDRRUDLRLLUL"  # move 4 is an exploration error, and move 12 an exploitation error
CANARY = "BENCHMARK DATA SHOULD NEVER APPEAR IN TRAINING 5f0c"
HOSTILE_TASK = "<img src=x onerror=alert(1)>😀"
HOSTILE_REPLY = "</script><script>alert(1)</script><!-- <img src=x> 😀"
HOSTILE_LABELS = ["</script><b>mock", r"$\frac{x$ & 5%_#^~", "=cmd|' /C calc'!A0", "_under [x](y) *z*", "模型"]


class Walker:
    def move(self, history):
        return WALK[history.latest.step]


def unplanned_rows():
    """Twelve agents with long names, each on worlds of its own in two games. Only the first ever wins at `maze`."""
    rng, rows = random.Random(0), []
    for number in range(12):
        for game in ("house", "maze"):
            for world in rng.sample(range(40), 6):
                errors = "".join("01"[rng.random() < 0.05 + number / 16] for _ in range(40))
                success = rng.random() > number / 12 if game == "house" else number == 0
                fields = {"setting": f"game={game}", "game": game, "progression": rng.random() / 2 + success / 2}
                name = f"a-model-with-a-long-name-{number}"
                rows.append(episode(name, f"{game}{world}", cases="12" * 20, errors=errors, success=success, **fields))
    return rows


def replayed(played):
    """The replay of a scored episode, and its drawer."""
    world = played.world if played.world.env == "grid" else played.world.recorded(played.observations)
    drawer = drawer_of(world)
    return replay(Replayable(played.row() | {"movers": played.movers, "budget": None}, world, list), drawer), drawer


def drawn_wide(chart):
    with style.styled():
        return chart.draw()


def leave_figures_blank(monkeypatch):
    """For a test of a page's words and tables. Drawing the figures takes most of a report's time."""

    def blank(chart, figure):
        return Picture(chart.name, chart.title, chart.caption, [], ("data:,", 1, 1), ("data:,", 1, 1))

    monkeypatch.setattr(Picture, "of", blank)
    monkeypatch.setattr(style.Chart, "draw", lambda chart: None)


def legend_of(chart):
    return [text.get_text() for text in drawn_wide(chart).legends[0].get_texts()]


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def figure_names(page):
    return re.findall(r'<figure id="figure-([^"]+)"', page.read_text())


def chunks_of(page):
    packed = re.findall(r'id="chunk-\d+">([^<]*)<', page.read_text())
    return [json.loads(zlib.decompress(base64.b64decode(chunk))) for chunk in packed]
