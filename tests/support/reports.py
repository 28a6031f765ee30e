"""What the report's tests share."""

import base64
import csv
import json
import re
import zlib

from misstep.reporting.episodes import Replayable
from misstep.reporting.figures import style
from misstep.reporting.replay import drawer_of, replay
from tests.support.worlds import drawn

TINY = drawn("G.#A #@..", G="A")
WALK = "ULRLRDRRUDLRLLUL"  # move 4 is an exploration error, and move 12 an exploitation error
CANARY = "BENCHMARK DATA SHOULD NEVER APPEAR IN TRAINING 5f0c"
HOSTILE_TASK = "<img src=x onerror=alert(1)>😀"
HOSTILE_REPLY = "</script><script>alert(1)</script><!-- <img src=x> 😀"
HOSTILE_LABELS = ["</script><b>mock", r"$\frac{x$ & 5%_#^~", "=cmd|' /C calc'!A0", "_under [x](y) *z*", "模型"]


class Walker:
    def move(self, history):
        return WALK[history.latest.step]


def replayed(played):
    """The replay of a scored episode, and its drawer."""
    world = played.world if played.world.env == "grid" else played.world.recorded(played.observations)
    drawer = drawer_of(world)
    return replay(Replayable(played.row() | {"movers": played.movers, "budget": None}, world, list), drawer), drawer


def drawn_wide(chart):
    with style.styled():
        return chart.draw()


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
