"""A move on a map of square cells."""

from collections.abc import Iterable

from misstep.reporting.colours import INK, KINDS, MAP
from misstep.reporting.maps import symbols
from misstep.reporting.maps.sketch import Sketch

Shift = tuple[int, int]


def draw_step(sketch: Sketch, shift: Shift | None, kind: str | None, better: Iterable[Shift]) -> None:
    """An edge is thicker the more often it was walked, and an error's mark larger the more often it was made."""
    here, there = sketch.path[-2:]
    for way in better:
        sketch.flash(symbols.arrow(*way, MAP["better"]), here)
    if shift:
        sketch.flash(symbols.arrow(*shift, KINDS[kind] if kind else INK, 30 if here == there else 41), here)
    if shift and here != there:
        sketch.keep(symbols.walked(*shift, sketch.count((min(here, there), max(here, there)))), here)
    if kind:
        dx, dy = shift or (-0.7, -0.7)
        aside = (0, 12, -12)[sketch.order((here, shift), kind)]
        at = round(26 * dx - aside * dy), round(26 * dy + aside * dx)
        sketch.keep(symbols.error(kind, at, sketch.count((here, at))), here)
